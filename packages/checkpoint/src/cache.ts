/** Where a cached value is kept. Labels and keys are any text, matched exactly. */
export interface CacheKey {
  readonly namespace: readonly string[];
  readonly key: string;
}

/** Keeps results that can be computed again. Values are opaque text, and any entry may be dropped at any time. */
export interface Cache {
  /** The value, or `undefined` if there is none or it has expired. */
  get(key: CacheKey): Promise<string | undefined>;
  /** Replaces the entry and its lifetime. Without `ttlSeconds` it does not expire. */
  set(key: CacheKey, value: string, ttlSeconds?: number): Promise<void>;
  /**
   * Drops the entries whose namespace starts with one of those given, by whole labels. With no argument it
   * drops everything, and with an empty list nothing.
   */
  clear(namespaces?: readonly (readonly string[])[]): Promise<void>;
}
