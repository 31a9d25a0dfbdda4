import type { Plan } from "../graph/plan.ts";
import { Recorder } from "../thread/recorder.ts";
import { copyValue } from "../values/copy-value.ts";
import type { Changes } from "./apply-writes.ts";
import { randomId } from "./ids.ts";
import type { Run } from "./run.ts";
import { toUpdate } from "./run-events.ts";
import { ABSENT, type StateObject, type StateValues } from "./state-values.ts";
import type { Lineage, Task } from "./task.ts";

/** Where one graph stands in a run. */
export class GraphRun implements Lineage {
  readonly plan: Plan;
  readonly run: Run;
  /** Present if there is a checkpointer. */
  readonly recorder: Recorder | undefined;
  /** The state at the last checkpoint. */
  readonly values: StateValues;
  /** The step that follows it, in the order in which its writes apply. */
  tasks: readonly Task[] = [];
  /** What that step does to the state, if it has one task and its routers needed to know. */
  changes: Changes | undefined = undefined;
  /** The last checkpoint's number. The first is -1. */
  step: number;
  /** How many steps have run under the seed, and how many of them before this run. */
  pass = 0;
  firstPass = 0;
  #knownSeed: string | undefined = undefined;

  constructor(plan: Plan, run: Run, values: StateValues) {
    this.plan = plan;
    this.run = run;
    this.values = values;
    this.recorder = run.session && new Recorder(run.session, this);
    this.step = this.recorder?.frame?.mark.step ?? -2;
  }

  get seed(): string {
    this.#knownSeed ??= randomId();
    return this.#knownSeed;
  }

  set seed(seed: string) {
    this.#knownSeed = seed;
  }

  emitValues(): void {
    if (!this.run.observer?.wantsValues) return;
    const values: StateObject = {};
    for (const { name, index, untracked } of this.plan.keys) {
      const value = this.values[index];
      if (value !== ABSENT) values[name] = untracked ? value : copyValue(value);
    }
    this.run.emit({ type: "values", values });
  }

  /** Announces the updates of tasks whose results have just been recorded. */
  emitUpdates(tasks: readonly Task[]): void {
    if (!this.run.observer?.wantsUpdates) return;
    for (const task of tasks) {
      if (task.unannounced === undefined) continue;
      this.run.emit({ type: "update", node: task.name, update: task.unannounced, cached: false });
      task.unannounced = undefined;
    }
  }

  /** Announces again the updates that the step has from an earlier call. */
  emitCachedUpdates(): void {
    if (!this.run.observer?.wantsUpdates) return;
    for (const { name, node, writes } of this.tasks) {
      if (writes && node !== this.plan.start)
        this.run.emit({ type: "update", node: name, update: toUpdate(writes), cached: true });
    }
  }
}
