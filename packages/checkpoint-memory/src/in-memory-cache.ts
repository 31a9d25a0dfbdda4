import { type Cache, type CacheKey, checkOptionNames, readCount, StoreError } from "@perdure/checkpoint";
import { NamespaceTree } from "./namespace-tree.ts";
import { TimeQueue } from "./time-queue.ts";

/** The bounds of an `InMemoryCache`. Either may be `Infinity`. */
export interface InMemoryCacheOptions {
  /** The most entries. The default is 10,000. */
  readonly maxEntries?: number;
  /** The most UTF-16 code units in all values, keys and labels together. The default is 64 × 2²⁰. */
  readonly maxCharacters?: number;
}

interface Entry extends CacheKey {
  readonly value: string;
  readonly characters: number;
}

/**
 * A cache in this process. Past a bound it drops the entries that were least recently used. Every call first
 * frees those that have expired, so it needs no timer.
 */
export class InMemoryCache implements Cache {
  readonly #maxEntries: number;
  readonly #maxCharacters: number;
  readonly #tree = new NamespaceTree<Entry>();
  readonly #expiries = new TimeQueue<Entry>();
  /** Timed by a count of uses, since many fall in one millisecond. */
  readonly #lastUses = new TimeQueue<Entry>();
  #uses = 0;
  #characters = 0;

  constructor(options: InMemoryCacheOptions = {}) {
    checkOptionNames("InMemoryCache", options, ["maxEntries", "maxCharacters"]);
    const { maxEntries = 10_000, maxCharacters = 64 * 2 ** 20 } = options;
    this.#maxEntries = readCount("maxEntries", maxEntries, 1);
    this.#maxCharacters = readCount("maxCharacters", maxCharacters, 1);
  }

  /** How many entries are held, counting those that have expired since the last call. */
  get size(): number {
    return this.#tree.size;
  }

  async get(key: CacheKey): Promise<string | undefined> {
    checkKey(key);
    this.#trim();
    const entry = this.#tree.get(key);
    if (entry !== undefined) this.#lastUses.set(entry, ++this.#uses);
    return entry?.value;
  }

  /** An entry that alone is past `maxCharacters` is not kept, and displaces only the one that it replaces. */
  async set(address: CacheKey, value: string, ttlSeconds: number = Infinity): Promise<void> {
    checkKey(address);
    if (typeof value !== "string")
      throw new StoreError("UNSTORABLE_VALUE", "A cached value must be a string.");
    if (typeof ttlSeconds !== "number" || !(ttlSeconds >= 0)) {
      throw new StoreError(
        "INVALID_OPTION",
        "ttlSeconds must be a number, 0 or more. Leave it out for no expiry.",
      );
    }
    const { namespace, key } = address;
    const replaced = this.#tree.get(address);
    if (replaced !== undefined) this.#remove(replaced);
    const characters = namespace.reduce((sum, label) => sum + label.length, key.length + value.length);
    if (characters <= this.#maxCharacters) {
      const entry = { namespace: [...namespace], key, value, characters };
      this.#tree.add(entry);
      this.#expiries.set(entry, Date.now() + ttlSeconds * 1000);
      this.#lastUses.set(entry, ++this.#uses);
      this.#characters += characters;
    }
    this.#trim();
  }

  async clear(namespaces: readonly (readonly string[])[] = [[]]): Promise<void> {
    if (!Array.isArray(namespaces) || !namespaces.every(isNamespace)) {
      throw new StoreError(
        "INVALID_NAMESPACE",
        'clear() takes an array of namespaces, such as [["a", "b"]].',
      );
    }
    for (const prefix of namespaces) for (const entry of this.#tree.entries(prefix)) this.#remove(entry);
    this.#trim();
  }

  /** Expired entries go first, so that none of them costs a live one its place. */
  #trim(): void {
    const now = Date.now();
    for (;;) {
      const isOver = this.size > this.#maxEntries || this.#characters > this.#maxCharacters;
      const entry = this.#expiries.due(now) ?? (isOver ? this.#lastUses.due(Infinity) : undefined);
      if (entry === undefined) return;
      this.#remove(entry);
    }
  }

  #remove(entry: Entry): void {
    this.#tree.delete(entry);
    this.#expiries.delete(entry);
    this.#lastUses.delete(entry);
    this.#characters -= entry.characters;
  }
}

function isNamespace(value: unknown): boolean {
  return Array.isArray(value) && value.every((label) => typeof label === "string");
}

function checkKey(address: CacheKey): void {
  if (isNamespace(address?.namespace) && typeof address.key === "string") return;
  throw new StoreError("INVALID_KEY", "A cache key must be { namespace: string[], key: string }.");
}
