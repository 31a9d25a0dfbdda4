export type DeskErrorCode =
  | "LEDGER_FAILED"
  | "NOT_WAITING"
  | "PAYMENT_KEY_REUSED"
  | "PAYMENT_UNCONFIRMED"
  | "PORT_UNAVAILABLE"
  | "REFUND_EXISTS"
  | "UNKNOWN_REFUND";

/** A problem that the user can act on. The message says how. */
export class DeskError extends Error {
  override name = "DeskError";
  readonly code: DeskErrorCode;

  constructor(code: DeskErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The message of the innermost cause, which for a failed `fetch` is the one that says what happened. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause === undefined ? error.message : reasonOf(error.cause);
}
