import { handedWrites } from "../calls/hand-back.ts";
import type { AnyCommand } from "../graph/command.ts";
import type { Plan, PlanKey } from "../graph/plan.ts";
import type { Attachment, Gates } from "../log/records.ts";
import { Recorder } from "../thread/recorder.ts";
import { Announcer } from "./announcer.ts";
import { applyWrites, type Changes } from "./apply-writes.ts";
import { randomId } from "./ids.ts";
import type { Program } from "./program.ts";
import type { Invocation, Run } from "./run.ts";
import type { StateValues } from "./state-values.ts";
import type { Lineage, Task, Write } from "./task.ts";

/** Where a subgraph runs. */
export interface Place {
  readonly ns: string;
  /** Absent when only its state is being updated. */
  readonly parent?: GraphRun | undefined;
  /** The plan of the graph of which it is a node, if it is one. */
  readonly handsTo: Plan | undefined;
  readonly saved: boolean;
  /** Its frame's number, if it has one already. */
  readonly frame: number | undefined;
  /** What ties it to its caller, unless it is going on where it stopped. */
  readonly under?: Attachment | undefined;
}

/** Where one graph stands in a run. */
export class GraphRun implements Lineage {
  readonly program: Program;
  readonly plan: Plan;
  readonly run: Run;
  readonly invocation: Invocation;
  readonly ns: string;
  readonly parent: GraphRun | undefined;
  readonly handsTo: Plan | undefined;
  /** Present if what it does is saved. */
  readonly recorder: Recorder | undefined;
  /** Present if anybody listens. */
  readonly announcer: Announcer | undefined;
  /** The state at the last checkpoint. */
  values: StateValues = [];
  /** Keys of it that the log has not heard of yet, such as new defaults. */
  unrecorded: readonly PlanKey[] = [];
  gates: Gates | undefined = undefined;
  /** The step that follows the checkpoint, in the order in which its writes apply. */
  tasks: readonly Task[] = [];
  /** What that step does to the state, once its reducers have run. */
  changes: Changes | undefined = undefined;
  /** The writes to hand to the parent, and how many of them belong to steps that have ended. */
  handed: Write[] = [];
  handedBefore = 0;
  /** The commands to the parent with which it has ended. */
  exits: readonly AnyCommand[] | undefined = undefined;
  /** The last checkpoint's number. The first is -1. */
  step = -2;
  /** How many steps have run under the seed, and how many of them before this run. */
  pass = 0;
  firstPass = 0;
  #seed: string | undefined = undefined;

  constructor(program: Program, run: Run, invocation: Invocation, place?: Place) {
    this.program = program;
    this.plan = program.plan;
    this.run = run;
    this.invocation = invocation;
    this.ns = place?.ns ?? "";
    this.parent = place?.parent;
    this.handsTo = place?.handsTo;
    this.recorder =
      run.session && place?.saved !== false ? new Recorder(run.session, this, place) : undefined;
    const above = this.parent?.announcer;
    this.announcer =
      above || invocation.observer ? new Announcer(this, above, invocation.observer) : undefined;
  }

  get seed(): string {
    this.#seed ??= randomId();
    return this.#seed;
  }

  set seed(seed: string) {
    this.#seed = seed;
  }

  /** Whether the step only takes the input in. It does not count as a step. */
  get entering(): boolean {
    return this.tasks.length === 1 && this.tasks[0]?.node === this.plan.start && this.tasks[0].slot === 0;
  }

  /** Runs the reducers of the step, once. */
  changesOfStep(): Changes {
    if (this.changes) return this.changes;
    if (this.handsTo && !this.entering) for (const write of handedWrites(this)) this.handed.push(write);
    this.changes = applyWrites(this.values, this.tasks);
    return this.changes;
  }
}
