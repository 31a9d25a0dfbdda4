import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { InMemoryCache } from "./in-memory-cache.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const at = (key: string, ...namespace: string[]) => ({ namespace, key });
const valuesOf = (cache: InMemoryCache, ...keys: string[]) =>
  Promise.all(keys.map((key) => cache.get(at(key))));

it("keeps any text exactly, under keys that only look alike", async () => {
  const cache = new InMemoryCache();
  const keys = [at("k"), at("k", ""), at("k", "a", "b"), at("k", "a,b"), at("b", "a"), at("", "a", "b")];
  for (const [index, key] of keys.entries()) await cache.set(key, "\0\ud800".repeat(index));
  for (const [index, key] of keys.entries()) expect(await cache.get(key)).toBe("\0\ud800".repeat(index));
  expect(await cache.get(at("__proto__"))).toBeUndefined();
});

it("copies the namespace", async () => {
  const cache = new InMemoryCache();
  const key = at("k", "a");
  await cache.set(key, "v");
  key.namespace[0] = "b";
  await cache.clear([["a"]]);
  expect(await cache.get(at("k", "a"))).toBeUndefined();
});

it("clears by whole labels, nothing for an empty list, and everything with no argument", async () => {
  const cache = new InMemoryCache();
  const keys = [at("k", "a"), at("k", "a", "b"), at("k", "ab"), at("k", "c"), at("k", "c", "d"), at("k")];
  for (const key of keys) await cache.set(key, "v");
  await cache.clear([]);
  expect(cache.size).toBe(6);
  await cache.clear([["a"], ["a", "b"], ["c", "d"], ["missing"]]);
  const values = await Promise.all(keys.map((key) => cache.get(key)));
  expect(values).toEqual([undefined, undefined, "v", "v", undefined, "v"]);
  await cache.clear();
  expect(cache.size).toBe(0);
});

it("expires an entry on time, however often it is read, and sets no timer", async () => {
  const cache = new InMemoryCache();
  await cache.set(at("brief"), "v", 1.5);
  await cache.set(at("instant"), "v", 0);
  await cache.set(at("replaced"), "old", 1);
  await cache.set(at("replaced"), "new");
  expect(vi.getTimerCount()).toBe(0);
  vi.advanceTimersByTime(1499);
  expect(await valuesOf(cache, "brief", "instant")).toEqual(["v", undefined]);
  vi.advanceTimersByTime(1);
  expect(await valuesOf(cache, "brief", "replaced")).toEqual([undefined, "new"]);
});

it("frees expired entries that nobody asks for again", async () => {
  const cache = new InMemoryCache();
  for (let index = 0; index < 100; index++) await cache.set(at(`${index}`), "v", 100 - index);
  vi.advanceTimersByTime(70_000);
  await cache.get(at("other"));
  expect(cache.size).toBe(30);
});

it("drops the least recently read or written entry", async () => {
  const cache = new InMemoryCache({ maxEntries: 3 });
  for (const key of "abc") await cache.set(at(key), key);
  await cache.get(at("a"));
  await cache.set(at("b"), "B");
  await cache.set(at("d"), "d");
  expect(await valuesOf(cache, "a", "b", "c", "d")).toEqual(["a", "B", undefined, "d"]);
});

it("drops an expired entry before a live one", async () => {
  const cache = new InMemoryCache({ maxEntries: 2 });
  await cache.set(at("old"), "v");
  await cache.set(at("brief"), "v", 1);
  vi.advanceTimersByTime(1000);
  await cache.set(at("new"), "v");
  expect(await valuesOf(cache, "old", "new")).toEqual(["v", "v"]);
});

it("bounds the characters held, and keeps no entry that alone is too large", async () => {
  const cache = new InMemoryCache({ maxCharacters: 12 });
  for (const key of "abcc") await cache.set(at(key), "123");
  expect(cache.size).toBe(3);
  await cache.set(at("d"), "1234");
  expect(await valuesOf(cache, "a", "b", "c", "d")).toEqual([undefined, undefined, "123", "1234"]);
  await cache.set(at("c"), "x".repeat(12));
  expect(await valuesOf(cache, "c", "d")).toEqual([undefined, "1234"]);
});

it("is bounded by default", async () => {
  const cache = new InMemoryCache();
  for (let index = 0; index <= 10_000; index++) await cache.set(at(`${index}`), "v");
  expect(cache.size).toBe(10_000);
});

it("refuses bad options and arguments, and keeps what it had", async () => {
  expect(() => new InMemoryCache({ max: 1 } as never)).toThrow(/"max" is not an option.*maxEntries/);
  expect(() => new InMemoryCache({ maxEntries: 0 })).toThrow(/"maxEntries" must be/);
  const cache = new InMemoryCache();
  await cache.set(at("k"), "v");
  await expect(cache.set(at("k"), "w", NaN)).rejects.toMatchObject({ code: "INVALID_OPTION" });
  await expect(cache.set(at("k"), "w", -1)).rejects.toMatchObject({ code: "INVALID_OPTION" });
  await expect(cache.set(at("k"), 1 as never)).rejects.toMatchObject({ code: "UNSTORABLE_VALUE" });
  await expect(cache.get("k" as never)).rejects.toMatchObject({ code: "INVALID_KEY" });
  await expect(cache.clear(["a"] as never)).rejects.toMatchObject({ code: "INVALID_NAMESPACE" });
  expect(await cache.get(at("k"))).toBe("v");
});
