import { hash } from "../engine/ids.ts";
import { attemptOf } from "../engine/runtime.ts";
import { isJsonPrimitive, kindOf } from "../values/value-kinds.ts";

const DEEPEST = 32;
/** A longer string is hashed once, however many calls it is passed to. */
const LONG = 64;

/** Tells the arguments of one call from another's, in any process. They need not be storable, and are never stored. */
export class Fingerprinter {
  readonly #long = new Map<string, number>();
  #high = 0;
  #low = 0;

  of(args: unknown): string {
    this.#high = this.#low = 0;
    this.#add(args, 0, undefined);
    return `${(this.#high >>> 0).toString(36)}.${(this.#low >>> 0).toString(36)}`;
  }

  /** `met` holds the objects on the way that may lead in circles. */
  #add(value: unknown, depth: number, met: Set<unknown> | undefined): void {
    if (isJsonPrimitive(value)) {
      this.#addText(typeof value === "string" ? value : `\0${value}`);
      return;
    }
    if (
      typeof value === "function" ||
      typeof value === "symbol" ||
      depth > DEEPEST ||
      met?.has(value) ||
      attemptOf(value)
    )
      return;
    const kind = kindOf(value);
    const items = kind ? kind.split(value) : Object.entries(value as object);
    const watched = met ?? (depth > 3 ? new Set() : undefined);
    watched?.add(value);
    this.#addText(kind?.tag ?? "");
    this.#addWord(items.length);
    for (const item of items) this.#add(item, depth + 1, watched);
  }

  #addText(text: string): void {
    this.#addWord(text.length);
    if (text.length < LONG) {
      for (let at = 0; at < text.length; at++) this.#addWord(text.charCodeAt(at));
      return;
    }
    const digest = this.#long.get(text) ?? Number.parseInt(hash(text).slice(0, 13), 16);
    this.#long.set(text, digest);
    this.#addWord(digest);
    this.#addWord(digest / 2 ** 32);
  }

  #addWord(word: number): void {
    const high = Math.imul(this.#high ^ word, 0x9e3779b1) + 0x7f4a7c15;
    this.#high = (high << 13) | (high >>> 19);
    this.#low = (Math.imul(this.#low ^ (this.#low >>> 15), 0x85ebca6b) + this.#high) | 0;
  }
}
