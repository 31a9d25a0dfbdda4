import type { BaseStore, Saver } from "@perdure/checkpoint";
import type { CompiledStateGraph, Interrupt, RetryPolicy } from "@perdure/core";
import {
  ANYTHING,
  COUNT,
  FUNCTION,
  MILLISECONDS,
  type OptionRules,
  oneOf,
  optionsRule,
  RECORD,
  RETRY_POLICY,
  TEXT,
} from "@perdure/core/extend";
import type { AnyGraph, Hooks, RunInfo, RunStatus, StartOptions } from "@perdure/durable";
import type { TypesOf } from "../graph-types.ts";

/** How a run has ended. */
export interface EndState<Graph = AnyGraph> {
  readonly status: RunStatus;
  readonly error: Error | undefined;
  /** The thread's state, with the keys that are not output. */
  readonly state: TypesOf<Graph>["state"];
  readonly output: TypesOf<Graph>["output"] | undefined;
  /** The values of the questions that are still open. */
  readonly questions: unknown[];
  readonly undoErrors: Error[];
}

export interface ScriptedSignal {
  readonly name: string;
  readonly value?: unknown;
}

export interface CrashTestOptions<Graph = AnyGraph, World = undefined> {
  readonly input: TypesOf<Graph>["input"];
  /** Makes what lies outside the process and outlives its crash, such as a fake bank. Each trial gets a fresh one. */
  readonly world?: (() => World | Promise<World>) | undefined;
  /** Gives the nodes their `context`. It is called for each process. */
  readonly context?: ((world: World) => TypesOf<Graph>["context"]) | undefined;
  /** Throws if the world or the end state is wrong. It is called after each trial. */
  readonly check?: ((world: World, end: EndState<Graph>) => unknown) | undefined;
  /** Picks what must be the same after each trial. By default that is all of `end`. */
  readonly compare?: ((end: EndState<Graph>, world: World) => unknown) | undefined;
  /** Called last in each trial, also one that fails. */
  readonly cleanUp?: ((world: World) => unknown) | undefined;
  /** Called once for each question of a trial. `undefined` leaves it open, to time out. */
  readonly answer?:
    | ((
        question: Interrupt<TypesOf<Graph>["question"]>,
        world: World,
      ) => TypesOf<Graph>["answer"] | undefined | Promise<TypesOf<Graph>["answer"] | undefined>)
    | undefined;
  /** Each is sent once, when the run waits for its name. A wait that gets none times out. */
  readonly signals?: readonly ScriptedSignal[] | undefined;
  /** Asked whenever the run is paused or asleep, and cancels it by giving `true`. */
  readonly cancelWhen?: ((run: RunInfo, world: World) => boolean) | undefined;
  /** How the undisturbed run must end. `"done"` by default. */
  readonly status?: Exclude<RunStatus, "queued" | "running"> | undefined;
  /** An empty `MemorySaver` by default. A transactional task needs a `SqliteSaver`. */
  readonly checkpointer?: ((world: World) => Saver) | undefined;
  /** By default the graph's own, which all trials then share. */
  readonly store?: ((world: World) => BaseStore) | undefined;
  readonly hooks?: ((world: World) => Hooks) | undefined;
  /** The worker's policy for whole runs. */
  readonly retry?: RetryPolicy | undefined;
  /** More options for `start()`, such as `recursionLimit`. */
  readonly start?: Omit<StartOptions, "key"> | undefined;
  /** The most commits of one run. 200 by default, as the time grows with their square. */
  readonly maxCommits?: number | undefined;
  /** How long code that is under way at a crash may take to come to rest. 5 s by default. */
  readonly settleMs?: number | undefined;
}

/** The options as a trial sees them, whatever the graph's types. */
export type Script = CrashTestOptions<CompiledStateGraph<unknown, unknown>, unknown> & {
  readonly maxCommits: number;
  readonly settleMs: number;
};

const [isSignal] = optionsRule<ScriptedSignal>("A signal", { name: TEXT, value: ANYTHING }, ["name"]);

export const RULES: OptionRules<CrashTestOptions> = {
  input: ANYTHING,
  world: FUNCTION,
  context: FUNCTION,
  check: FUNCTION,
  compare: FUNCTION,
  cleanUp: FUNCTION,
  answer: FUNCTION,
  signals: [(value) => Array.isArray(value) && value.every(isSignal), "a list of { name, value }"],
  cancelWhen: FUNCTION,
  status: oneOf("done", "failed", "cancelled", "paused", "sleeping"),
  checkpointer: FUNCTION,
  store: FUNCTION,
  hooks: FUNCTION,
  retry: RETRY_POLICY,
  start: RECORD,
  maxCommits: COUNT,
  settleMs: MILLISECONDS,
};
