import type { CallFields } from "../log/records.ts";
import type { Timeout } from "../policies/timeout.ts";
import type { Recorder } from "../thread/recorder.ts";
import type { Attempt } from "./attempt.ts";
import type { GraphRun } from "./graph-run.ts";
import { hashedUuid } from "./ids.ts";
import type { Stopper } from "./stopper.ts";
import type { Halt, Task } from "./task.ts";

/** A piece of the user's code with a journal of its own: a node, a router, an error handler or a call of a task. */
export interface Job {
  readonly graph: GraphRun;
  readonly task: Task;
  readonly name: string;
  /** The way to its journal from the task's. */
  readonly path: readonly string[];
  readonly stopper: Stopper;
  readonly timeout: Timeout | undefined;
  /** For a call: the attempt that made it, and what writes its own entry to the journal if that is not there yet. */
  readonly caller?: Attempt | undefined;
  readonly enrol?: (() => void) | undefined;
  /** For a call: writes its result to the journal now, ahead of its return. */
  readonly settle?: ((result: unknown) => void) | undefined;
}

/** Present if the job's journal is part of the log. */
export function recorderOf({ task, graph }: Job): Recorder | undefined {
  return task.slot < 0 ? undefined : graph.recorder;
}

/** Adds or changes an entry of a job's journal in the log. */
export function recordIn(job: Job, call: CallFields): void {
  job.enrol?.();
  recorderOf(job)?.call({ task: job.task.slot, path: job.path }, call);
}

/** The same on every replay of the job, and for no other job. */
export function idOf({ task, path }: Pick<Job, "task" | "path">): string {
  return path.length === 0 ? task.id : hashedUuid(task.id + JSON.stringify(path));
}

/** Thrown in place of a result by work that has halted. The user's code never sees one. */
export class Halted {
  readonly halt: Halt;

  constructor(halt: Halt) {
    this.halt = halt;
  }
}
