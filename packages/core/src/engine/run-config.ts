import { type BaseStore, MAX_ID_LENGTH } from "@perdure/checkpoint";
import {
  ANYTHING,
  BOOLEAN,
  COUNT,
  checkOptions,
  hasMethod,
  isTextList,
  MILLISECONDS,
  type OptionRule,
  type OptionRules,
  oneOf,
  RECORD,
  TEXT,
  TEXT_LIST,
} from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { describe, quote } from "../errors/wording.ts";
import type { Amounts } from "../log/records.ts";
import { AMOUNTS } from "../policies/budget.ts";
import type { RunControl } from "../policies/run-control.ts";

/** Nodes to pause at, or `"*"` for all. */
export type Breakpoints<Node extends string = string> = readonly Node[] | "*";

const STREAM_MODES = [
  "values",
  "updates",
  "messages",
  "custom",
  "tasks",
  "checkpoints",
  "debug",
  "tools",
] as const;

/** What a stream yields. See docs/streams.md. */
export type StreamMode =
  "values" | "updates" | "messages" | "custom" | "tasks" | "checkpoints" | "debug" | "tools";

/** Names a thread. Anything else in it is passed to the nodes, and never stored. */
export interface Configurable {
  /** Any non-empty string of up to 512 characters. An integer means its digits. */
  readonly thread_id?: string | number | bigint | undefined;
  /** A checkpoint to read or to fork from, from a snapshot's `config`. */
  readonly checkpoint_id?: string | undefined;
  /** A subgraph, from a task's `state`. */
  readonly checkpoint_ns?: string | undefined;
  readonly [name: string]: unknown;
}

/** The options of one call of a graph. */
export interface RunConfig<Context = unknown, Node extends string = string> {
  readonly configurable?: Configurable | undefined;
  /** Given to each node as `runtime.context`. It is never stored, so it may hold secrets and clients. */
  readonly context?: Context | undefined;
  /** How many steps the run, and each subgraph in it, may take. 25 by default. */
  readonly recursionLimit?: number | undefined;
  /** The most that the run may be charged, by `runtime.charge`. It holds until the thread gets new input. */
  readonly budget?: Amounts | undefined;
  /** When the run must have ended, as a date or epoch milliseconds. It holds until the thread gets new input. */
  readonly deadline?: Date | number | undefined;
  /** Stops the run, which rejects with the signal's reason. What was committed stays, and `invoke(null)` continues. */
  readonly signal?: AbortSignal | undefined;
  /** Stops the run between two steps. */
  readonly control?: RunControl | undefined;
  /** Replaces the breakpoints given to `compile()`. */
  readonly interruptBefore?: Breakpoints<Node> | undefined;
  readonly interruptAfter?: Breakpoints<Node> | undefined;
  /** How many nodes of one step, or tasks of one node, run at once. */
  readonly maxConcurrency?: number | undefined;
  /** When steps are committed: before the next starts, which is the default; behind the run; or when it stops. */
  readonly durability?: "sync" | "async" | "exit" | undefined;
  /** What to do if the thread is busy: wait, which is the default; fail; stop that run; or stop and undo it. */
  readonly multitaskStrategy?: "enqueue" | "reject" | "interrupt" | "rollback" | undefined;
  readonly streamMode?: StreamMode | readonly StreamMode[] | undefined;
  /** Streams the subgraphs' chunks too, and puts a namespace before each chunk. */
  readonly subgraphs?: boolean | undefined;
  /** Streams the bytes of server-sent events. */
  readonly encoding?: "text/event-stream" | undefined;
  /** How long a run waits for a reader that has stopped reading before it gives the thread up. 30 s by default. */
  readonly streamIdleTimeout?: number | undefined;
  /** Replaces the store given to `compile()`. */
  readonly store?: BaseStore | undefined;
  /** The id under which the run is stored. Random by default. */
  readonly runId?: string | undefined;
  readonly tags?: readonly string[] | undefined;
  readonly metadata?: Readonly<Record<string, unknown>> | undefined;
}

export const BREAKPOINTS: OptionRule = [
  (value) => value === "*" || isTextList(value),
  'a list of node names, or "*"',
];
export const STORE: OptionRule = hasMethod("batch", "a store, such as InMemoryStore");

const STREAM_MODE = oneOf(...STREAM_MODES);

/** Anything earlier is a duration that was meant to be added to the time. */
const YEAR_2001 = 1e12;

const RULES: OptionRules<RunConfig> = {
  configurable: RECORD,
  context: ANYTHING,
  recursionLimit: COUNT,
  budget: AMOUNTS,
  deadline: [
    (value) => typeof value !== "string" && new Date(Number(value)).getTime() > YEAR_2001,
    "a Date, or a time such as Date.now() + 60_000",
  ],
  signal: hasMethod("addEventListener", "an AbortSignal"),
  control: hasMethod("requestDrain", "a RunControl"),
  interruptBefore: BREAKPOINTS,
  interruptAfter: BREAKPOINTS,
  maxConcurrency: COUNT,
  durability: oneOf("sync", "async", "exit"),
  multitaskStrategy: oneOf("enqueue", "reject", "interrupt", "rollback"),
  streamMode: [(value) => [value].flat().every(STREAM_MODE[0]), `${STREAM_MODE[1]}, or a list of them`],
  subgraphs: BOOLEAN,
  encoding: oneOf("text/event-stream"),
  streamIdleTimeout: MILLISECONDS,
  store: STORE,
  runId: TEXT,
  tags: TEXT_LIST,
  metadata: RECORD,
};

export function checkConfig(config: RunConfig): void {
  if (typeof config === "object" && config !== null && ("thread_id" in config || "threadId" in config)) {
    throw new GraphError(
      "INVALID_OPTION",
      "The thread id goes inside configurable: { configurable: { thread_id } }.",
    );
  }
  checkOptions("The config", config, RULES);
}

/** `base` with what `config` sets in its place. `configurable`, `metadata` and `tags` are joined. */
export function mergeConfigs(base: RunConfig, config: RunConfig): RunConfig {
  const given = Object.entries(config).filter(([, value]) => value !== undefined);
  return {
    ...base,
    ...Object.fromEntries(given),
    configurable: { ...base.configurable, ...config.configurable },
    metadata: { ...base.metadata, ...config.metadata },
    tags: [...new Set([...(base.tags ?? []), ...(config.tags ?? [])])],
  };
}

/** The thread that a config names. */
export function threadIdOf({ configurable }: RunConfig): string {
  const id: unknown = configurable?.thread_id;
  if (typeof id === "string" && id.length > 0 && id.length <= MAX_ID_LENGTH) return id;
  if (Number.isSafeInteger(id) || typeof id === "bigint")
    return threadIdOf({ configurable: { thread_id: String(id) } });
  if (id !== undefined) {
    throw new GraphError(
      "INVALID_THREAD_ID",
      `The thread_id is ${describe(id)}. Use a string of 1 to ${MAX_ID_LENGTH} characters, or an integer.`,
    );
  }
  const misspelt = Object.keys(configurable ?? {}).find(
    (name) => /^thread[-_]?id$/i.test(name) && name !== "thread_id",
  );
  throw new GraphError(
    "MISSING_THREAD_ID",
    `A graph with a checkpointer needs to know its thread. Pass { configurable: { thread_id } }${misspelt ? `, not ${quote(misspelt)}` : ""}.`,
  );
}
