import type { Filter } from "@perdure/checkpoint";
import { expect } from "vitest";
import { NAMES } from "../awkward-names.ts";
import { type DeclareStoreCase, findKeys, putAll } from "../store-fixture.ts";

const VALUES = {
  zero: { v: -0 },
  one: { v: 1, tag: "x" },
  ten: { v: 10, tag: "x" },
  digit: { v: "1" },
  word: { v: "a" },
  capital: { v: "B" },
  yes: { v: true },
  nil: { v: null },
  list: { v: [1, 2] },
  object: { v: { a: 1, b: 2 } },
  empty: { v: {} },
  lookalike: { v: { $gt: 1 } },
  missing: { "v.a": 1 },
};

const allBut = (...keys: string[]): string[] => Object.keys(VALUES).filter((key) => !keys.includes(key));

const MATCHES: [Filter, string[]][] = [
  [{}, allBut()],
  [{ v: 0 }, ["zero"]],
  [{ v: 1 }, ["one"]],
  [{ v: "1" }, ["digit"]],
  [{ v: "A" }, []],
  [{ v: true }, ["yes"]],
  [{ v: null }, ["nil"]],
  [{ v: [1, 2] }, ["list"]],
  [{ v: [2, 1] }, []],
  [{ v: { b: 2, a: 1 } }, ["object"]],
  [{ v: { a: 1 } }, []],
  [{ v: {} }, ["empty"]],
  [{ "v.a": 1 }, ["missing"]],
  [{ v: { $eq: { $gt: 1 } } }, ["lookalike"]],
  [{ v: { $ne: null } }, allBut("nil")],
  [{ v: { $gt: 1 } }, ["ten"]],
  [{ v: { $gte: 1 } }, ["one", "ten"]],
  [{ v: { $lt: 1 } }, ["zero"]],
  [{ v: { $gt: 0, $lte: 1 } }, ["one"]],
  [{ v: { $lt: "a" } }, ["digit", "capital"]],
  [{ v: { $in: [10, "a", null, [1, 2]] } }, ["ten", "word", "nil", "list"]],
  [{ v: { $in: [] } }, []],
  [{ v: { $nin: [1, null] } }, allBut("one", "nil")],
  [{ v: { $nin: [] } }, allBut()],
  [{ tag: "x", v: { $ne: 1 } }, ["ten"]],
  [{ ["__proto__"]: {} }, []],
];

export function filterCases(test: DeclareStoreCase): void {
  for (const [filter, keys] of MATCHES) {
    test(JSON.stringify(filter), async ({ store, peer }) => {
      await putAll(store, VALUES);
      expect(await findKeys(peer, ["n"], { filter })).toEqual(keys);
    });
  }

  test("awkward fields and strings are matched and ordered as text", async ({ store, peer }) => {
    for (const name of NAMES) await store.put(["n"], name, { [name]: 1, text: name });
    for (const name of NAMES) {
      expect(await findKeys(peer, [], { filter: { [name]: 1 } })).toEqual([name]);
      expect(await findKeys(peer, [], { filter: { text: name } })).toEqual([name]);
      const later = NAMES.filter((other) => other > name);
      expect(await findKeys(peer, [], { filter: { text: { $gt: name } } })).toEqual(later);
    }
  });

  test("awkward text is matched in lists and in nested objects", async ({ store, peer }) => {
    await store.batch(
      NAMES.map((key) => ({ namespace: ["n"], key, value: { text: key, nested: { [key]: [key] } } })),
    );
    for (const name of NAMES) {
      expect(await findKeys(peer, [], { filter: { text: { $in: [name, 7] } } })).toEqual([name]);
      expect(await findKeys(peer, [], { filter: { nested: { $eq: { [name]: [name] } } } })).toEqual([name]);
      const others = NAMES.filter((other) => other !== name);
      expect(await findKeys(peer, [], { filter: { text: { $ne: name } } })).toEqual(others);
    }
  });

  test("numbers are compared to their last digit", async ({ store, peer }) => {
    const rising = [
      -Number.MAX_VALUE,
      0,
      5e-324,
      0.3,
      0.1 + 0.2,
      2 ** 53 - 1,
      2 ** 53,
      2 ** 63,
      1e21,
      Number.MAX_VALUE,
    ];
    const keys = rising.map(String);
    await store.batch(rising.map((n) => ({ namespace: ["n"], key: `${n}`, value: { n } })));
    for (const [index, n] of rising.entries()) {
      expect(await findKeys(peer, [], { filter: { n } })).toEqual([`${n}`]);
      expect(await findKeys(peer, [], { filter: { n: { $gt: n } } })).toEqual(keys.slice(index + 1));
    }
  });
}
