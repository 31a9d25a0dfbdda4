import { type Entry, type LogRecord, MAX_RECORD_LENGTH, SaverError } from "@perdure/checkpoint";
import { quote } from "../errors/wording.ts";
import { ENCRYPTED } from "../log/records.ts";
import { decodeBase64, encodeBase64 } from "../values/base64.ts";
import { type Binding, type Bytes, Cipher, OVERHEAD } from "./cipher.ts";
import { EncryptionError } from "./encryption-error.ts";
import { KEY_ID } from "./keys.ts";

/** Where a text is stored. It can be decrypted nowhere else. */
export type Place =
  | readonly [kind: "record", threadId: string, seq: number]
  | readonly [kind: "entry", threadId: string, key: string]
  | readonly [kind: "message", channel: string];

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Turns texts into their stored form, `enc1:KEY_ID:BASE64`, and back. The first key encrypts, and any decrypts. */
export class Keyring {
  readonly #ciphers: ReadonlyMap<string, Cipher>;
  readonly #id: string;
  readonly #cipher: Cipher;
  readonly #prefix: string;
  readonly #acceptPlain: boolean;

  constructor(secrets: ReadonlyMap<string, Bytes>, acceptPlain: boolean) {
    this.#ciphers = new Map(Array.from(secrets, ([id, secret]) => [id, new Cipher(secret)]));
    [this.#id, this.#cipher] = this.#ciphers.entries().next().value as [string, Cipher];
    this.#prefix = `${ENCRYPTED}${this.#id}:`;
    this.#acceptPlain = acceptPlain;
  }

  /** Whether it is stored under the key that now encrypts. */
  isCurrent(stored: string): boolean {
    return stored.startsWith(this.#prefix);
  }

  /** With a `salt`, the same arguments give the same result. */
  async seal(text: string, place: Place, salt?: string): Promise<string> {
    const sealed = await this.#cipher.encrypt(this.#bytesOf(text, place), bindingOf(this.#id, place), salt);
    return this.#prefix + encodeBase64(sealed);
  }

  /** As `seal`, without a promise where the platform allows. */
  sealNow(text: string, place: Place, salt: string): string | Promise<string> {
    const sealed = this.#cipher.encryptNow(this.#bytesOf(text, place), bindingOf(this.#id, place), salt);
    return sealed ? this.#prefix + encodeBase64(sealed) : this.seal(text, place, salt);
  }

  openRecords(threadId: string, records: readonly LogRecord[]): Promise<LogRecord[]> {
    return Promise.all(
      records.map(async ({ seq, data }) => ({ seq, data: await this.open(data, ["record", threadId, seq]) })),
    );
  }

  openEntries<Stored extends Entry>(threadId: string, entries: readonly Stored[]): Promise<Stored[]> {
    return Promise.all(entries.map((entry) => this.openEntry(threadId, entry)));
  }

  async openEntry<Stored extends Entry>(threadId: string, entry: Stored): Promise<Stored> {
    return { ...entry, value: await this.open(entry.value, ["entry", threadId, entry.key]) };
  }

  async open(stored: string, place: Place): Promise<string> {
    if (!stored.startsWith(ENCRYPTED)) {
      if (this.#acceptPlain) return stored;
      throw new EncryptionError(
        "NOT_ENCRYPTED",
        `${nameOf(place)} is not encrypted. If it is from before encryption was turned on, pass acceptPlain to ` +
          "encryptSaver() and call reencryptThreads(). If not, something else has written to the storage.",
      );
    }
    const end = stored.indexOf(":", ENCRYPTED.length);
    const id = stored.slice(ENCRYPTED.length, Math.max(end, 0));
    const cipher = this.#ciphers.get(id);
    if (cipher === undefined && KEY_ID.test(id)) {
      throw new EncryptionError(
        "UNKNOWN_ENCRYPTION_KEY",
        `${nameOf(place)} is encrypted with the key ${quote(id)}. Add that to the keys of encryptSaver().`,
      );
    }
    const sealed = cipher && readBase64(stored.slice(end + 1));
    const text = sealed && (await cipher.decrypt(sealed, bindingOf(id, place)).catch(() => undefined));
    if (text) return decoder.decode(text);
    throw new EncryptionError(
      "DECRYPTION_FAILED",
      `${nameOf(place)} was altered or moved, or was encrypted with another secret. Check the secret of its key, or ` +
        "restore the thread from a backup.",
    );
  }

  #bytesOf(text: string, place: Place): Bytes {
    const most = Math.floor((MAX_RECORD_LENGTH - this.#prefix.length) / 4) * 3 - OVERHEAD;
    const bytes = text.length <= most ? encoder.encode(text) : undefined;
    if (bytes && bytes.length <= most) return bytes;
    throw new SaverError(
      "INVALID_SAVER_REQUEST",
      `${nameOf(place)} is too long to store encrypted: the limit is ${most} bytes of UTF-8. Keep such data in files ` +
        "or a database, and its address in state.",
    );
  }
}

/** JSON keeps ids apart that differ only in a lone surrogate, which UTF-8 would not. */
function bindingOf(keyId: string, place: Place): Binding {
  return {
    scope: JSON.stringify([place[0] === "message" ? "channel" : "thread", place[1]]),
    context: JSON.stringify([ENCRYPTED, keyId, ...place]),
  };
}

/** `atob` overlooks spaces, missing padding and the last character's spare bits, which are alterations too. */
function readBase64(text: string): Bytes | undefined {
  try {
    const bytes = decodeBase64(text);
    const groups = Math.ceil(bytes.length / 3);
    const exact = text.length === groups * 4 && text.endsWith(encodeBase64(bytes.subarray((groups - 1) * 3)));
    return exact ? bytes : undefined;
  } catch {
    return undefined;
  }
}

function nameOf([kind, owner, at]: Place): string {
  if (kind === "message") return `A message on the channel ${quote(owner)}`;
  return `${kind === "record" ? `Record ${at}` : `The entry ${quote(at)}`} of thread ${quote(owner)}`;
}
