import { describe } from "../inspect-value.ts";
import { PerdureError } from "../perdure-error.ts";
import type { SaverErrorCode } from "../saver-error.ts";

/** Why a call to a store or a cache failed. Nothing was written, except perhaps after a `STORAGE_` code. */
export type StoreErrorCode =
  /** A namespace is not a list of non-empty strings, or is past a limit. */
  | "INVALID_NAMESPACE"
  /** A key is not a string, or is too long. */
  | "INVALID_KEY"
  /** A filter has an unknown operator, or an operand of the wrong kind. */
  | "INVALID_FILTER"
  /** An option or a batch's operation is unknown, or has a value of the wrong kind. */
  | "INVALID_OPTION"
  /** The value, or a part of it, would not come back as it is. */
  | "UNSTORABLE_VALUE"
  | "VALUE_TOO_DEEP"
  | "VALUE_TOO_LARGE"
  /** The call needs embeddings, and the store was made without `index`. */
  | "MISSING_INDEX"
  /** A vector is missing, is not `dims` long, or holds something other than finite numbers. */
  | "INVALID_EMBEDDING"
  | Extract<SaverErrorCode, `STORAGE_${string}`>;

/** What a store or a cache rejects with. */
export class StoreError extends PerdureError<StoreErrorCode> {
  override name = "StoreError";
}

/** The error for an argument that is not what was asked for. `subject` starts the sentence. */
export function refusal(code: StoreErrorCode, subject: string, expected: string, value: unknown): StoreError {
  return new StoreError(code, `${subject} must be ${expected}, but it is ${describe(value)}.`);
}
