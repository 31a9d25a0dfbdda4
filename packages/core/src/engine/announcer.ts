import { toInterrupt } from "../calls/questions.ts";
import { toSnapshot } from "../history/state-snapshot.ts";
import { openQuestions } from "../log/frame.ts";
import { withOrigin } from "../state/message-ids.ts";
import { addMessages, type Message, messagesIn } from "../state/messages.ts";
import { toStoredError } from "../thread/stored-error.ts";
import { copyValue } from "../values/copy-value.ts";
import type { GraphRun } from "./graph-run.ts";
import type { EventType, RunEvent, RunObserver } from "./run-events.ts";
import { metadataOf } from "./runtime.ts";
import { ABSENT, type StateObject } from "./state-values.ts";
import type { Stopper } from "./stopper.ts";
import type { Task } from "./task.ts";
import { toUpdate } from "./to-update.ts";

/** Those that tell of no committed work, and so go out at once. */
const LIVE: readonly EventType[] = ["task", "custom", "tool"];

export type Streamed = [event: RunEvent, namespace: string[]][];

/** Builds one graph's events, for its own observer and for those of the graphs above it. There is none if nobody listens. */
export class Announcer {
  /** For a subgraph's own observer, the third is the updates that it has been sent, as far as they can be stored. */
  readonly audience: readonly (readonly [RunObserver, depth: number, Streamed?])[];
  readonly ownUpdates: Streamed | undefined;
  readonly #graph: GraphRun;
  readonly #namespace: string[];
  /** The events that a task's result will cause, taken as it returned and kept until it is recorded. */
  readonly #results = new Map<Task, RunEvent[]>();

  constructor(graph: GraphRun, above: Announcer | undefined, observer: RunObserver | undefined) {
    this.#graph = graph;
    this.#namespace = graph.ns === "" ? [] : graph.ns.split("|");
    this.ownUpdates =
      observer && graph.parent && !graph.plan.keys.some((key) => key.untracked) ? [] : undefined;
    this.audience = [
      ...(above?.audience ?? []),
      ...(observer ? [[observer, this.#namespace.length, this.ownUpdates] as const] : []),
    ];
  }

  wants(type: EventType): boolean {
    return this.audience.some(([observer, depth]) => this.#hears(observer, depth, type));
  }

  emit(event: RunEvent): void {
    const { run, parent } = this.#graph;
    for (const [observer, depth, updates] of this.audience) {
      if (!this.#hears(observer, depth, event.type)) continue;
      if (event.type === "update") updates?.push(copyValue([event, this.#namespace.slice(depth)]));
      const deliver = (): void => observer.notify(event, this.#namespace.slice(depth));
      if (LIVE.includes(event.type) || (event.type === "message" && !event.whole)) deliver();
      else run.hold(deliver, event.type === "interrupt" && parent !== undefined && depth === 0);
    }
  }

  /** Resolves when every reader can take more, if any cannot now. */
  whenReady(stopper: Stopper): Promise<unknown> | undefined {
    const waits = this.audience.flatMap(([observer]) => observer.whenReady(stopper) ?? []);
    return waits.length > 0 ? Promise.all(waits) : undefined;
  }

  values(): void {
    if (!this.wants("values")) return;
    const { program, values, tasks } = this.#graph;
    const state: StateObject = {};
    for (const { name, index, untracked } of program.plan.keys) {
      if (values[index] !== ABSENT) state[name] = untracked ? values[index] : copyValue(values[index]);
    }
    this.emit({ type: "values", values: program.face ? program.face.state(state, tasks.length > 0) : state });
  }

  checkpoint(): void {
    const { program, recorder, step } = this.#graph;
    if (recorder?.frame && this.wants("checkpoint")) {
      this.emit({ type: "checkpoint", step, snapshot: toSnapshot(program, recorder.frame, {}) });
    }
  }

  started(id: string, name: string, input: unknown, sent: boolean): void {
    const triggers = [sent ? "__pregel_push" : `branch:to:${name}`];
    if (this.wants("task"))
      this.emit({
        type: "task",
        step: this.#graph.step + 1,
        task: { id, name, input: copyValue(input), triggers, interrupts: [] },
      });
  }

  /** The events of a node's or task's result. */
  resultEvents(id: () => string, name: string, result: () => unknown, cached: boolean): RunEvent[] {
    const events: RunEvent[] = [];
    if (this.wants("update")) events.push({ type: "update", node: name, update: result(), cached });
    if (this.wants("task_result")) events.push(this.#ending(id(), name, result()));
    return events;
  }

  /** A task's node has returned, in this call or, if `cached`, in another. */
  returned(task: Task, cached: boolean): void {
    const graph = this.#graph;
    const writes = task.writes ?? [];
    if (task.exits) return;
    const events = this.resultEvents(
      () => task.id,
      task.label,
      () => toUpdate(graph.program, task.node, writes),
      cached,
    );
    for (const write of this.wants("message") && !task.saved ? writes : []) {
      if (write.key.reducer !== addMessages) continue;
      const current = graph.values[write.key.index];
      const known = new Set(Array.isArray(current) ? current.map((message: Message) => message.id) : []);
      for (const message of withOrigin(task, write, () => messagesIn(write.value))) {
        if (!known.has(message.id))
          events.push({
            type: "message",
            message: copyValue(message),
            metadata: metadataOf(graph, task),
            whole: true,
          });
      }
    }
    this.#results.set(task, events);
  }

  /** The results of these tasks have been recorded, unless they were refused. */
  recorded(tasks: readonly Task[]): void {
    for (const task of tasks) {
      for (const event of (task.writes && this.#results.get(task)) || []) this.emit(event);
      this.#results.delete(task);
    }
  }

  /** A node or task has stopped with no result. `slot` is given for a node. */
  halted(id: string, name: string, failure: { readonly error: unknown } | undefined, slot = -1): void {
    if (!this.wants("task_result")) return;
    const interrupts = openQuestions(this.#graph.recorder?.frame, slot).map(toInterrupt);
    this.emit(
      this.#ending(id, name, {}, { interrupts, error: failure ? toStoredError(failure.error) : null }),
    );
  }

  #ending(id: string, name: string, result: unknown, more?: object): RunEvent {
    return {
      type: "task_result",
      step: this.#graph.step + 1,
      task: { id, name, result, interrupts: [], error: null, ...more },
    };
  }

  #hears(observer: RunObserver, depth: number, type: EventType): boolean {
    const own = depth === this.#namespace.length;
    return type === "start"
      ? own
      : observer.wants.has(type) && (own || observer.subgraphs || type === "custom");
  }
}
