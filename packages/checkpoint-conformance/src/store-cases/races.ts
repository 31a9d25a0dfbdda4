import { expect } from "vitest";
import { range } from "../observe.ts";
import { type DeclareStoreCase, findKeys } from "../store-fixture.ts";

const namespace = ["n"];

export function raceCases(test: DeclareStoreCase): void {
  test("racing puts to one key leave one whole item", async ({ store, peer }) => {
    await Promise.all(range(1, 40).map((n) => (n % 2 ? store : peer).put(namespace, "k", { a: n, b: n })));
    const items = await store.search([]);
    expect(items.map(({ value }) => value)).toEqual([{ a: expect.any(Number), b: items[0]?.value.a }]);
  });

  test("racing puts to different keys all hold", async ({ store, peer }) => {
    const keys = range(10, 69).map(String);
    await Promise.all(keys.map((key, n) => (n % 2 ? store : peer).put(["n", `${n % 3}`], key, {})));
    expect((await findKeys(store, namespace)).sort()).toEqual(keys);
  });

  test("after puts and deletes have raced, get, search and listNamespaces agree", async ({ store, peer }) => {
    const labels = range(10, 39).map(String);
    await Promise.all(
      labels.map(async (label, n) => {
        const [one, other] = n % 2 ? [store, peer] : [peer, store];
        await one.put([label], "old", {});
        await Promise.all([
          one.delete([label], "old"),
          other.put([label], "k", {}),
          one.delete([label], "k"),
        ]);
        // Whichever came last, the other calls must tell the same story.
        const item = await peer.get([label], "k");
        expect(await peer.search([label])).toEqual(item ? [item] : []);
        expect(await peer.listNamespaces({ prefix: [label] })).toEqual(item ? [[label]] : []);
      }),
    );
  });

  test("batches that touch the same items in opposite orders all finish", async ({ store, peer }) => {
    const keys = range(100, 299).map(String);
    const puts = (value: object | null) => keys.map((key) => ({ namespace, key, value, ttl: 60 }));
    const refreshes = keys.map((key) => ({ namespace, key, refreshTtl: true }));
    for (const turn of range(1, 4)) {
      await Promise.all([
        store.batch(puts({ turn })),
        peer.batch(puts(null).reverse()),
        peer.batch(refreshes),
      ]);
      await Promise.all([store.batch(puts({ turn })), peer.batch(puts({ turn }).reverse())]);
      await Promise.all([store.batch(refreshes), peer.batch(refreshes.toReversed())]);
      expect((await findKeys(peer, [], { filter: { turn } })).sort()).toEqual(keys);
    }
  });

  test("a read that renews an item does not undo a put or a delete that races it", async ({
    store,
    peer,
  }) => {
    const keys = range(10, 39).map(String);
    await store.batch(keys.map((key) => ({ namespace, key, value: { old: true }, ttl: 60 })));
    await Promise.all(
      keys.flatMap((key, n) => [
        peer.get(namespace, key, { refreshTtl: true }),
        n % 2 ? store.delete(namespace, key) : store.put(namespace, key, {}),
      ]),
    );
    const items = await peer.search([], { limit: Infinity });
    expect(items.map(({ key, value }) => [key, value])).toEqual(
      keys.filter((_, n) => n % 2 === 0).map((key) => [key, {}]),
    );
  });

  test("a search that races writes gives each item once, and misses none that stayed", async ({
    store,
    peer,
  }) => {
    const keys = range(1000, 2199).map(String);
    const write = (some: string[], value: object | null) =>
      store.batch(some.map((key) => ({ namespace, key, value })));
    await write(keys, {});
    const [found] = await Promise.all([
      findKeys(peer, []),
      write(keys.slice(0, 50), null),
      write(keys.slice(50, 100), { changed: true }),
    ]);
    expect(found.filter((key) => key >= "1050")).toEqual(keys.slice(50));
    expect(new Set(found).size).toBe(found.length);
  });
}
