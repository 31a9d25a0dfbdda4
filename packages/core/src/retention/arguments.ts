import type { Saver } from "@perdure/checkpoint";
import { threadIdOf } from "../engine/run-config.ts";
import { checkOptions, type OptionRule } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { describeDiscreetly } from "../errors/wording.ts";
import { SAVER } from "../thread/saver-state.ts";

/** A thread's id: a string of 1 to 512 characters, or an integer, which means its digits. */
export type ThreadId = string | number | bigint;

/** Checks the saver and the options that `owner`, such as `listThreads()`, was given. */
export function checkCall(
  owner: string,
  saver: Saver,
  options: unknown,
  rules: Readonly<Record<string, OptionRule>>,
  required?: readonly string[],
): void {
  if (!SAVER[0](saver))
    throw new GraphError("INVALID_OPTION", `${owner} takes a saver first, not ${describeDiscreetly(saver)}.`);
  checkOptions(owner, options, rules, required);
}

/** The id as a run would read it from its config. */
export function readThreadId(id: ThreadId): string {
  return threadIdOf({ configurable: { thread_id: (id ?? null) as string } });
}
