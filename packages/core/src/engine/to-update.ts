import type { PlanNode } from "../graph/plan.ts";
import { Overwrite } from "../state/overwrite.ts";
import { copyValue } from "../values/copy-value.ts";
import type { Program } from "./program.ts";
import type { StateObject } from "./state-values.ts";
import type { Write } from "./task.ts";

/**
 * A copy of a task's writes as an update: one object, or one for each write if a key was written twice. The
 * lists that a subgraph appended to one key are shown as one.
 */
export function toUpdate({ face }: Program, node: PlanNode | undefined, writes: readonly Write[]): unknown {
  const entries = writes.map(({ key, value, overwrite }) => {
    const copy = key.untracked ? value : copyValue(value);
    return [key.name, overwrite ? { ...new Overwrite(copy) } : copy] as const;
  });
  const update: StateObject = {};
  for (const [name, value] of entries) {
    const earlier = update[name];
    if (!Object.hasOwn(update, name)) update[name] = value;
    else if (node?.subgraph && Array.isArray(earlier) && Array.isArray(value))
      for (const item of value) earlier.push(item);
    else return entries.map((entry) => Object.fromEntries([entry]));
  }
  return face ? face.state(update, false) : update;
}
