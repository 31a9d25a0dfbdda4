import { abortError } from "../errors/graph-error.ts";
import { copyValue } from "../values/copy-value.ts";
import type { GraphRun } from "./graph-run.ts";
import { runTask } from "./run-task.ts";
import { Stopper } from "./stopper.ts";
import { subjectOf, type Task } from "./task.ts";

/** Runs the tasks of a graph's steps side by side, and commits the results of those that finish early. */
export class StepRunner {
  /** How many tasks are running. */
  running = 0;
  readonly dispose: () => void;
  readonly #graph: GraphRun;
  /** The place in the step of the next task to start. */
  #next = 0;
  #finished: Task[] = [];
  #failed = false;
  #wake: (() => void) | undefined = undefined;

  constructor(graph: GraphRun) {
    const { stopper } = graph.invocation;
    this.#graph = graph;
    this.dispose = stopper.listen(() => this.#stopAll(stopper.stopped?.reason, !stopper.abandoned));
  }

  start(): void {
    this.#next = 0;
    if (this.#finished.length > 0) this.#finished = [];
    const { tasks } = this.#graph;
    // Nodes may change the state in place, and `Send`s are to keep what they were sent.
    if ((tasks[0]?.send ?? 0) < 0 && (tasks.at(-1)?.send ?? -1) >= 0) {
      copyValue(tasks.map((task) => task.args)).forEach((args, at) => {
        (tasks[at] as Task).args = args;
      });
    }
    this.#fill();
  }

  /** Resolves when something has happened. To be awaited in a loop, for as long as tasks are running. */
  progress(): Promise<void> | undefined {
    const graph = this.#graph;
    const finished = this.#finished;
    // While the state has a change that nobody has returned, the results wait for the end of the step.
    if (finished.length === 0 || graph.recorder?.strayChange(finished, false))
      return new Promise((resolve) => (this.#wake = resolve));
    this.#finished = [];
    try {
      graph.recorder?.results(finished);
    } catch (error) {
      graph.invocation.stopper.stop(error);
    }
    graph.announcer?.recorded(finished);
    for (const task of finished) this.#noteFailure(task);
    // A commit that fails stops the run through its stopper, and the tasks must still be waited for.
    return graph.run.commit()?.catch(() => {});
  }

  #fill(): void {
    const graph = this.#graph;
    const { tasks, invocation } = graph;
    const limit = invocation.config.maxConcurrency ?? Infinity;
    while (
      this.#next < tasks.length &&
      this.running < limit &&
      !this.#failed &&
      !invocation.stopper.stopped
    ) {
      const task = tasks[this.#next++] as Task;
      if (task.routed || task.halt) continue;
      if (task.writes && task.node.routers.length === 0) {
        task.routed = true;
        continue;
      }
      this.running++;
      task.stopper = new Stopper();
      void runTask(graph, task, task.stopper, this.#onSettled);
    }
  }

  readonly #onSettled = (task: Task): void => {
    const graph = this.#graph;
    task.stopper = undefined;
    this.running--;
    if (task.halt === "paused") graph.recorder?.halt(task);
    if (task.halt) graph.announcer?.halted(task.id, task.label, undefined, task.slot);
    this.#noteFailure(task);
    this.#fill();
    if (task.routed && graph.tasks.length > 1) this.#finished.push(task);
    else if (this.running > 0) return;
    const wake = this.#wake;
    this.#wake = undefined;
    wake?.();
  };

  #noteFailure({ failure, name }: Task): void {
    if (failure === undefined || this.#failed) return;
    this.#failed = true;
    if (this.running > 0)
      this.#stopAll(abortError(`${subjectOf(name)} failed in the same step.`, failure.error), true);
  }

  #stopAll(reason: unknown, gentle: boolean): void {
    for (const { stopper } of this.#graph.tasks) stopper?.stop(reason, gentle);
  }
}
