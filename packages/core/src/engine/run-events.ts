import type { Interrupt } from "../calls/questions.ts";
import type { StateSnapshot } from "../history/state-snapshot.ts";
import type { StoredError } from "../log/records.ts";
import type { Message } from "../state/messages.ts";
import type { Stopper } from "./stopper.ts";

/** A node or task is starting. */
export interface TaskStart {
  readonly id: string;
  readonly name: string;
  readonly input: unknown;
  readonly triggers: string[];
  readonly interrupts: Interrupt[];
}

/** A node or task has returned, failed, or stopped at a question. */
export interface TaskEnd {
  readonly id: string;
  readonly name: string;
  readonly result: unknown;
  readonly interrupts: Interrupt[];
  readonly error: StoredError | null;
}

/** What a node reports of a tool that it runs. */
export type ToolEvent = { readonly toolCallId?: string; readonly name: string } & (
  | { readonly event: "on_tool_start"; readonly input: unknown }
  | { readonly event: "on_tool_event"; readonly data: unknown }
  | { readonly event: "on_tool_end"; readonly output: unknown }
  | { readonly event: "on_tool_error"; readonly error: unknown }
);

/** What leaves the engine. An event's data is its own. */
export type RunEvent =
  /** The run has been accepted. */
  | { readonly type: "start" }
  | { readonly type: "values"; readonly values: unknown }
  /** `cached` if the node or task did not run in this call. */
  | { readonly type: "update"; readonly node: string; readonly update: unknown; readonly cached: boolean }
  /** The questions of one task, or none at a breakpoint. */
  | { readonly type: "interrupt"; readonly interrupts: readonly Interrupt[] }
  | { readonly type: "checkpoint"; readonly step: number; readonly snapshot: StateSnapshot }
  | { readonly type: "task"; readonly step: number; readonly task: TaskStart }
  | { readonly type: "task_result"; readonly step: number; readonly task: TaskEnd }
  /** A piece of a message or, if `whole`, one that a node returned. */
  | {
      readonly type: "message";
      readonly message: Message;
      readonly metadata: Readonly<Record<string, unknown>>;
      readonly whole: boolean;
    }
  | { readonly type: "custom"; readonly chunk: unknown }
  | { readonly type: "tool"; readonly tool: ToolEvent };

export type EventType = RunEvent["type"];

/** Consumes the events of a graph. They are only built if it wants their type. */
export interface RunObserver {
  readonly wants: ReadonlySet<EventType>;
  /** Whether it also wants those of the graphs under it. Their `custom` events it gets anyway. */
  readonly subgraphs: boolean;
  /** Its reader has stopped reading, by choice. */
  readonly satisfied?: boolean;
  /** `namespace` leads from the graph that it observes to the one where the event arose. */
  notify(event: RunEvent, namespace: string[]): void;
  /** Asked between steps. The graph waits for the promise, if there is one. */
  whenReady(stopper: Stopper): Promise<void> | undefined;
}
