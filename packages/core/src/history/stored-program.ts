import { type Program, programAt } from "../engine/program.ts";
import type { PlanKey } from "../graph/plan.ts";
import type { Frame } from "../log/frame.ts";
import { REDUCED } from "../log/records.ts";

function unknownReducer(): never {
  throw new RangeError("The key's reducer is not at hand.");
}

/** Stands in for a graph that is not at hand, with the keys that the log has, so that it can still be read. */
export function storedProgram(root: Program, frame: Frame): Program {
  const writes = frame.progress.flatMap((known) => known?.result?.writes ?? []);
  const reduced = new Set(writes.filter((write) => write[2] === REDUCED).map(([name]) => name));
  const names = new Set([...frame.values.keys(), ...writes.map(([name]) => name)]);
  const keys = [...names].map(
    (name, index): PlanKey => ({ name, index, reducer: reduced.has(name) ? unknownReducer : undefined }),
  );
  const plan = {
    ...root.plan,
    keys,
    writable: new Map(keys.map((key) => [key.name, [key, key] as const])),
    nodes: new Map(),
  };
  return { ...root, plan, version: frame.version, face: undefined };
}

/** The graph that a frame belongs to, or a stand-in. */
export function programFor(root: Program, frame: Frame): Program {
  return programAt(root, frame.ns)?.[0] ?? storedProgram(root, frame);
}
