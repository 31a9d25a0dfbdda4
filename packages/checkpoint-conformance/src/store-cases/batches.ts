import { expect } from "vitest";
import { outcomeOf, range } from "../observe.ts";
import { type DeclareStoreCase, findKeys, putAll } from "../store-fixture.ts";

const namespace = ["n"];

export function batchCases(test: DeclareStoreCase): void {
  test("gives results in order, and reads do not see the batch's writes", async ({ store }) => {
    await putAll(store, { a: { n: 1 }, b: { n: 2 } });
    const results = await store.batch([
      { namespace, key: "a", value: null },
      { namespace: ["other"], key: "c", value: {} },
      { namespace, key: "b" },
      { namespacePrefix: [], filter: { n: 1 } },
      { namespace: ["other"], key: "c" },
      { limit: 10, offset: 0 },
      { namespace, key: "a" },
    ]);
    expect(results).toMatchObject([null, null, { key: "b" }, [{ key: "a" }], null, [["n"]], { key: "a" }]);
    expect(await findKeys(store, [])).toEqual(["b", "c"]);
    expect(await store.batch([])).toEqual([]);
  });

  test("the last write to an item counts", async ({ store }) => {
    await store.batch([
      { namespace, key: "a", value: { n: 1 } },
      { namespace, key: "b", value: { n: 1 } },
      { namespace, key: "b", value: null },
      { key: "a", namespace, value: { n: 2 } },
    ]);
    expect(await store.search([])).toMatchObject([{ key: "a", value: { n: 2 } }]);
  });

  test("one bad operation stops them all", async ({ store }) => {
    const batch = store.batch([
      { namespace, key: "good", value: {} },
      { namespace, key: "bad", value: { n: NaN } },
    ]);
    expect(await outcomeOf(batch)).toBe("UNSTORABLE_VALUE");
    expect(await store.search([])).toEqual([]);
  });

  test("writes, reads and deletes ten thousand items at once", async ({ store, peer }) => {
    const addresses = range(1, 10_000).map((n) => ({ namespace, key: `${n}` }));
    await store.batch(addresses.map((address) => ({ ...address, value: {} })));
    const items = await peer.batch(addresses);
    expect(items.findIndex((item, index) => item?.key !== `${index + 1}`)).toBe(-1);
    await store.batch(addresses.slice(1).map((address) => ({ ...address, value: null })));
    expect(await findKeys(peer, [], { limit: 2 })).toEqual(["1"]);
  });
}
