import { isPerdureError, PerdureError } from "./perdure-error.ts";

/** Why a saver call failed. Nothing was changed, except where a code says otherwise. */
export type SaverErrorCode =
  /** The token does not hold the thread's lease. */
  | "LEASE_LOST"
  /** The token holds the lease, but the log does not end where the caller said. */
  | "HEAD_MISMATCH"
  /** The thread was compacted or deleted, so an earlier try of this append may or may not have committed. */
  | "APPEND_OUTCOME_UNKNOWN"
  /** The mail counter is not the one that the caller saw. */
  | "MAIL_ARRIVED"
  /** The request breaks the contract or one of its limits. */
  | "INVALID_SAVER_REQUEST"
  /** The storage did not answer. The call may have taken effect, and repeating it is safe. */
  | "STORAGE_UNAVAILABLE"
  /** The disk or the database's quota is full. */
  | "STORAGE_FULL"
  /** What is stored cannot be read back as it was written. */
  | "STORAGE_DAMAGED"
  /** The storage holds something other than Perdure's threads. */
  | "STORAGE_FOREIGN"
  /** A later release of the adapter laid the storage out. */
  | "STORAGE_TOO_NEW"
  /** The saver was closed. */
  | "STORAGE_CLOSED"
  /** Any other failure of the storage, such as a missing folder or permission. See `cause`. */
  | "STORAGE_FAILED";

/** What a saver rejects with. */
export class SaverError extends PerdureError<SaverErrorCode> {
  override name = "SaverError";
}

/** Whether the same call may succeed if it is repeated. */
export function isTransient(error: unknown): boolean {
  return isPerdureError(error, "STORAGE_UNAVAILABLE");
}
