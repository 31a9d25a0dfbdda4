import { applyWrites, commitChanges } from "../engine/apply-writes.ts";
import type { Program } from "../engine/program.ts";
import { ABSENT, type StateObject } from "../engine/state-values.ts";
import { inWriteOrder } from "../engine/task.ts";
import { FUNCTION, isRecord, type OptionRule } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { describe, quote, suggest } from "../errors/wording.ts";
import { type Frame, isFinished } from "../log/frame.ts";
import { REDUCED } from "../log/records.ts";
import { restoreWrites, storedTasks } from "../thread/restore.ts";
import { decode } from "../values/decode.ts";
import { isPlainObject } from "../values/value-kinds.ts";

/**
 * Upgrades a stored state. Either one function, which is also given the stored version, or a step for each old
 * version, which turns that version into the next.
 */
export type Migrate<State = StateObject> =
  | ((state: StateObject, storedVersion: number) => Partial<State>)
  | Readonly<Record<number, (state: StateObject) => StateObject>>;

export const MIGRATE: OptionRule = [
  (value) => (isRecord(value) ? Object.values(value) : [value]).every(FUNCTION[0]),
  "a function, or an object of functions by the version that each upgrades",
];

/** A frame's state in the program's version. With `midStep`, the writes of its finished tasks are taken in first. */
export function migrateState(
  { plan, version, migrate }: Program,
  frame: Frame,
  midStep: boolean,
): StateObject {
  const refuse = (problem: string): GraphError =>
    new GraphError(
      "MIGRATION_FAILED",
      `Thread ${quote(frame.threadId)} is stored in version ${frame.version} of the graph, and this is version ${version}. ${problem}`,
    );
  if (frame.version > version) throw refuse("Run it with the newer graph.");

  const trees = [...frame.values, ...((midStep && frame.drift) || [])];
  let state: StateObject = Object.fromEntries(trees.map(([key, tree]) => [key, decode(tree)]));
  const finished = midStep
    ? storedTasks(frame)
        .filter((task) => isFinished(task.progress))
        .sort(inWriteOrder)
    : [];
  const values = plan.keys.map(({ name }) => (Object.hasOwn(state, name) ? state[name] : ABSENT));
  const writers = finished.map(({ name, id, progress }) => {
    const writes = progress?.result?.writes ?? [];
    for (const [key, tree, kind] of writes) {
      const known = plan.writable.get(key)?.[0];
      if (kind === REDUCED && !known?.reducer)
        throw refuse(
          `A write to ${quote(key)} waits for its reducer. Keep that key until the thread moves on.`,
        );
      if (kind !== REDUCED) state[key] = decode(tree);
    }
    return {
      name,
      id,
      writes: restoreWrites(
        plan,
        writes.filter((write) => write[2] === REDUCED),
      ),
    };
  });
  const changes = applyWrites(values, writers);
  commitChanges(values, changes);
  for (const key of changes.keys()) state[key.name] = values[key.index];

  for (let from = frame.version; from < version; from = typeof migrate === "function" ? version : from + 1) {
    const step = typeof migrate === "function" ? migrate : migrate?.[from];
    if (step === undefined) throw refuse(`Give compile() a migrate step for version ${from}.`);
    state = step(state, from);
    if (!isPlainObject(state)) throw refuse(`migrate must return the new state, not ${describe(state)}.`);
  }
  const unknown = Object.keys(state).find((key) => !plan.writable.has(key));
  if (unknown !== undefined)
    throw refuse(
      `migrate left the key ${quote(unknown)}, which the graph lacks. ${suggest(unknown, plan.writable.keys())}`,
    );
  return state;
}
