import { checkOptionNames, readFlag, readTtl } from "./argument-checks.ts";
import { BaseStore } from "./base-store.ts";
import { Embedder } from "./embedder.ts";
import { listNamespaces } from "./list-namespaces.ts";
import type { ItemAddress, Operation, OperationResults, SearchItem } from "./operations.ts";
import { type Plan, type PutPlan, planOperation, type StoreDefaults } from "./plan-operation.ts";
import { searchItems } from "./search-items.ts";
import type { RankedItem, StoreBackend } from "./store-backend.ts";
import { refusal } from "./store-error.ts";
import type { StoreOptions } from "./store-options.ts";

/**
 * A store over a `StoreBackend`. Checks, copies, filters, paging, embedding and ranking are done here, so
 * that they mean the same on every database.
 */
export class BackedStore extends BaseStore {
  readonly #backend: StoreBackend;
  readonly #embedder: Embedder | undefined;
  readonly #defaults: StoreDefaults;

  constructor(backend: StoreBackend, options: StoreOptions = {}) {
    super();
    checkOptionNames("a store", options, ["index", "ttl"]);
    const { index, ttl = {} } = options;
    checkOptionNames("ttl", ttl, ["defaultTtl", "refreshOnRead"]);
    this.#backend = backend;
    this.#embedder = index === undefined ? undefined : new Embedder(index);
    this.#defaults = {
      ttlMs: readTtl("defaultTtl", ttl.defaultTtl, null),
      refresh: readFlag("refreshOnRead", ttl.refreshOnRead, false),
      fields: this.#embedder?.fields,
    };
  }

  override async batch<const Operations extends readonly Operation[]>(
    operations: Operations,
  ): Promise<OperationResults<Operations>> {
    if (!Array.isArray(operations)) throw refusal("INVALID_OPTION", "A batch", "an array", operations);
    const plans = Array.from(operations, (operation) => planOperation(operation, this.#defaults));
    const puts = lastPuts(plans);
    const texts = puts.flatMap((put) => put.texts);
    const embedded = texts.length > 0 ? await this.#embedder?.documents(texts) : undefined;
    // With nothing to embed or read, a write reaches the backend before any call that is made after it.
    const results = plans.every(({ kind }) => kind === "put")
      ? plans.map(() => null)
      : await this.#read(plans);
    const writes = puts.map(({ address, json, ttlMs, texts }) => {
      return { ...address, json, ttlMs, vectors: texts.flatMap((text) => embedded?.get(text) ?? []) };
    });
    if (writes.length > 0) await this.#backend.write(writes);
    return results as OperationResults<Operations>;
  }

  /** Frees the space of expired items now, and says how many there were. They are unseen either way. */
  sweepExpiredItems(): Promise<number> {
    return this.#backend.sweep();
  }

  async #read(plans: readonly Plan[]): Promise<unknown[]> {
    const backend = this.#backend;
    const gets = plans.filter((plan) => plan.kind === "get");
    const stored = gets.length > 0 ? await backend.read(gets.map(({ address }) => address)) : [];
    const toRefresh: ItemAddress[] = [];
    const handOut = (item: RankedItem, refresh: boolean): SearchItem => {
      if (refresh) toRefresh.push(item);
      return copyOut(item);
    };
    let nextGet = 0;
    const results = await Promise.all(
      plans.map(async (plan) => {
        if (plan.kind === "put") return null;
        if (plan.kind === "list") return listNamespaces(backend, plan);
        if (plan.kind === "get") {
          const item = stored[nextGet++];
          return item === undefined ? null : handOut(item, plan.refresh);
        }
        const query = plan.query === "" ? undefined : await this.#embedder?.query(plan.query);
        return (await searchItems(backend, plan, query)).map((item) => handOut(item, plan.refresh));
      }),
    );
    if (toRefresh.length > 0) await backend.refresh(toRefresh);
    return results;
  }
}

/** The last write to each address, in the order in which the addresses first appear. */
function lastPuts(plans: readonly Plan[]): PutPlan[] {
  const puts = plans.filter((plan) => plan.kind === "put");
  return [...new Map(puts.map((put) => [JSON.stringify(put.address), put])).values()];
}

function copyOut({ namespace, key, json, createdAt, updatedAt, score }: RankedItem): SearchItem {
  return {
    namespace: [...namespace],
    key,
    value: JSON.parse(json),
    createdAt: new Date(createdAt),
    updatedAt: new Date(updatedAt),
    ...(score === undefined ? {} : { score }),
  };
}
