import { MAX_ID_LENGTH, type Saver } from "@perdure/checkpoint";
import { NO_BREAKPOINTS, withBrakes } from "../engine/brakes.ts";
import type { Program } from "../engine/execute.ts";
import { BREAKPOINTS, type Breakpoints } from "../engine/run-config.ts";
import { checkOptions, MILLISECONDS, type OptionRules, TEXT } from "../errors/check-options.ts";
import { buildPlan, type GraphSpec } from "./plan.ts";

const DEFAULT_LEASE_MS = 10_000;

export interface CompileOptions<Node extends string = string> {
  /** Where threads are kept. With one, every call names its thread, and can pause and survive a crash. */
  readonly checkpointer?: Saver | false | undefined;
  /** Pauses before a step in which one of these nodes would run. `invoke(null)` continues. */
  readonly interruptBefore?: Breakpoints<Node> | undefined;
  /** Pauses after a step in which one of these nodes ran. */
  readonly interruptAfter?: Breakpoints<Node> | undefined;
  /** Stored with each thread, so that threads can be listed by graph. */
  readonly name?: string | undefined;
  readonly description?: string | undefined;
  /** How long after a process dies or freezes another may take its thread. 10 s by default. */
  readonly leaseMs?: number | undefined;
}

const RULES: OptionRules<CompileOptions> = {
  checkpointer: [
    (value) => value === false || typeof (value as Saver | null)?.claim === "function",
    "a Perdure saver, such as MemorySaver from @perdure/checkpoint-memory",
  ],
  interruptBefore: BREAKPOINTS,
  interruptAfter: BREAKPOINTS,
  name: [
    (value) => typeof value === "string" && value !== "" && value.length <= MAX_ID_LENGTH,
    `a string of 1 to ${MAX_ID_LENGTH} characters`,
  ],
  description: TEXT,
  leaseMs: MILLISECONDS,
};

export function compileProgram(spec: GraphSpec, options: CompileOptions): Program {
  checkOptions("compile()", options, RULES);
  const plan = buildPlan(spec);
  return {
    plan,
    name: options.name,
    checkpointer: options.checkpointer || undefined,
    brakes: withBrakes(plan, NO_BREAKPOINTS, options),
    leaseMs: Math.ceil(options.leaseMs ?? DEFAULT_LEASE_MS),
  };
}
