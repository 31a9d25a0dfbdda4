import { BackedStore, type RankedItem, type ScanRequest } from "@perdure/checkpoint";
import { describeStore } from "@perdure/checkpoint-conformance";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { InMemoryStore } from "./in-memory-store.ts";
import { MemoryBackend } from "./memory-backend.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const elapse = (ms: number) => void vi.advanceTimersByTime(ms);

describeStore("InMemoryStore", (options) => {
  const store = new InMemoryStore(options);
  return { store, peer: store, elapse };
});

it("frees expired items that nobody asks for again, with no timer", async () => {
  const store = new InMemoryStore({ ttl: { defaultTtl: 1 } });
  await store.put(["a"], "first", {});
  elapse(30_000);
  await store.put(["a"], "second", {});
  expect(vi.getTimerCount()).toBe(0);
  elapse(30_000);
  await store.get(["other"], "key");
  elapse(30_000);
  expect(await store.sweepExpiredItems()).toBe(1);
});

it("scans only the prefix, and only as far as the page needs", async () => {
  let scanned = 0;
  class CountingBackend extends MemoryBackend {
    override async *scan(request: ScanRequest) {
      for await (const page of super.scan(request)) {
        scanned += page.length;
        yield page;
      }
    }
  }
  const store = new BackedStore(new CountingBackend());
  for (let index = 0; index < 2000; index++) await store.put(["users", `${index % 500}`], `${index}`, {});
  await store.search(["users", "7"], { filter: { absent: true } });
  expect(scanned).toBe(4);
  await store.search(["users"]);
  expect(scanned).toBe(14);
});

it("does not scan an item twice that is made again between two pages", async () => {
  const backend = new MemoryBackend();
  const store = new BackedStore(backend);
  for (const key of "abc") await store.put(["n"], key, {});
  const seen: string[] = [];
  for await (const page of backend.scan({ prefix: [], conditions: [], withVectors: false, wanted: 1 })) {
    seen.push(...page.map(({ key }) => key));
    await store.delete(["n"], "a");
    await store.put(["n"], "a", {});
  }
  expect(seen).toEqual(["a", "b", "c"]);
});

it("filters and pages the ranking of a backend that has its own", async () => {
  class RankingBackend extends MemoryBackend {
    async *scanNearest(request: ScanRequest, [score]: Float32Array): AsyncIterable<RankedItem[]> {
      for await (const page of this.scan({ ...request, wanted: Infinity })) {
        yield page.toReversed().map((item) => ({ ...item, score }));
      }
    }
  }
  const embeddings = (texts: string[]) => texts.map(() => [0.5]);
  const store = new BackedStore(new RankingBackend(), { index: { dims: 1, embeddings } });
  for (const key of "abcde") await store.put(["n"], key, { key });
  const found = await store.search([], { query: "q", filter: { key: { $ne: "d" } }, offset: 1, limit: 2 });
  expect(found).toMatchObject([
    { key: "c", score: 0.5 },
    { key: "b", score: 0.5 },
  ]);
});

it("names an item whose vectors came from a model of another size", async () => {
  const backend = new MemoryBackend();
  const storeOf = (dims: number) =>
    new BackedStore(backend, {
      index: { dims, embeddings: (texts) => texts.map(() => Array(dims).fill(1)) },
    });
  await storeOf(2).put(["n"], "old", {});
  await expect(storeOf(3).search([], { query: "q" })).rejects.toThrow(/"old" in \["n"\] was embedded with 2/);
});

it.each([
  [{ indexes: {} }, '"indexes" is not an option of a store'],
  [{ ttl: 5 }, "options of ttl must be an object"],
  [{ ttl: { default_ttl: 5 } }, "Use one of: defaultTtl"],
  [{ ttl: { defaultTtl: -1 } }, '"defaultTtl" must be'],
  [{ index: { dims: 2, embed: () => [] } }, "Use one of: dims, embeddings"],
  [{ index: { embeddings: () => [] } }, '"dims" must be'],
  [{ index: { dims: 2, embeddings: { embedQuery: () => [] } } }, '"embeddings" must be'],
  [{ index: { dims: 2, embeddings: () => [], fields: "text" } }, '"fields" must be'],
])("refuses the options %j", (options, words) => {
  expect(() => new InMemoryStore(options as never)).toThrow(words);
});
