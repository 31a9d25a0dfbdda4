import { MAX_ITEM_DEPTH, MAX_ITEM_LENGTH, MAX_NAMESPACE_DEPTH } from "@perdure/checkpoint";
import { expect } from "vitest";
import { longName, NAMES } from "../awkward-names.ts";
import { range } from "../observe.ts";
import { type DeclareStoreCase, findKeys, putAll } from "../store-fixture.ts";

export function itemCases(test: DeclareStoreCase): void {
  test("gets what was put, until it is deleted", async ({ store, peer }) => {
    expect(await peer.get(["a", "b"], "k")).toBeNull();
    await store.put(["a", "b"], "k", { n: 1 });
    const item = await peer.get(["a", "b"], "k");
    const times = { createdAt: expect.any(Date), updatedAt: item?.createdAt };
    expect(item).toStrictEqual({ namespace: ["a", "b"], key: "k", value: { n: 1 }, ...times });
    expect(await peer.search(["a"])).toStrictEqual([item]);
    expect(await peer.get(["a"], "k")).toBeNull();
    await store.delete(["a"], "k");
    expect(await peer.get(["a", "b"], "k")).toEqual(item);
    await store.delete(["a", "b"], "k");
    expect(await peer.get(["a", "b"], "k")).toBeNull();
  });

  test("a put replaces the value, and keeps the creation time and the place", async ({ store, elapse }) => {
    await putAll(store, { z: { old: 1 }, y: {}, x: {} });
    const [z, y] = await store.search([]);
    await elapse(20);
    await store.delete(["n"], "y");
    await putAll(store, { y: {}, z: { new: 1 } });
    const [newZ, , newY] = await store.search([]);
    expect(await findKeys(store, [])).toEqual(["z", "x", "y"]);
    expect([newZ?.value, newZ?.createdAt]).toEqual([{ new: 1 }, z?.createdAt]);
    expect(Number(newZ?.updatedAt)).toBeGreaterThan(Number(z?.updatedAt));
    expect(Number(newY?.createdAt)).toBeGreaterThan(Number(y?.createdAt));
  });

  test("copies on the way in and on the way out", async ({ store }) => {
    const namespace = ["n"];
    const value = { list: [1] };
    const putting = store.put(namespace, "k", value);
    namespace.push("changed");
    value.list.push(2);
    await putting;
    for (const item of [
      await store.get<typeof value>(["n"], "k"),
      ...(await store.search<typeof value>([])),
    ]) {
      item?.value.list.push(3);
      item?.namespace.push("changed");
      item?.createdAt.setTime(0);
    }
    (await store.listNamespaces())[0]?.push("changed");
    const item = await store.get(["n"], "k");
    expect(item).toMatchObject({ namespace: ["n"], value: { list: [1] }, createdAt: item?.updatedAt });
  });

  test("keeps numbers, text and the order of keys exactly", async ({ store, peer }) => {
    const numbers = [-0, 0.1, 1e21, 5e-324, Number.MAX_VALUE, 2 ** 53 + 2];
    const value = {
      z: null,
      numbers,
      twice: [numbers, numbers],
      a: Object.fromEntries(NAMES.map((n) => [n, n])),
    };
    await store.put(["n"], "k", value);
    const stored = (await peer.get(["n"], "k"))?.value;
    expect(stored?.numbers).toEqual(numbers);
    expect(JSON.stringify(stored)).toBe(JSON.stringify(value));
  });

  test("tells awkward keys apart", async ({ store, peer }) => {
    for (const key of NAMES) await store.put(["n"], key, { key });
    for (const key of NAMES) expect(await peer.get(["n"], key)).toMatchObject({ key, value: { key } });
    for (const key of NAMES.slice(0, 20)) await store.delete(["n"], key);
    expect(await findKeys(peer, ["n"])).toEqual(NAMES.slice(20));
  });

  test("takes an item that is at every limit", async ({ store, peer }) => {
    const namespace = range(1, MAX_NAMESPACE_DEPTH).map((seed) => longName(seed));
    const deep = range(2, MAX_ITEM_DEPTH).reduce<unknown>((inner) => [inner], 1);
    const value = { deep, text: "x".repeat(MAX_ITEM_LENGTH - JSON.stringify({ deep, text: "" }).length) };
    await store.put(namespace, longName(0), value);
    expect(JSON.stringify((await peer.get(namespace, longName(0)))?.value) === JSON.stringify(value)).toBe(
      true,
    );
    expect(await findKeys(peer, namespace)).toEqual([longName(0)]);
  });

  test("starting again does no harm, and stopping one store leaves its items to the other", async ({
    store,
    peer,
  }) => {
    await store.put(["n"], "k", {});
    await Promise.all([store.start(), store.start(), peer.start()]);
    if (peer !== store) for (const _ of range(1, 2)) await store.stop();
    expect(await findKeys(peer, [])).toEqual(["k"]);
  });
}
