import { GraphError } from "../errors/graph-error.ts";
import { INTERRUPT } from "../graph/constants.ts";
import { currentAttempt } from "./ambient.ts";
import type { Interrupt, InterruptOptions } from "./questions.ts";

/**
 * Pauses the run until someone answers with `new Command({ resume })`. The node then runs again from its top,
 * and this call returns the answer. It needs a checkpointer.
 *
 * @example
 * const approved = interrupt<{ amount: number }, boolean>({ amount: state.amount });
 */
export function interrupt<Question = unknown, Answer = unknown>(
  value: Question,
  options?: InterruptOptions,
): Answer {
  const attempt = currentAttempt();
  if (attempt !== undefined) return attempt.ask(value, options) as Answer;
  throw new GraphError(
    "OUTSIDE_NODE",
    "interrupt() was called outside a node. Where there is no AsyncLocalStorage, as in browsers, call " +
      "runtime.interrupt() on the node's second argument.",
  );
}

/** Tells a paused run's result, or a stream's chunk that announces a pause. */
export function isInterrupted<Value = unknown>(
  result: unknown,
): result is { [INTERRUPT]: Interrupt<Value>[] } {
  return Array.isArray((result as Record<string, unknown> | null | undefined)?.[INTERRUPT]);
}
