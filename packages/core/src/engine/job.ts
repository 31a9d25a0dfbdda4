import type { Timeout } from "../policies/timeout.ts";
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
