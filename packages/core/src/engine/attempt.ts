import { GraphError, GraphInterrupt } from "../errors/graph-error.ts";
import type { GraphRun } from "./graph-run.ts";
import { type InterruptOptions, Questions } from "./questions.ts";
import { createRuntime, type Runtime } from "./runtime.ts";
import { subjectOf, type Task } from "./task.ts";

/** One try at a task: what its code can reach of the engine. */
export class Attempt {
  readonly graph: GraphRun;
  readonly task: Task;
  readonly runtime: Runtime = createRuntime(this);
  questions: Questions | undefined = undefined;
  /** How many ids `addMessages` has made for the node's own code. */
  messageIds = 0;
  /** Nothing that its code does counts any more. */
  closed = false;
  aborted: { readonly reason: unknown } | undefined = undefined;
  #controller: AbortController | undefined = undefined;

  constructor(graph: GraphRun, task: Task) {
    this.graph = graph;
    this.task = task;
  }

  get id(): string {
    return this.task.id;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    const { reason } = this.aborted ?? this.graph.run.stopper.stopped ?? {};
    if (reason !== undefined && !this.closed) this.abort(reason);
    else if (this.aborted) this.#controller.abort(reason);
    return this.#controller.signal;
  }

  /** Whether it has asked a question that has no answer. */
  get paused(): boolean {
    return this.questions !== undefined && this.questions.open.length > 0;
  }

  abort(reason: unknown): void {
    this.aborted ??= { reason };
    this.#controller?.abort(reason);
  }

  ask(value: unknown, options: InterruptOptions | undefined): unknown {
    const { recorder } = this.graph;
    const node = this.task.name;
    if (recorder === undefined) {
      throw new GraphError(
        "MISSING_CHECKPOINTER",
        `${subjectOf(node)} called interrupt(), and there is nowhere to keep the paused run. Pass a checkpointer to compile().`,
        { node },
      );
    }
    if (this.closed) throw new GraphInterrupt(node);
    this.questions ??= new Questions(recorder, this.task);
    return this.questions.ask(value, options);
  }
}
