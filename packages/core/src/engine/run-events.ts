import { Overwrite } from "../state/overwrite.ts";
import { copyValue } from "../values/copy-value.ts";
import type { Interrupt } from "./questions.ts";
import type { StateObject } from "./state-values.ts";
import type { Stopper } from "./stopper.ts";
import type { Write } from "./task.ts";

/** What leaves the engine. An event is delivered once what it tells of is committed, and its data is its own. */
export type RunEvent =
  /** The run has been accepted. */
  | { readonly type: "start" }
  | { readonly type: "values"; readonly values: StateObject }
  /** `cached` if the node ran in an earlier call. */
  | { readonly type: "update"; readonly node: string; readonly update: unknown; readonly cached: boolean }
  /** The questions of one task, or none at a breakpoint. */
  | { readonly type: "interrupt"; readonly interrupts: readonly Interrupt[] };

/** Consumes a run's events. The costly kinds are only built if it wants them. */
export interface RunObserver {
  readonly wantsValues: boolean;
  readonly wantsUpdates: boolean;
  notify(event: RunEvent): void;
  /** Asked between steps. The run waits for the promise, if there is one. */
  whenReady(stopper: Stopper): Promise<void> | undefined;
}

/** A copy of a task's writes as an update: one object, or one for each write if a key was written twice. */
export function toUpdate(writes: readonly Write[]): StateObject | StateObject[] {
  const entries = writes.map(({ key, value, overwrite }) => {
    const copy = key.untracked ? value : copyValue(value);
    return [key.name, overwrite ? { ...new Overwrite(copy) } : copy] as const;
  });
  const update: StateObject = {};
  for (const [name, value] of entries) {
    if (Object.hasOwn(update, name)) return entries.map((entry) => Object.fromEntries([entry]));
    update[name] = value;
  }
  return update;
}
