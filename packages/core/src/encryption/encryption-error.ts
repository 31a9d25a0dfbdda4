import { PerdureError } from "@perdure/checkpoint";

/** Why something that is stored was refused. Each has an entry in docs/encryption.md. */
export type EncryptionErrorCode =
  /** It is stored in the clear. */
  | "NOT_ENCRYPTED"
  /** It names a key that was not given. */
  | "UNKNOWN_ENCRYPTION_KEY"
  /** It was altered or moved, or the key of that id has another secret. */
  | "DECRYPTION_FAILED";

/** What an encrypted saver rejects with when it cannot vouch for a record, an entry or a message. */
export class EncryptionError extends PerdureError<EncryptionErrorCode> {
  override name = "EncryptionError";
}
