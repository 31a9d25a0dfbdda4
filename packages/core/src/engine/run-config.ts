import { MAX_ID_LENGTH } from "@perdure/checkpoint";
import {
  ANYTHING,
  COUNT,
  checkOptions,
  isTextList,
  MILLISECONDS,
  type OptionRule,
  type OptionRules,
  RECORD,
  TEXT,
  TEXT_LIST,
} from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { describe, quote } from "../errors/wording.ts";

/** Nodes to pause at, or `"*"` for all. */
export type Breakpoints<Node extends string = string> = readonly Node[] | "*";

/** What a stream yields: the whole state after each step, or each node's update. */
export type StreamMode = "values" | "updates";

/** Names a thread. Anything else in it is passed to the nodes, and never stored. */
export interface Configurable {
  /** Any non-empty string of up to 512 characters. An integer means its digits. */
  readonly thread_id?: string | number | bigint | undefined;
  /** A checkpoint to read, from a snapshot's `config`. */
  readonly checkpoint_id?: string | undefined;
  readonly [name: string]: unknown;
}

/** The options of one call of a graph. */
export interface RunConfig<Context = unknown, Node extends string = string> {
  readonly configurable?: Configurable | undefined;
  /** Given to each node as `runtime.context`. It is never stored, so it may hold secrets and clients. */
  readonly context?: Context | undefined;
  /** How many steps the run may take. 25 by default. */
  readonly recursionLimit?: number | undefined;
  /** Stops the run, which rejects with the signal's reason. What was committed stays, and `invoke(null)` continues. */
  readonly signal?: AbortSignal | undefined;
  /** Replaces the breakpoints given to `compile()`. */
  readonly interruptBefore?: Breakpoints<Node> | undefined;
  readonly interruptAfter?: Breakpoints<Node> | undefined;
  readonly streamMode?: StreamMode | readonly StreamMode[] | undefined;
  /** How long a run waits for a reader that has stopped reading before it gives the thread up. 30 s by default. */
  readonly streamIdleTimeout?: number | undefined;
  /** Each step is committed before the next one starts. */
  readonly durability?: "sync" | undefined;
  /** The id under which the run is stored. Random by default. */
  readonly runId?: string | undefined;
  readonly tags?: readonly string[] | undefined;
  readonly metadata?: Readonly<Record<string, unknown>> | undefined;
}

export const DEFAULT_RECURSION_LIMIT = 25;

export const BREAKPOINTS: OptionRule = [
  (value) => value === "*" || isTextList(value),
  'a list of node names, or "*"',
];

const isStreamMode = (value: unknown): boolean => value === "values" || value === "updates";

const RULES: OptionRules<RunConfig> = {
  configurable: RECORD,
  context: ANYTHING,
  recursionLimit: COUNT,
  signal: [(value) => typeof (value as AbortSignal | null)?.aborted === "boolean", "an AbortSignal"],
  interruptBefore: BREAKPOINTS,
  interruptAfter: BREAKPOINTS,
  streamMode: [(value) => [value].flat().every(isStreamMode), '"values", "updates" or a list of them'],
  streamIdleTimeout: MILLISECONDS,
  durability: [(value) => value === "sync", '"sync"'],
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
