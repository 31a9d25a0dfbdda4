const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

export function randomId(): string {
  return crypto.randomUUID();
}

function hex(word: number): string {
  return `${HEX[word >>> 24]}${HEX[(word >>> 16) & 255]}${HEX[(word >>> 8) & 255]}${HEX[word & 255]}`;
}

function mix(word: number): number {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}

/**
 * 128 bits of a text, as 32 hex digits. Every text given to it holds a random seed, so it has to spread well
 * but need not resist an attacker; Web Crypto's hashes are asynchronous, and `interrupt()` is not. Stored
 * threads depend on its results, so it must never change.
 */
export function hash(text: string): string {
  let a = 0x243f6a88;
  let b = 0x13198a2e;
  let c = 0x299f31d0;
  let d = text.length;
  // The four rounds past the end carry the last character into every word.
  for (let at = 0; at < text.length + 4; at++) {
    const next = (mix(a ^ (at < text.length ? text.charCodeAt(at) : 0)) + d) | 0;
    a = b;
    b = c;
    c = d;
    d = mix(next);
  }
  return hex(a) + hex(b) + hex(c) + hex(d);
}

/** The hash in the shape of a UUID, version 8, since many services take nothing else as a key. */
export function hashedUuid(text: string): string {
  const digits = hash(text);
  return `${digits.slice(0, 8)}-${digits.slice(8, 12)}-8${digits.slice(13, 16)}-8${digits.slice(17, 20)}-${digits.slice(20)}`;
}

/**
 * A task's id and idempotency key. `pass` counts the steps run under this seed, and `send` is the task's
 * place among the step's `Send`s, or -1.
 */
export function taskId(seed: string, pass: number, node: string, send: number): string {
  return hashedUuid(`${seed}/${pass}/${send}/${node}`);
}
