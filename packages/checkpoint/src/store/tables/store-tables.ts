/** A page of items ends with the one that takes its sizes to this many bytes. */
export const PAGE_SIZE_BYTES: number = 8 * 1024 * 1024;

/** The most lists that a `RowFilter` has. */
export const MAX_FRAGMENT_LISTS = 8;

/** An item as its row holds it. Times are epoch milliseconds by the database's clock. */
export interface ItemRow {
  /** Rises in the order of creation, and is never used again. */
  readonly id: number;
  /** The row's `longAddress` if it has one, and else its `address`. */
  readonly address: string;
  readonly json: string;
  /** May be left out, unless they were asked for. */
  readonly vectors?: readonly Float32Array[];
  readonly createdAt: number;
  readonly updatedAt: number;
}

/** Replaces the row at an address, or with a `json` of `null` removes it. */
export interface RowWrite {
  /** Unique, printable ASCII, and short enough for an index. Compare it by bytes. */
  readonly address: string;
  /** What the address stands for, if it had to be shortened. */
  readonly longAddress: string | null;
  /** The scopes under which scans find the item. They follow from the address, and are as short. */
  readonly scopes: readonly string[];
  readonly json: string | null;
  /** All of one length. */
  readonly vectors: readonly Float32Array[];
  readonly ttlMs: number | null;
}

/** Names the rows of one scope whose JSON holds at least one text of each list in `fragments`. */
export interface RowFilter {
  readonly scope: string;
  readonly fragments: readonly (readonly string[])[];
}

/** Asks for rows in the order of their ids. */
export interface RowScan extends RowFilter {
  readonly afterId: number;
  readonly count: number;
  readonly withVectors: boolean;
}

/** Up to `count` rows. It may have fewer, even none, and still be followed by more. */
export interface RowPage {
  readonly rows: readonly ItemRow[];
  /** The `afterId` of the next page, unless this is known to be the last. */
  readonly resumeAfter: number | undefined;
}

/** Asks for one row of each namespace, by looking up the first address from `from` on, then from `pastNamespace`. */
export interface NamespaceScan {
  readonly from: string;
  readonly before: string;
  readonly depth: number;
  readonly count: number;
}

/** A row that stands for its namespace. */
export type NamespaceRow = readonly [address: string, longAddress: string | null];

/** A row's id with about its score: `null` if it has no vector, and above 1 if they are not of the query's length. */
export type Estimate = readonly [id: number, score: number | null];

/** How a database helps to rank by meaning. */
export interface VectorRanking {
  /**
   * The first `count` rows by falling cosine similarity, which may be summed in 32-bit floats, then by id. Rows
   * with no vector come last. Gives `undefined` if the database cannot do that.
   */
  estimate(filter: RowFilter, query: Float32Array, count: number): Promise<Estimate[] | undefined>;
  /** The rows that have these ids, with their vectors, in any order. */
  load(ids: readonly number[]): Promise<ItemRow[]>;
}

/**
 * What a `TableStore` needs of a database: rows of items by address and by id, and an ordered set of
 * (scope, item id). An expired row is absent from every result. Each call sets the tables up if need be, and
 * fails with a `STORAGE_` code.
 */
export interface StoreTables {
  /** SHA-256, in hex. */
  digest(text: string): string;
  /** Calls `flush` once the callers that are ready have had their turn, as `setImmediate` does. */
  schedule(flush: () => void): void;
  setup(): Promise<void>;
  /** Called once, when no other call is under way. */
  close(): void | Promise<void>;
  /** The rows at these addresses, in any order. */
  read(addresses: readonly string[]): Promise<ItemRow[]>;
  /**
   * Applies each write atomically, as if in order, then frees up to `sweepCount` expired rows. An address
   * may come more than once. A row that is replaced keeps its id and `createdAt`, unless it had expired.
   */
  write(writes: readonly RowWrite[], sweepCount: number): Promise<void>;
  scan(scan: RowScan): Promise<RowPage>;
  namespaces(scan: NamespaceScan): Promise<NamespaceRow[]>;
  /** Starts the lifetime of each row that has one again. */
  refresh(addresses: readonly string[]): Promise<void>;
  /** Frees up to `count` expired rows, and says how many. */
  sweep(count: number): Promise<number>;
  readonly ranking?: VectorRanking;
}
