import { type BaseStore, type Cache, MAX_ID_LENGTH, type Saver } from "@perdure/checkpoint";
import { DEFAULT_BRAKES, withBrakes } from "../engine/brakes.ts";
import type { Face, Program } from "../engine/program.ts";
import { BREAKPOINTS, type Breakpoints, STORE } from "../engine/run-config.ts";
import type { StateObject } from "../engine/state-values.ts";
import { checkOptions, hasMethod, MILLISECONDS, type OptionRules, TEXT } from "../errors/check-options.ts";
import { describeDiscreetly } from "../errors/wording.ts";
import { MIGRATE, type Migrate } from "../policies/migration.ts";
import { DEFAULT_LEASE_MS } from "../thread/lease-keeper.ts";
import { SAVER } from "../thread/saver-state.ts";
import { addKinds } from "../values/value-kinds.ts";
import { buildPlan } from "./build-plan.ts";
import { ownKinds } from "./own-kinds.ts";
import type { GraphSpec } from "./plan.ts";

addKinds(ownKinds());

export interface CompileOptions<Node extends string = string, State = StateObject> {
  /**
   * Where threads are kept. With one, every call names its thread, and can pause and survive a crash. A subgraph
   * uses its parent's, and starts afresh on each call; `true` keeps its state instead, and `false` saves nothing.
   */
  readonly checkpointer?: Saver | boolean | undefined;
  /** Memory that spans threads, which nodes reach as `runtime.store`. */
  readonly store?: BaseStore | undefined;
  /** Holds the results of nodes and tasks that have a `cachePolicy`. */
  readonly cache?: Cache | undefined;
  /** Pauses before a step in which one of these nodes would run. `invoke(null)` continues. */
  readonly interruptBefore?: Breakpoints<Node> | undefined;
  /** Pauses after a step in which one of these nodes ran. */
  readonly interruptAfter?: Breakpoints<Node> | undefined;
  /** Stored with each thread, so that threads can be listed by graph. */
  readonly name?: string | undefined;
  readonly description?: string | undefined;
  /** The version of the state's shape, from 1, which is the default. Raise it when old threads need `migrate`. */
  readonly version?: number | undefined;
  readonly migrate?: Migrate<State> | undefined;
  /** How long after a process dies or freezes another may take its thread. 10 s by default. */
  readonly leaseMs?: number | undefined;
}

const RULES: OptionRules<CompileOptions> = {
  checkpointer: [(value) => typeof value === "boolean" || SAVER[0](value), SAVER[1], describeDiscreetly],
  store: STORE,
  cache: hasMethod("clear", "a cache, such as InMemoryCache"),
  interruptBefore: BREAKPOINTS,
  interruptAfter: BREAKPOINTS,
  name: [
    (value) => typeof value === "string" && value !== "" && value.length <= MAX_ID_LENGTH,
    `a string of 1 to ${MAX_ID_LENGTH} characters`,
  ],
  description: TEXT,
  version: [(value) => Number.isSafeInteger(value) && (value as number) >= 1, "a whole number, 1 or more"],
  migrate: MIGRATE,
  leaseMs: MILLISECONDS,
};

export function compileProgram(spec: GraphSpec, options: CompileOptions, face?: Face): Program {
  checkOptions("compile()", options, RULES);
  const plan = buildPlan(spec);
  const { name, checkpointer, store, cache, version = 1, migrate, leaseMs = DEFAULT_LEASE_MS } = options;
  const brakes = withBrakes(plan, DEFAULT_BRAKES, options);
  return {
    plan,
    name,
    checkpointer,
    store,
    cache,
    brakes,
    leaseMs: Math.ceil(leaseMs),
    version,
    migrate,
    face,
  };
}
