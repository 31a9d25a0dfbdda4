import { PerdureError } from "@perdure/checkpoint";

/** The stable codes of the errors that `@perdure/durable` raises. Each has an entry in docs/errors.md. */
export type DurableErrorCode =
  | "INVALID_TRANSACTION"
  | "NOTHING_TO_RETRY"
  | "RUN_KEEPS_CRASHING"
  | "UNDO_FAILED"
  | "UNKNOWN_GRAPH"
  | "UNKNOWN_RUN";

/** A mistake in a call of the runtime, or the reason for which it gave a run up. */
export class DurableError extends PerdureError<DurableErrorCode> {
  override name = "DurableError";
}
