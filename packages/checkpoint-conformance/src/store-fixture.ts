import type { BackedStore, BaseStore, Namespace, SearchOptions, StoreOptions } from "@perdure/checkpoint";

/** Empty storage for one test of a store. */
export interface StoreFixture {
  readonly store: BackedStore;
  /** A second store on the same storage, as another process would have. `store` again if there can be none. */
  readonly peer: BackedStore;
  /** Moves the storage's clock on. Without it, the tests wait in real time. */
  readonly elapse?: (ms: number) => void | Promise<void>;
  /** Called after the test, whether it passed or not, once both stores are stopped. */
  readonly close?: () => void | Promise<void>;
}

/** Declares one test, which gets storage of its own and started stores that were made with `options`. */
export type DeclareStoreCase = (
  name: string,
  run: (fixture: Required<Omit<StoreFixture, "close">>) => Promise<void>,
  options?: StoreOptions,
) => void;

/** The keys of all that a search finds, in order. */
export async function findKeys(
  store: BaseStore,
  prefix: Namespace,
  options?: SearchOptions,
): Promise<string[]> {
  return (await store.search(prefix, { limit: Infinity, ...options })).map(({ key }) => key);
}

/** Puts each value under its key, in order, in the namespace `["n"]`. */
export async function putAll(store: BaseStore, values: Record<string, object>): Promise<void> {
  await store.batch(Object.entries(values).map(([key, value]) => ({ namespace: ["n"], key, value })));
}
