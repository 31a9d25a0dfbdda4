import { checkOptionNames } from "./argument-checks.ts";
import type {
  GetOptions,
  Item,
  ListNamespacesOptions,
  MatchCondition,
  Namespace,
  Operation,
  OperationResults,
  PutOptions,
  SearchItem,
  SearchOptions,
} from "./operations.ts";

export const SEARCH_LIMIT = 10;
export const LIST_LIMIT = 100;
export const SEARCH_OPTIONS: readonly string[] = ["filter", "query", "limit", "offset", "refreshTtl"];

/**
 * Memory that spans threads: JSON objects under a namespace and a key. Every method goes through `batch`, so
 * a wrapper needs only that. To add a database, extend `BackedStore`, which has all the rules.
 */
export abstract class BaseStore {
  /**
   * Runs several operations, and gives their results in the same order. Reads do not see the batch's own
   * writes, and of two writes to one item the last counts. If one operation is refused, none is run.
   */
  abstract batch<const Operations extends readonly Operation[]>(
    operations: Operations,
  ): Promise<OperationResults<Operations>>;

  /** The item, or `null`. `Value` is the caller's word for what was stored, and is not checked. */
  async get<Value = Record<string, unknown>>(
    namespace: Namespace,
    key: string,
    options: GetOptions = {},
  ): Promise<Item<Value> | null> {
    checkOptionNames("get()", options, ["refreshTtl"]);
    const [item] = await this.batch([{ namespace, key, ...options }]);
    return item as Item<Value> | null;
  }

  /**
   * Stores a copy of a JSON object, replacing the item's value, vectors and lifetime. `index` names the paths
   * to embed in place of the store's own, or is `false` for none.
   */
  async put(
    namespace: Namespace,
    key: string,
    value: object,
    index?: false | readonly string[],
    options: PutOptions = {},
  ): Promise<void> {
    checkOptionNames("put()", options, ["ttl"]);
    await this.batch([{ namespace, key, value, index, ...options }]);
  }

  /** Removes the item, if there is one. */
  async delete(namespace: Namespace, key: string): Promise<void> {
    await this.batch([{ namespace, key, value: null }]);
  }

  /** The items in a namespace and in all below it: oldest first, or closest first with a `query`. */
  async search<Value = Record<string, unknown>>(
    namespacePrefix: Namespace,
    options: SearchOptions = {},
  ): Promise<SearchItem<Value>[]> {
    checkOptionNames("search()", options, SEARCH_OPTIONS);
    const { limit = SEARCH_LIMIT, offset = 0 } = options;
    const [items] = await this.batch([{ namespacePrefix, ...options, limit, offset }]);
    return items as SearchItem<Value>[];
  }

  /** The namespaces that hold an item, sorted label by label. */
  async listNamespaces(options: ListNamespacesOptions = {}): Promise<string[][]> {
    checkOptionNames("listNamespaces()", options, ["prefix", "suffix", "maxDepth", "limit", "offset"]);
    const { prefix, suffix, maxDepth, limit = LIST_LIMIT, offset = 0 } = options;
    const matchConditions: MatchCondition[] = [];
    if (prefix !== undefined) matchConditions.push({ matchType: "prefix", path: prefix });
    if (suffix !== undefined) matchConditions.push({ matchType: "suffix", path: suffix });
    const [namespaces] = await this.batch([{ matchConditions, maxDepth, limit, offset }]);
    return namespaces;
  }

  /** Prepares the storage, if it needs that. Calling it again does no harm. */
  start(): void | Promise<void> {}

  /** Lets go of what the store opened, and keeps its items. Calling it again does no harm. */
  stop(): void | Promise<void> {}
}
