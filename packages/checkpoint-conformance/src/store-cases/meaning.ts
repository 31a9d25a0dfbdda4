import type { BaseStore, EmbedFunction, SearchOptions } from "@perdure/checkpoint";
import { expect } from "vitest";
import { outcomeOf, range } from "../observe.ts";
import { type DeclareStoreCase, findKeys, putAll } from "../store-fixture.ts";

/** A text is a walk of steps north, east, south and west, and its vector is where that ends. */
function walk(text: string): number[] {
  const count = (step: string): number => text.split(step).length - 1;
  return [count("N") - count("S"), count("E") - count("W")];
}

const embeddings: EmbedFunction = (texts) => texts.map(walk);
const index = { dims: 2, embeddings, fields: ["text", "more[*]"] };

/** Each key that is found, with its score to three places. */
async function scores(store: BaseStore, query: string, options?: SearchOptions): Promise<string[]> {
  const items = await store.search(["n"], { query, ...options });
  return items.map(({ key, score }) => `${key} ${score === undefined ? "none" : Math.round(score * 1000)}`);
}

export function meaningCases(declare: DeclareStoreCase): void {
  const test: DeclareStoreCase = (name, run, options = { index }) => declare(name, run, options);

  test("ranks by each item's best text, with ties oldest first and unembedded items last", async ({
    store,
    peer,
  }) => {
    await store.put(["elsewhere"], "hidden", { text: "N" });
    await putAll(store, {
      bare: {},
      south: { text: "S" },
      zero: { text: "" },
      east: { text: "E" },
      between: { text: "NE" },
      several: { text: "S", more: ["NN", "NNNEEEE"] },
      blank: { text: null },
    });
    const ranking = [
      "several 1000",
      "between 707",
      "zero 0",
      "east 0",
      "south -1000",
      "bare none",
      "blank none",
    ];
    expect(await scores(peer, "N")).toEqual(ranking);
    for (const offset of range(0, 7)) {
      expect(await scores(peer, "N", { offset, limit: 2 })).toEqual(ranking.slice(offset, offset + 2));
    }
    expect(await scores(peer, "", { limit: 2 })).toEqual(["bare none", "south none"]);
  });

  test("filters before it pages, among many items", async ({ store, peer }) => {
    const values = range(1, 600).map((n) => [`k${n}`, { n, text: n % 200 === 0 ? "NE" : n % 2 ? "N" : "E" }]);
    await putAll(store, Object.fromEntries(values));
    const filter = { text: { $ne: "N" } };
    expect(await findKeys(peer, [], { query: "N", filter, offset: 1, limit: 3 })).toEqual([
      "k400",
      "k600",
      "k2",
    ]);
  });

  test("no vector outlives the value that it came from", async ({ store, peer, elapse }) => {
    const old = { text: "N", more: ["NE"] };
    await putAll(store, { changed: old, unindexed: old, redirected: old, remade: old });
    await store.put(["n"], "expired", old, undefined, { ttl: 1 / 60_000 });
    await store.delete(["n"], "remade");
    await putAll(store, { changed: { text: "S" }, remade: {} });
    await store.put(["n"], "unindexed", old, false);
    await store.put(["n"], "redirected", { ...old, title: "E" }, ["title"]);
    await elapse(20);
    expect(await scores(peer, "N")).toEqual([
      "redirected 0",
      "changed -1000",
      "unindexed none",
      "remade none",
    ]);
  });

  test("a query with a zero vector ties every embedded item", async ({ store, peer }) => {
    await putAll(store, { bare: {}, south: { text: "S" }, north: { text: "N" } });
    expect(await scores(peer, "NS")).toEqual(["south 0", "north 0", "bare none"]);
  });

  const wide: EmbedFunction = (texts) => texts.map((text) => [...Array(3070).fill(0), ...walk(text)]);
  test(
    "takes vectors of 3,072 dimensions",
    async ({ store, peer }) => {
      await putAll(store, { east: { text: "E" }, between: { text: "NE" } });
      expect(await scores(peer, "N")).toEqual(["between 707", "east 0"]);
    },
    { index: { ...index, dims: 3072, embeddings: wide } },
  );

  test("of racing puts to one key, the vectors are those of the value that stays", async ({
    store,
    peer,
  }) => {
    const texts = range(0, 19).map((n) => `N${"E".repeat(n)}`);
    await Promise.all(texts.map((text, n) => (n % 2 ? store : peer).put(["n"], "k", { n, text })));
    const [item] = await peer.search<{ n: number }>(["n"], { query: "N" });
    expect(item?.score).toBeCloseTo(1 / Math.hypot(1, item?.value.n ?? NaN), 4);
  });

  const model = {
    calls: [] as string[][],
    async embedDocuments(texts: string[]) {
      this.calls.push([...texts]);
      return texts.splice(0).map(walk);
    },
    embedQuery: async () => Float64Array.of(0, 1),
  };
  test(
    "embeds what the paths lead to, each text once, and a query as a query",
    async ({ store }) => {
      const value = { a: { b: "N", c: 2 }, list: [{ t: "E" }, { t: "S" }, {}], none: null };
      const textsOf = async (paths?: string[]) => {
        model.calls = [];
        await store.put(["n"], "k", value, paths);
        return model.calls;
      };
      expect(await textsOf()).toEqual([[JSON.stringify(value, null, 2)]]);
      expect(await textsOf(["a.b", "$.a.b", "list[-2].t", "list[0].t"])).toEqual([["N", "S", "E"]]);
      expect(await textsOf(["a.*", "list[2]"])).toEqual([["N", "2", "{}"]]);
      expect(await textsOf(["{a.c, list[1].t}", "a.{b,x}"])).toEqual([["2", "S", "N"]]);
      expect(await textsOf(["none", "missing.x", "list[9]", "a[0]", "toString"])).toEqual([]);
      expect(await textsOf(["list[*].t"])).toEqual([["E", "S"]]);
      expect(await scores(store, "W")).toEqual(["k 1000"]);
      for (const path of ["", "a..b", "a[", "a[x]", "{a,}", "a."]) {
        expect(await outcomeOf(textsOf([path]))).toBe("INVALID_OPTION");
      }
    },
    { index: { dims: 2, embeddings: model } },
  );

  const faulty: EmbedFunction = ([text = ""]) => JSON.parse(text);
  test(
    "a model that fails or gives a bad vector leaves the item as it was",
    async ({ store }) => {
      await putAll(store, { k: { text: "[[1, 0]]" } });
      for (const text of ["[]", "null", "[null]", "[[1]]", '[[1, "2"]]', "[[1, 1e39]]", "[[1, 0], [1, 0]]"]) {
        expect(await outcomeOf(putAll(store, { k: { text } }))).toBe("INVALID_EMBEDDING");
        expect(await outcomeOf(scores(store, text))).toBe("INVALID_EMBEDDING");
      }
      await expect(putAll(store, { k: { text: "not JSON" } })).rejects.toThrow(SyntaxError);
      expect(await store.search([], { query: "[[2, 0]]" })).toMatchObject([
        { value: { text: "[[1, 0]]" }, score: expect.closeTo(1, 5) },
      ]);
    },
    { index: { ...index, embeddings: faulty } },
  );
}
