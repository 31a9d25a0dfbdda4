import { type BaseStore, type ListNamespacesOptions, MAX_NAMESPACE_DEPTH } from "@perdure/checkpoint";
import { expect } from "vitest";
import { longName, NAMES } from "../awkward-names.ts";
import { range } from "../observe.ts";
import { type DeclareStoreCase, findKeys } from "../store-fixture.ts";

/** Puts an item in each namespace, which is written with slashes and is also the item's key. */
async function fill(store: BaseStore, paths: string[]): Promise<void> {
  await store.batch(paths.map((key) => ({ namespace: key.split("/"), key, value: {} })));
}

async function list(store: BaseStore, options?: ListNamespacesOptions): Promise<string[]> {
  return (await store.listNamespaces(options)).map((namespace) => namespace.join("/"));
}

export function namespaceCases(test: DeclareStoreCase): void {
  test("a search matches whole labels, and gives the oldest first", async ({ store, peer }) => {
    const paths = ["u/1/z", "u/10", "u/1", "us/1", "u/1/a", "x/u/1", "u"];
    await fill(store, paths);
    expect(await findKeys(peer, ["u", "1"])).toEqual(["u/1/z", "u/1", "u/1/a"]);
    expect(await findKeys(peer, ["u"])).toEqual(["u/1/z", "u/10", "u/1", "u/1/a", "u"]);
    expect(await findKeys(peer, [])).toEqual(paths);
    expect(await findKeys(peer, ["u", "*"])).toEqual([]);
  });

  test("awkward labels are matched as text", async ({ store, peer }) => {
    const labels = NAMES.filter((name) => name !== "");
    for (const label of labels) await store.put([label, label], label, {});
    for (const label of labels) {
      expect(await peer.search([label])).toMatchObject([{ namespace: [label, label], key: label }]);
      if (label === "*") continue;
      expect(await peer.listNamespaces({ prefix: [label] })).toEqual([[label, label]]);
      expect(await peer.listNamespaces({ suffix: [label] })).toEqual([[label, label]]);
    }
    expect((await peer.listNamespaces({ maxDepth: 1 })).flat()).toEqual(labels.toSorted());
  });

  test("no character joins two labels, or a label and a key", async ({ store, peer }) => {
    await store.put(["a", "b"], "c", {});
    for (const joint of ["", ".", ":", "/", ",", "|", "\0", "\x1f", '","']) {
      expect(await peer.get([`a${joint}b`], "c")).toBeNull();
      expect(await peer.get(["a"], `b${joint}c`)).toBeNull();
      expect(await peer.search([`a${joint}b`])).toEqual([]);
    }
  });

  test("pages through many items and namespaces", async ({ store, peer }) => {
    const numbers = range(1000, 2199).reverse();
    await store.batch(
      numbers.map((n) => ({ namespace: ["n", `${n % 120}`], key: `${n}`, value: { odd: n % 2 } })),
    );
    const keys = numbers.map(String);
    expect((await peer.search(["n"])).map(({ key }) => key)).toEqual(keys.slice(0, 10));
    expect(await findKeys(peer, ["n"])).toEqual(keys);
    expect(await findKeys(peer, ["n"], { offset: 1195, limit: 10 })).toEqual(keys.slice(1195));
    expect(await findKeys(peer, ["n"], { offset: 1200 })).toEqual([]);
    expect(await findKeys(peer, ["n"], { limit: 0 })).toEqual([]);
    expect(await findKeys(peer, ["n"], { filter: { odd: 1 }, offset: 597, limit: 2 })).toEqual([
      "1005",
      "1003",
    ]);
    const paths = range(0, 119).map((n) => `n/${n}`);
    expect([await list(peer), await list(peer, { offset: 100 })]).toEqual([
      paths.toSorted().slice(0, 100),
      paths.toSorted().slice(100),
    ]);
  });

  test("lists namespaces by prefix, suffix and depth, sorted label by label", async ({ store, peer }) => {
    await fill(store, ["b/x", "a-/x", "a/c/x", "a/b/y", "a/b/x", "a", "B"]);
    await store.put(["a"], "second", {});
    expect(await list(peer)).toEqual(["B", "a", "a/b/x", "a/b/y", "a/c/x", "a-/x", "b/x"]);
    expect(await list(peer, { prefix: ["a", "b"] })).toEqual(["a/b/x", "a/b/y"]);
    expect(await list(peer, { prefix: ["a", "*"] })).toEqual(["a/b/x", "a/b/y", "a/c/x"]);
    expect(await list(peer, { prefix: ["*", "x"] })).toEqual(["a-/x", "b/x"]);
    expect(await list(peer, { suffix: ["b", "*"] })).toEqual(["a/b/x", "a/b/y", "b/x"]);
    expect(await list(peer, { prefix: ["a"], suffix: ["x"], maxDepth: 2 })).toEqual(["a/b", "a/c"]);
    expect(await list(peer, { maxDepth: 1, offset: 1, limit: 2 })).toEqual(["a", "a-"]);
    expect(await list(peer, { prefix: ["missing"] })).toEqual([]);
  });

  test("a namespace is listed only while it holds an item", async ({ store, peer }) => {
    await fill(store, ["a", "a/b", "c/d"]);
    await store.delete(["a"], "a");
    await store.delete(["c", "d"], "c/d");
    await store.delete(["never"], "k");
    expect(await list(peer)).toEqual(["a/b"]);
    expect(await list(peer, { maxDepth: 1 })).toEqual(["a"]);
  });

  test("the longest namespaces are told apart by their last character", async ({ store, peer }) => {
    const parent = range(2, MAX_NAMESPACE_DEPTH).map((seed) => longName(seed));
    const namespaces = ["a", "b"].map((last) => [...parent, longName(1).slice(1) + last]);
    for (const [n, namespace] of namespaces.entries()) await store.put(namespace, longName(0), { n });
    for (const [n, namespace] of namespaces.entries()) {
      expect((await peer.get(namespace, longName(0)))?.value).toEqual({ n });
      expect((await peer.search(namespace)).map(({ value }) => value)).toEqual([{ n }]);
    }
    expect(await peer.search(parent)).toHaveLength(2);
    expect(await peer.listNamespaces({ prefix: parent })).toEqual(namespaces);
  });
}
