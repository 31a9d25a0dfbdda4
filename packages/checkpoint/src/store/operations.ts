/** The labels that say where items are kept, such as `["users", userId]`. Each is any non-empty text. */
export type Namespace = readonly string[];

/** A stored value, with its address and times. It is the caller's own copy. */
export interface Item<Value = Record<string, unknown>> {
  namespace: string[];
  key: string;
  value: Value;
  createdAt: Date;
  updatedAt: Date;
}

/** An item that a search found. */
export interface SearchItem<Value = Record<string, unknown>> extends Item<Value> {
  /** The best cosine similarity of its texts to the query. Absent with no query, or if it has no vector. */
  score?: number;
}

/**
 * What an item's top-level fields must hold. Each entry is a value to equal, or an object of `$eq`, `$ne`,
 * `$gt`, `$gte`, `$lt`, `$lte`, `$in` and `$nin`. All must hold, and no type is converted.
 */
export type Filter = Readonly<Record<string, unknown>>;

/** Options of `get`. */
export interface GetOptions {
  /** Whether to restart the lifetime of what is returned. The default is the store's `ttl.refreshOnRead`. */
  readonly refreshTtl?: boolean;
}

/** Options of `put`. */
export interface PutOptions {
  /** Minutes until the item expires, or `null` for never. The default is the store's `ttl.defaultTtl`. */
  readonly ttl?: number | null;
}

/** Which part of the results to return. */
export interface PageOptions {
  /** The most results, or `Infinity`. The default is 10 items, or 100 namespaces. */
  readonly limit?: number;
  /** How many results to skip. */
  readonly offset?: number;
}

/** Options of `search`. */
export interface SearchOptions extends GetOptions, PageOptions {
  readonly filter?: Filter;
  /** Orders the results by closeness in meaning to this text, unless it is empty. Needs the store's `index`. */
  readonly query?: string;
}

/** Options of `listNamespaces`. In `prefix` and `suffix`, the label `"*"` stands for any one label. */
export interface ListNamespacesOptions extends PageOptions {
  readonly prefix?: Namespace;
  readonly suffix?: Namespace;
  /** Cuts each match to this many labels, and lists equal ones once. */
  readonly maxDepth?: number;
}

/** Names one item. */
export interface ItemAddress {
  readonly namespace: Namespace;
  readonly key: string;
}

/** A `get` in a batch. */
export interface GetOperation extends ItemAddress, GetOptions {}

/** A `put` in a batch, or a `delete` if `value` is `null`. */
export interface PutOperation extends ItemAddress, PutOptions {
  readonly value: object | null;
  /** The paths to embed in place of the store's `index.fields`, or `false` for none. */
  readonly index?: false | readonly string[];
}

/** A `search` in a batch. */
export interface SearchOperation extends SearchOptions {
  readonly namespacePrefix: Namespace;
}

/** Labels that a namespace must start or end with. `"*"` stands for any one label. */
export interface MatchCondition {
  readonly matchType: "prefix" | "suffix";
  readonly path: Namespace;
}

/** A `listNamespaces` in a batch. */
export interface ListNamespacesOperation extends PageOptions {
  readonly matchConditions?: readonly MatchCondition[];
  readonly maxDepth?: number;
}

/** Anything that a batch can hold. */
export type Operation = GetOperation | PutOperation | SearchOperation | ListNamespacesOperation;

/** What one operation gives. */
export type OperationResult<Given> = Given extends PutOperation
  ? null
  : Given extends SearchOperation
    ? SearchItem[]
    : Given extends GetOperation
      ? Item | null
      : string[][];

/** What a batch gives: a result in the place of each operation. */
export type OperationResults<Operations extends readonly Operation[]> = {
  -readonly [At in keyof Operations]: OperationResult<Operations[At]>;
};
