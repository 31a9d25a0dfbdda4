import type { BaseStore } from "@perdure/checkpoint";
import type { Ask, Interrupt } from "../calls/questions.ts";
import { GraphError } from "../errors/graph-error.ts";
import { INTERRUPT } from "../graph/constants.ts";
import { currentAttempt } from "./ambient.ts";
import type { Attempt } from "./attempt.ts";
import type { Runtime } from "./runtime.ts";

/** The attempt whose code is calling `caller`, such as `interrupt()`. */
export function requireAttempt(caller: string): Attempt {
  const attempt = currentAttempt();
  if (attempt !== undefined) return attempt;
  throw new GraphError(
    "OUTSIDE_NODE",
    `${caller} was called outside a node or entrypoint. Where there is no AsyncLocalStorage, as in browsers, use the runtime argument.`,
  );
}

/**
 * Pauses the run until someone answers with `new Command({ resume })`. The node then runs again from its top,
 * and this call returns the answer. It needs a checkpointer.
 *
 * @example
 * const approved = interrupt({ amount: state.amount }, { responseSchema: z.boolean() });
 */
export const interrupt = ((value, options) => requireAttempt("interrupt()").ask(value, options)) as Ask;

/** Tells a paused run's result, or a stream's chunk that announces a pause. */
export function isInterrupted<Value = unknown>(
  result: unknown,
): result is { [INTERRUPT]: Interrupt<Value>[] } {
  return Array.isArray((result as Record<string, unknown> | null | undefined)?.[INTERRUPT]);
}

/** The runtime of the node or task that is running. */
export function getConfig<Context = unknown>(): Runtime<Context> {
  return requireAttempt("getConfig()").runtime as Runtime<Context>;
}

/** The running graph's store, if it has one. */
export function getStore(): BaseStore | undefined {
  return requireAttempt("getStore()").runtime.store;
}

/** The function that sends a chunk to the `custom` stream. */
export function getWriter(): (chunk: unknown) => void {
  return requireAttempt("getWriter()").runtime.writer;
}
