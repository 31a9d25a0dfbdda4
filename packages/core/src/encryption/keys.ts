import { isRecord } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { decodeBase64, encodeBase64 } from "../values/base64.ts";

const SECRET_BYTES = 32;
const SECRET_TEXT = /^[A-Za-z0-9+/]{43}=?$/;
export const KEY_ID: RegExp = /^[\w.-]{1,32}$/;

export interface EncryptionKey {
  /** Stored in the clear with all that the key encrypts: 1 to 32 ASCII letters, digits, `_`, `.` or `-`. */
  readonly id: string;
  /** 32 random bytes, as they are or in Base64. Not a password. */
  readonly secret: string | Uint8Array;
}

/** Makes the `secret` of a new key, in Base64. */
export function generateSecret(): string {
  return encodeBase64(crypto.getRandomValues(new Uint8Array(SECRET_BYTES)));
}

/** The secrets by id, in the order given. No error shows a value, as any of them may be a secret in the wrong place. */
export function readKeys(keys: unknown): Map<string, Uint8Array<ArrayBuffer>> {
  if (!Array.isArray(keys) || keys.length === 0)
    throw refusal("keys", "a list of at least one { id, secret }");
  const secrets = new Map<string, Uint8Array<ArrayBuffer>>();
  for (const [nth, key] of keys.entries()) {
    if (!isRecord(key) || Object.keys(key).some((name) => name !== "id" && name !== "secret"))
      throw refusal(`keys[${nth}]`, "an object with an id and a secret, and nothing else");
    const { id, secret } = key;
    if (typeof id !== "string" || !KEY_ID.test(id) || secrets.has(id))
      throw refusal(`keys[${nth}].id`, '1 to 32 letters, digits, "_", "." or "-", and unlike the other ids');
    // A secret that was read from a file has a line break after it.
    const bytes =
      typeof secret === "string" && SECRET_TEXT.test(secret.trim()) ? decodeBase64(secret.trim()) : secret;
    if (!(bytes instanceof Uint8Array) || bytes.length !== SECRET_BYTES)
      throw refusal(
        `keys[${nth}].secret`,
        "32 random bytes, or those in Base64, as generateSecret() makes them",
      );
    secrets.set(id, new Uint8Array(bytes));
  }
  return secrets;
}

function refusal(option: string, expected: string): GraphError {
  return new GraphError("INVALID_OPTION", `The option ${option} of encryptSaver() must be ${expected}.`);
}
