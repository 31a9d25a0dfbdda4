import type { TaskEnd, TaskStart, ToolEvent } from "../engine/run-events.ts";
import type { WithInterrupts } from "../graph/compiled-state-graph.ts";
import type { StateSnapshot } from "../history/state-snapshot.ts";
import type { Message } from "../state/messages.ts";

/** A checkpoint as it is streamed. */
export type CheckpointChunk<State> = Pick<
  StateSnapshot<State>,
  "config" | "values" | "metadata" | "next" | "tasks" | "parentConfig"
>;

/** What each stream mode yields. */
export interface StreamPayloads<State, Update, Node extends string, Question> {
  values: State extends object ? State & WithInterrupts<Question> : State;
  updates: { [Name in Node]?: Update } & WithInterrupts<Question> & {
      __metadata__?: { cached: true };
    };
  messages: [message: Message, metadata: Readonly<Record<string, unknown>>];
  custom: unknown;
  tools: ToolEvent;
  tasks: TaskStart | TaskEnd;
  checkpoints: CheckpointChunk<State>;
  debug: { step: number; timestamp: string } & (
    | { type: "checkpoint"; payload: CheckpointChunk<State> }
    | { type: "task"; payload: TaskStart }
    | { type: "task_result"; payload: TaskEnd }
  );
}

/** The payload of one mode, after its mode if there is a list of them, after its namespace if subgraphs are streamed. */
export type StreamChunk<Mode, Nested, Payloads> = Mode extends readonly (infer One)[]
  ? One extends keyof Payloads
    ? Nested extends true
      ? [namespace: string[], mode: One, payload: Payloads[One]]
      : [mode: One, payload: Payloads[One]]
    : never
  : Nested extends true
    ? [namespace: string[], payload: Payloads[Mode & keyof Payloads]]
    : Payloads[Mode & keyof Payloads];
