import { abortError } from "../errors/graph-error.ts";
import { Attempt } from "./attempt.ts";
import type { GraphRun } from "./graph-run.ts";
import { runTask } from "./run-task.ts";
import { subjectOf, type Task } from "./task.ts";

/** Runs the tasks of a graph's steps side by side, and commits the results of those that finish early. */
export class StepRunner {
  /** How many tasks are running. */
  running = 0;
  /** Why an answer was refused, if one was. */
  refusedAnswer: unknown = undefined;
  readonly #graph: GraphRun;
  #finished: Task[] = [];
  #failed: Task | undefined = undefined;
  #starting = false;
  #wake: (() => void) | undefined = undefined;
  #listening = false;

  constructor(graph: GraphRun) {
    this.#graph = graph;
  }

  start(): void {
    const graph = this.#graph;
    if (this.#finished.length > 0) this.#finished = [];
    this.#starting = true;
    for (const task of graph.tasks) {
      if (task.routed || task.waiting || graph.run.stopper.stopped) continue;
      this.running++;
      task.attempt = new Attempt(graph, task);
      void runTask(task.attempt, this.#onSettled);
    }
    this.#starting = false;
    if (this.#failed) this.#abortSiblings(this.#failed);
  }

  /** Resolves when something has happened. To be awaited in a loop, for as long as tasks are running. */
  progress(): Promise<void> | undefined {
    const graph = this.#graph;
    const finished = this.#finished;
    if (graph.run.stopper.stopped) return void this.abandon();
    if (!this.#listening) graph.run.stopper.listen(this.#onStop);
    this.#listening = true;
    if (finished.length === 0) return new Promise((resolve) => (this.#wake = resolve));
    this.#finished = [];
    graph.recorder?.results(finished, false);
    graph.emitUpdates(finished);
    const failed = finished.find((task) => task.failure);
    if (failed) this.#abortSiblings(failed);
    return graph.run.commit();
  }

  /** Stops waiting for the tasks that are running. Whatever they return later is dropped. */
  abandon(reason: unknown = this.#graph.run.stopper.stopped?.reason): void {
    for (const task of this.#graph.tasks) {
      if (task.attempt === undefined) continue;
      task.attempt.closed = true;
      task.attempt.abort(reason);
      task.attempt = undefined;
    }
    this.running = 0;
  }

  dispose(): void {
    if (this.#listening) this.#graph.run.stopper.ignore(this.#onStop);
  }

  readonly #onStop = (): void => {
    for (const { attempt } of this.#graph.tasks) attempt?.abort(this.#graph.run.stopper.stopped?.reason);
    this.#wake?.();
  };

  readonly #onSettled = (attempt: Attempt): void => {
    const { task } = attempt;
    attempt.closed = true;
    task.attempt = undefined;
    this.running--;
    if (attempt.paused) this.#pause(attempt);
    if (task.failure && attempt.aborted && isCausedBy(task.failure.error, attempt.aborted.reason))
      task.failure = undefined;
    if (task.failure && !this.#failed) {
      this.#failed = task;
      if (!this.#starting) this.#abortSiblings(task);
    }
    if (task.routed && this.#graph.tasks.length > 1) this.#finished.push(task);
    else if (this.running > 0) return;
    const wake = this.#wake;
    this.#wake = undefined;
    wake?.();
  };

  #pause({ task, questions }: Attempt): void {
    try {
      const refusal = questions?.close();
      this.refusedAnswer ??= refusal;
      task.waiting = true;
    } catch (error) {
      task.failure = { error };
    }
  }

  #abortSiblings(failed: Task): void {
    if (this.running === 0) return;
    const reason = abortError(`${subjectOf(failed.name)} failed in the same step.`, failed.failure?.error);
    for (const { attempt } of this.#graph.tasks) attempt?.abort(reason);
  }
}

/** Whether an error is only a node's way of giving in to its signal. */
function isCausedBy(error: unknown, reason: unknown): boolean {
  const { name, cause } = Object(error) as Partial<Error>;
  return error === reason || cause === reason || name === "AbortError";
}
