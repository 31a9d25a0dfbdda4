import type { webcrypto } from "node:crypto";

export type Bytes = Uint8Array<ArrayBuffer>;
type Key = Promise<webcrypto.CryptoKey>;

const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** How much longer than its text the result is. */
export const OVERHEAD: number = NONCE_BYTES + TAG_BYTES;

const MOST_SCOPES = 4096;

const utf8 = new TextEncoder();

/** What a text is encrypted as. */
export interface Binding {
  /** Each scope has a key of its own, so AES-GCM's limit of 2³² nonces holds for each and not for all. */
  readonly scope: string;
  /** It can be decrypted only with the same. It has no line break. */
  readonly context: string;
}

/**
 * AES-256-GCM under one secret. Given a `salt`, the nonce is a MAC of that, the context and the text: the same input
 * gives the same bytes, by which a saver knows a repeated append, and two texts still never share a nonce.
 */
export class Cipher {
  readonly #secret: Bytes;
  #macKey: Key | undefined;
  /** Least recently made first. */
  readonly #scopeKeys = new Map<string, Key>();

  constructor(secret: Bytes) {
    this.#secret = secret;
  }

  /** Gives the nonce, the ciphertext and the tag. */
  async encrypt(text: Bytes, binding: Binding, salt: string | undefined): Promise<Bytes> {
    const iv =
      salt === undefined
        ? crypto.getRandomValues(new Uint8Array(NONCE_BYTES))
        : new Uint8Array(await this.#mac(nonceInput(text, binding, salt)), 0, NONCE_BYTES);
    const key = await this.#keyOf(binding);
    return join(iv, new Uint8Array(await crypto.subtle.encrypt(parameters(iv, binding), key, text)));
  }

  /**
   * Gives the very bytes that `encrypt` does. Web Crypto has no synchronous calls, so this is for the transactions of a
   * synchronous database driver, which runs only where Node's own module is; elsewhere it gives `undefined`.
   */
  encryptNow(text: Bytes, binding: Binding, salt: string): Bytes | undefined {
    const node = globalThis.process?.getBuiltinModule?.("node:crypto");
    if (node === undefined) return undefined;
    const mac = (input: Bytes): Uint8Array => node.createHmac("sha256", this.#secret).update(input).digest();
    const iv = mac(nonceInput(text, binding, salt)).subarray(0, NONCE_BYTES);
    const cipher = node
      .createCipheriv("aes-256-gcm", mac(keyInput(binding)), iv)
      .setAAD(utf8.encode(binding.context));
    return join(iv, cipher.update(text), cipher.final(), cipher.getAuthTag());
  }

  /** Rejects unless these are the bytes that this secret made, with this binding. */
  async decrypt(sealed: Bytes, binding: Binding): Promise<ArrayBuffer> {
    const key = await this.#keyOf(binding);
    return await crypto.subtle.decrypt(
      parameters(sealed.subarray(0, NONCE_BYTES), binding),
      key,
      sealed.subarray(NONCE_BYTES),
    );
  }

  async #mac(input: Bytes): Promise<ArrayBuffer> {
    this.#macKey ??= crypto.subtle.importKey("raw", this.#secret, { name: "HMAC", hash: "SHA-256" }, false, [
      "sign",
    ]);
    return await crypto.subtle.sign("HMAC", await this.#macKey, input);
  }

  #keyOf(binding: Binding): Key {
    let key = this.#scopeKeys.get(binding.scope);
    if (key) return key;
    key = this.#mac(keyInput(binding)).then((bytes) =>
      crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]),
    );
    this.#scopeKeys.set(binding.scope, key);
    if (this.#scopeKeys.size > MOST_SCOPES)
      this.#scopeKeys.delete(this.#scopeKeys.keys().next().value as string);
    return key;
  }
}

// The first words keep the secret's two uses apart. Stored threads depend on `keyInput`, so it must never change.

function keyInput({ scope }: Binding): Bytes {
  return utf8.encode(`key\n${scope}`);
}

function nonceInput(text: Bytes, { context }: Binding, salt: string): Bytes {
  return join(utf8.encode(`nonce\n${JSON.stringify(salt)}\n${context}\n`), text);
}

function parameters(iv: Bytes, { context }: Binding): webcrypto.AesGcmParams {
  return { name: "AES-GCM", iv, additionalData: utf8.encode(context) };
}

function join(...parts: Uint8Array[]): Bytes {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}
