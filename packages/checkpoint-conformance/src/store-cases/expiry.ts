import { expect } from "vitest";
import { range } from "../observe.ts";
import { type DeclareStoreCase, findKeys, putAll } from "../store-fixture.ts";

/** An item outlives one step and not two, with time to spare for a slow database. */
const STEP_MS = 1200;
const ttl = 2000 / 60_000;

export function expiryCases(test: DeclareStoreCase): void {
  test("an expired item is absent everywhere, and reading does not keep it", async ({
    store,
    peer,
    elapse,
  }) => {
    await store.put(["brief"], "a", {}, undefined, { ttl });
    await store.put(["kept"], "b", {});
    await store.put(["kept"], "c", {}, undefined, { ttl: 100_000_000 });
    await elapse(STEP_MS);
    const item = await peer.get(["brief"], "a");
    expect(await findKeys(peer, [])).toEqual(["a", "b", "c"]);
    await elapse(STEP_MS);
    expect(await peer.get(["brief"], "a", { refreshTtl: true })).toBeNull();
    expect(await findKeys(peer, [], { limit: 1 })).toEqual(["b"]);
    expect(await peer.listNamespaces()).toEqual([["kept"]]);
    await store.put(["brief"], "a", {});
    expect(Number((await peer.get(["brief"], "a"))?.createdAt)).toBeGreaterThan(Number(item?.createdAt));
    expect(await findKeys(peer, [])).toEqual(["b", "c", "a"]);
  });

  test(
    "each put sets the lifetime anew, from its own ttl or the default",
    async ({ store, peer, elapse }) => {
      await putAll(store, { left: {}, again: {}, forever: {}, longer: {}, remade: {} });
      await store.put(["n"], "forever", {}, undefined, { ttl: null });
      await store.put(["n"], "longer", {}, undefined, { ttl: 60 });
      await store.delete(["n"], "remade");
      await elapse(STEP_MS);
      await putAll(store, { again: {}, remade: {} });
      await elapse(STEP_MS);
      // The storage may have freed it already.
      expect(await store.sweepExpiredItems()).toBeLessThanOrEqual(1);
      expect(await findKeys(peer, [])).toEqual(["again", "forever", "longer", "remade"]);
      await elapse(STEP_MS);
      expect(await findKeys(peer, [])).toEqual(["forever", "longer"]);
    },
    { ttl: { defaultTtl: ttl } },
  );

  for (const refreshOnRead of [true, false]) {
    const refreshing = refreshOnRead ? {} : { refreshTtl: true };
    const peeking = refreshOnRead ? { refreshTtl: false } : {};
    test(
      `a read renews only what it returns, by its own ttl, with refreshOnRead ${refreshOnRead}`,
      async ({ store, peer, elapse }) => {
        await store.put(["n"], "forever", {});
        for (const key of ["got", "skipped", "found", "peeked"])
          await store.put(["n"], key, {}, false, { ttl });
        await elapse(STEP_MS);
        const item = await peer.get(["n"], "got", refreshing);
        await peer.get(["n"], "forever", refreshing);
        await peer.search([], { offset: 3, limit: 1, ...refreshing });
        await peer.get(["n"], "peeked", peeking);
        await elapse(STEP_MS);
        expect(await findKeys(store, [], peeking)).toEqual(["forever", "got", "found"]);
        expect(await store.get(["n"], "got", peeking)).toEqual(item);
        await elapse(STEP_MS);
        expect(await findKeys(store, [])).toEqual(["forever"]);
      },
      { ttl: { refreshOnRead } },
    );
  }

  test("a sweep frees all that has expired, and nothing else", async ({ store, peer, elapse }) => {
    await store.put(["n"], "later", {}, false, { ttl: 60 });
    await store.batch(
      range(1, 1200).map((n) => ({ namespace: ["n"], key: `${n}`, value: {}, ttl: 1 / 60_000 })),
    );
    await elapse(20);
    // The storage may have freed some already.
    expect(await store.sweepExpiredItems()).toBeLessThanOrEqual(1200);
    expect(await peer.sweepExpiredItems()).toBe(0);
    expect(await findKeys(peer, [])).toEqual(["later"]);
  });
}
