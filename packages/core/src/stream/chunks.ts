import type { RunConfig, StreamMode } from "../engine/run-config.ts";
import type { EventType, RunEvent } from "../engine/run-events.ts";
import { INTERRUPT } from "../graph/constants.ts";
import { toServerSentEvent } from "./server-sent-events.ts";

const EVENTS: Readonly<Record<StreamMode, readonly EventType[]>> = {
  values: ["values", "interrupt"],
  updates: ["update", "interrupt"],
  messages: ["message"],
  custom: ["custom"],
  tools: ["tool"],
  tasks: ["task", "task_result"],
  checkpoints: ["checkpoint"],
  debug: ["checkpoint", "task", "task_result"],
};

/** Turns a run's events into the chunks that a call's options ask for. */
export class ChunkFormat {
  readonly wants: ReadonlySet<EventType>;
  readonly subgraphs: boolean;
  /** Whether the chunks are the bytes of server-sent events. */
  readonly encoded: boolean;
  readonly #modes: readonly StreamMode[];
  /** With a list of modes, each chunk names its own. */
  readonly #labelled: boolean;
  /** The messages that have been streamed, whole or in pieces. */
  readonly #messages = new Set<string | undefined>();

  constructor({ streamMode = "updates", subgraphs = false, encoding }: RunConfig) {
    const modes = new Set([streamMode].flat());
    // Of a pause, the update comes first.
    this.#modes = modes.delete("updates") ? ["updates", ...modes] : [...modes];
    this.#labelled = Array.isArray(streamMode);
    this.wants = new Set(this.#modes.flatMap((mode) => EVENTS[mode]));
    this.subgraphs = subgraphs;
    this.encoded = encoding !== undefined;
  }

  /** Adds the event's chunks to `chunks`. */
  write(event: RunEvent, namespace: string[], chunks: unknown[]): void {
    if (event.type === "message") {
      if (event.whole && this.#messages.has(event.message.id)) return;
      this.#messages.add(event.message.id);
    }
    for (const mode of this.#modes) {
      if (!EVENTS[mode].includes(event.type)) continue;
      const payload = mode === "debug" ? toDebug(event) : toPayload(event);
      if (this.encoded)
        chunks.push(toServerSentEvent([mode, ...(this.subgraphs ? namespace : [])].join("|"), payload));
      else if (this.subgraphs)
        chunks.push(this.#labelled ? [namespace, mode, payload] : [namespace, payload]);
      else chunks.push(this.#labelled ? [mode, payload] : payload);
    }
  }
}

function toDebug(event: RunEvent): unknown {
  return {
    step: (event as { step: number }).step,
    type: event.type,
    timestamp: new Date().toISOString(),
    payload: toPayload(event),
  };
}

function toPayload(event: RunEvent): unknown {
  switch (event.type) {
    case "values":
      return event.values;
    case "update":
      return event.cached
        ? { [event.node]: event.update, __metadata__: { cached: true } }
        : { [event.node]: event.update };
    case "interrupt":
      return { [INTERRUPT]: event.interrupts };
    case "message":
      return [event.message, event.metadata];
    case "custom":
      return event.chunk;
    case "tool":
      return event.tool;
    case "checkpoint": {
      const { config, values, metadata, next, tasks, parentConfig } = event.snapshot;
      return { config, values, metadata, next, tasks, parentConfig };
    }
    case "start":
      return undefined;
    default:
      return event.task;
  }
}
