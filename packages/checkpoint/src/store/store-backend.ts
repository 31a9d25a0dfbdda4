import type { FieldCondition } from "./filter.ts";
import type { ItemAddress, Namespace } from "./operations.ts";

/** An item as a backend gives it back. Times are epoch milliseconds by the backend's clock. */
export interface StoredItem extends ItemAddress {
  /** The value, character for character as it was written. It is well-formed Unicode without NUL. */
  readonly json: string;
  /** May be left out, unless a scan asks for them. */
  readonly vectors?: readonly Float32Array[];
  readonly createdAt: number;
  readonly updatedAt: number;
}

/** Replaces all that is kept at an address, or with a `json` of `null` removes it. */
export interface ItemWrite extends ItemAddress {
  readonly json: string | null;
  readonly vectors: readonly Float32Array[];
  /** The item's lifetime, or `null` for no end. Keep it, since `refresh` starts it again. */
  readonly ttlMs: number | null;
}

/** Asks for the items in a namespace and in all below it. */
export interface ScanRequest {
  readonly prefix: Namespace;
  /** The caller tests these itself. A backend may use any of them to leave out items that fail. */
  readonly conditions: readonly FieldCondition[];
  readonly withVectors: boolean;
  /** How many matches the caller will take, at least 1 and perhaps `Infinity`. A hint for the size of pages. */
  readonly wanted: number;
}

/** An item with the best cosine similarity of its vectors to a query: 0 for a zero vector, absent for none. */
export interface RankedItem extends StoredItem {
  readonly score?: number;
}

/** Pages of items, closest first. */
export type RankedPages = AsyncIterable<readonly RankedItem[]>;

/** What a listing needs of the namespaces. A backend may ignore it. */
export interface NamespaceHints {
  /** Of the namespaces that agree in this many labels, any one will do. From 1 to 32, and no less than the prefix has. */
  readonly depth: number;
  /** How many matches the caller will take, at least 1 and perhaps `Infinity`. */
  readonly wanted: number;
}

/**
 * The storage under a `BackedStore`. The caller has checked every argument, and changes neither them nor any
 * result. The backend matches labels and keys exactly, whatever text they hold, and treats an expired item as
 * absent everywhere. It fails with a `StoreError` that has a `STORAGE_` code.
 */
export interface StoreBackend {
  /** The item at each address, in order. */
  read(addresses: readonly ItemAddress[]): Promise<(StoredItem | undefined)[]>;

  /**
   * Applies each write atomically. No two have the same address. An item that is replaced keeps its
   * `createdAt` and its place in scans. New items are created in the order given.
   */
  write(writes: readonly ItemWrite[]): Promise<void>;

  /**
   * Yields pages of items in the order of their creation, each item once, at a cost that does not depend on
   * what lies outside the prefix. The caller may stop after any page.
   */
  scan(request: ScanRequest): AsyncIterable<readonly StoredItem[]>;

  /**
   * For a database that ranks vectors itself: as `scan`, but by falling score, with ties and then the items
   * that have no vector in the order of their creation. If it is absent or gives `undefined`, the caller
   * ranks a `scan`.
   */
  scanNearest?(
    request: ScanRequest,
    query: Float32Array,
  ): RankedPages | undefined | Promise<RankedPages | undefined>;

  /**
   * The namespaces that start with the prefix and hold an item, each once: all of them in any order, or pages
   * of them sorted label by label, by UTF-16 code unit, which the caller reads only as far as it needs.
   */
  namespaces(prefix: Namespace, hints?: NamespaceHints): Promise<Namespace[]> | AsyncIterable<Namespace[]>;

  /** Starts each item's lifetime again, and changes nothing else. Skips those that are gone or have none. */
  refresh(addresses: readonly ItemAddress[]): Promise<void>;

  /** Frees every expired item, and says how many there were. A backend also frees some as it writes. */
  sweep(): Promise<number>;
}
