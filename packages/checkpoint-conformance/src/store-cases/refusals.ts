import {
  type BaseStore,
  MAX_ID_LENGTH,
  MAX_ITEM_DEPTH,
  MAX_ITEM_LENGTH,
  MAX_NAMESPACE_DEPTH,
  type StoreErrorCode,
} from "@perdure/checkpoint";
import { expect } from "vitest";
import { range } from "../observe.ts";
import type { DeclareStoreCase } from "../store-fixture.ts";

type Call = (store: BaseStore) => Promise<unknown>;

const tooLong = "x".repeat(MAX_ID_LENGTH + 1);
const put =
  (value: unknown): Call =>
  (store) =>
    store.put(["n"], "k", value as never);
const search =
  (options: unknown): Call =>
  (store) =>
    store.search([], options as never);
const cycle: unknown[] = [];
cycle.push({ back: cycle });

/** Each call, under some words that its error must have. */
const REFUSALS: Partial<Record<StoreErrorCode, Record<string, Call>>> = {
  UNSTORABLE_VALUE: {
    "value.a[1].when is an instance of Date": put({ a: [0, { when: new Date() }] }),
    'value["a b"] is undefined': put({ "a b": undefined }),
    "value.holes[0] is undefined": put({ holes: Array(1) }),
    "value.n is Infinity": put({ n: Infinity }),
    "value.n is a bigint": put({ n: 1n }),
    "value.toJSON is a function": put({ toJSON: () => ({}) }),
    "value.list is an instance of List": put({ list: new (class List extends Array {})() }),
    'value.match has the key "index"': put({ match: "a".match(/a/) }),
    "value has the key Symbol(s)": put({ [Symbol("s")]: 1 }),
    "value.cycle[0].back contains itself": put({ cycle }),
    "value must be a plain object": put([1]),
    "but it is undefined": put(undefined),
  },
  VALUE_TOO_DEEP: { "is nested": put(range(1, MAX_ITEM_DEPTH).reduce<unknown>((a) => ({ a }), {})) },
  VALUE_TOO_LARGE: {
    "value.text takes it past": (store) => put({ text: "x".repeat(MAX_ITEM_LENGTH) })(store),
  },
  INVALID_NAMESPACE: {
    "an array of 0 items": (store) => store.put([], "k", {}),
    'but it is "n"': (store) => store.search("n" as never),
    "namespace[1]": (store) => store.search(["n", undefined as never]),
    'but it is ""': (store) => store.delete([""], "k"),
    "a string of 513": (store) => store.listNamespaces({ suffix: [tooLong] }),
    "an array of 33 items": (store) => store.get(range(0, MAX_NAMESPACE_DEPTH).map(String), "k"),
  },
  INVALID_KEY: {
    "but it is 1": (store) => store.get(["n"], 1 as never),
    "a string of 513": (store) => store.put(["n"], tooLong, {}),
  },
  INVALID_FILTER: {
    'unknown operator "$regex"': search({ filter: { a: { $regex: "x" } } }),
    'unknown operator "lt"': search({ filter: { a: { $gt: 1, lt: 2 } } }),
    'filter["$or"] names an operator': search({ filter: { $or: [] } }),
    "nested operator": search({ filter: { a: { b: { $gt: 1 } } } }),
    "an array for $in": search({ filter: { a: { $in: "x" } } }),
    "a number or a string for $gt": search({ filter: { a: { $gt: null } } }),
    "filter.userId is undefined": search({ filter: { userId: undefined } }),
    "must be an object": search({ filter: "a" }),
  },
  INVALID_OPTION: {
    '"filters" is not an option of search(). Use one of: filter': search({ filters: {} }),
    '"max_depth" is not an option': (store) => store.listNamespaces({ max_depth: 1 } as never),
    '"value" is not an option of get()': (store) => store.get(["n"], "k", { value: null } as never),
    '"ttlSeconds" is not an option': (store) => store.put(["n"], "k", {}, false, { ttlSeconds: 1 } as never),
    '"vaule" is not an option': (store) => store.batch([{ namespace: ["n"], key: "k", vaule: {} }]),
    "{ ttl } is the argument after it": (store) => store.put(["n"], "k", {}, { ttl: 1 } as never),
    '"ttl" must be': (store) => store.put(["n"], "k", {}, false, { ttl: 0 }),
    '"limit" must be': search({ limit: -1 }),
    '"offset" must be': search({ offset: 0.5 }),
    '"query" must be': search({ query: ["a"] }),
    '"refreshTtl" must be': search({ refreshTtl: "yes" }),
    '"maxDepth" must be': (store) => store.listNamespaces({ maxDepth: 0 }),
    '"matchType" must be': (store) =>
      store.batch([{ matchConditions: [{ matchType: "x" as never, path: [] }] }]),
    "operation must be an object": (store) => store.batch([null as never]),
  },
  MISSING_INDEX: {
    "search with a query": search({ query: "a" }),
    'embed "text"': (store) => store.put(["n"], "k", {}, ["text"]),
  },
};

export function refusalCases(test: DeclareStoreCase): void {
  for (const [code, calls] of Object.entries(REFUSALS)) {
    for (const [words, call] of Object.entries(calls)) {
      test(`${code}: ${words}`, async ({ store }) => {
        await store.put(["n"], "k", { kept: true });
        const before = await store.search([]);
        await expect(call(store)).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
        expect(await store.search([])).toEqual(before);
      });
    }
  }
}
