import type { BaseStore, Saver } from "@perdure/checkpoint";
import type { RetryPolicy } from "@perdure/core";
import {
  COUNT,
  checkOptions,
  DEFAULT_LEASE_MS,
  FUNCTION,
  hasMethod,
  isRecord,
  MILLISECONDS,
  type OptionRule,
  type OptionRules,
  optionsRule,
  RETRY_POLICY,
  SAVER,
} from "@perdure/core/extend";
import type { Graphs } from "./catalog.ts";
import type { RunInfo } from "./client/run-info.ts";
import type { Dispatcher } from "./dispatch/dispatcher.ts";

/** A run as it stood when it stopped. */
export interface HookEvent extends RunInfo {
  /** The same on each delivery of this event, and for no other. */
  readonly eventId: string;
}

/** Each is called at least once for each such stop, and again later for as long as it throws. */
export interface Hooks {
  /** The run waits for a person: at its `interrupts`, or with none at a breakpoint. */
  readonly onPause?: ((event: HookEvent) => unknown) | undefined;
  /** The run has failed for good, after any retries and undoing. */
  readonly onFailure?: ((event: HookEvent) => unknown) | undefined;
  readonly onFinish?: ((event: HookEvent) => unknown) | undefined;
  readonly onCancel?: ((event: HookEvent) => unknown) | undefined;
}

/** Which run a context is wanted for. */
export interface ContextRequest {
  readonly graph: string;
  readonly threadId: string;
}

export interface RuntimeOptions<Known extends Graphs = Graphs> {
  /** Graphs and entrypoints, by the names that `start()` takes. */
  readonly graphs: Known;
  /** Where all runs are kept. It takes the place of the graphs' own. */
  readonly checkpointer: Saver;
  /** By default one in this process. */
  readonly dispatcher?: Dispatcher | undefined;
  /** Takes the place of the graphs' own. */
  readonly store?: BaseStore | undefined;
  /** What this worker's nodes get as `runtime.context`, under what `start()` was given. It is never stored. */
  readonly context?: object | ((request: ContextRequest) => unknown) | undefined;
  /** How many runs this worker has under way at most. 100 by default. */
  readonly concurrency?: number | undefined;
  /** Retries failed runs from their last checkpoint. By default none are. */
  readonly retry?: RetryPolicy | undefined;
  readonly hooks?: Hooks | undefined;
  /** Hears of troubles that no call can report, such as a hook's error. By default they go to `console.error`. */
  readonly onError?: ((error: unknown, threadId: string | undefined) => void) | undefined;
  /** How often a run may lose its process with no progress in between, before it is failed. 5 by default. */
  readonly maxRecoveries?: number | undefined;
  /** How long a node, task or undo with no timeout of its own may show no progress. Ten minutes by default. */
  readonly stallMs?: number | undefined;
  /** After how long with no progress, or with no worker, a run is listed as stuck. A minute by default. */
  readonly stuckAfterMs?: number | undefined;
  /** How long after this worker dies or freezes another may take its runs. 10 s by default. */
  readonly leaseMs?: number | undefined;
  /** How often this worker looks for threads that are due. Every second by default. */
  readonly pollMs?: number | undefined;
  /** How long after a hook was called it is called again, unless it has succeeded. 15 s by default, and then doubling. */
  readonly hookRetryMs?: number | undefined;
}

const DEFAULTS = {
  concurrency: 100,
  maxRecoveries: 5,
  stallMs: 600_000,
  stuckAfterMs: 60_000,
  pollMs: 1000,
  hookRetryMs: 15_000,
};

/** The options, with their defaults. */
export type Settings = RuntimeOptions & Record<keyof typeof DEFAULTS | "leaseMs", number>;

const GRAPHS: OptionRule = [
  (value) => isRecord(value) && Object.values(value).every((graph) => Array.isArray(Object(graph).compiled)),
  "an object of compiled graphs and entrypoints",
];

const RULES: OptionRules<RuntimeOptions> = {
  graphs: GRAPHS,
  checkpointer: SAVER,
  dispatcher: hasMethod("consume", "a dispatcher, such as BullMQDispatcher from @perdure/queue-bullmq"),
  store: hasMethod("batch", "a store, such as InMemoryStore"),
  context: [(value) => isRecord(value) || FUNCTION[0](value), "an object or a function"],
  concurrency: COUNT,
  retry: RETRY_POLICY,
  hooks: optionsRule<Hooks>("hooks", {
    onPause: FUNCTION,
    onFailure: FUNCTION,
    onFinish: FUNCTION,
    onCancel: FUNCTION,
  }),
  onError: FUNCTION,
  maxRecoveries: COUNT,
  stallMs: [(value) => value === Infinity || MILLISECONDS[0](value), `${MILLISECONDS[1]}, or Infinity`],
  stuckAfterMs: MILLISECONDS,
  leaseMs: MILLISECONDS,
  pollMs: MILLISECONDS,
  hookRetryMs: MILLISECONDS,
};

export function readOptions(options: RuntimeOptions): Settings {
  checkOptions("createRuntime()", options, RULES, ["graphs", "checkpointer"]);
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  return { ...DEFAULTS, ...given, leaseMs: Math.ceil(options.leaseMs ?? DEFAULT_LEASE_MS) } as Settings;
}
