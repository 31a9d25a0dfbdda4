import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decode } from "./decode.ts";
import { diff } from "./diff.ts";
import { Encoder } from "./encoder.ts";
import { applyPatch } from "./patch.ts";
import { sameValue } from "./same-value.ts";

const SEED = 20_270_102;

const anyValue = fc.anything({
  key: fc.constantFrom("a", "b", "c", "0", "1", "__proto__", "~", "@", "é"),
  stringUnit: "binary",
  maxDepth: 3,
  withBigInt: true,
  withDate: true,
  withMap: true,
  withSet: true,
  withNullPrototype: true,
  withTypedArray: true,
  withSparseArray: true,
});

const encode = (value) => new Encoder().encode(value);
const throughJson = (tree) => JSON.parse(JSON.stringify(tree));
const long = (id) => `${id}:`.padEnd(200, String(id));
const rows = (count) => Array.from({ length: count }, (_, id) => ({ id, text: long(id) }));

/** A list of distinct and repeated items, and edits that move, drop, repeat, add and change them. */
const edit = fc.tuple(
  fc.constantFrom("drop", "insert", "move", "repeat", "change", "grow", "reverse"),
  fc.nat(),
  fc.nat(),
  anyValue,
);

function applyEdit(list, [kind, first, second, value]) {
  const [from, to] = [first % (list.length || 1), second % (list.length + 1)];
  const item = list[from];
  if (kind === "insert" || list.length === 0) return list.toSpliced(to, 0, value);
  if (kind === "drop") return list.toSpliced(from, 1 + (second % 3));
  if (kind === "move") return list.toSpliced(from, 1).toSpliced(to, 0, item);
  if (kind === "repeat") return list.toSpliced(to, 0, item);
  if (kind === "reverse") return list.toReversed();
  if (typeof item?.text !== "string") return list.with(from, value);
  return list.with(
    from,
    kind === "grow" ? { ...item, text: `${item.text}+` } : { ...item, [`k${second % 3}`]: value },
  );
}

test("any value comes back exactly through JSON", () => {
  fc.assert(
    fc.property(anyValue, (value) => {
      const tree = throughJson(encode(value));
      const back = decode(tree);
      expect(sameValue(value, tree)).toBe(true);
      expect(encode(back)).toEqual(tree);
      // Node 20 holds two invalid dates to be unequal.
      if (!JSON.stringify(tree).includes('["Date",["number"'))
        expect(isDeepStrictEqual(back, value)).toBe(true);
    }),
    { seed: SEED, numRuns: 1000 },
  );
});

test("a patch turns any value into any other", () => {
  fc.assert(
    fc.property(anyValue, anyValue, (before, after) => {
      const base = encode(before);
      const patch = diff(new Encoder(), after, base);
      expect(patch === undefined ? base : applyPatch(base, throughJson(patch))).toEqual(encode(after));
      expect(base).toEqual(encode(before));
    }),
    { seed: SEED, numRuns: 1000 },
  );
});

test("replaying patches in place gives what applying them to copies gives", () => {
  fc.assert(
    fc.property(fc.nat(20), fc.array(fc.array(edit, { maxLength: 4 }), { maxLength: 12 }), (size, steps) => {
      let list = rows(size);
      let written = encode({ list, note: long(0) });
      let read = throughJson(written);
      const scratch = { branches: new WeakSet() };
      for (const edits of steps) {
        list = edits.reduce(applyEdit, list);
        const patch = diff(new Encoder(), { list, note: long(0) }, written);
        if (patch === undefined) continue;
        written = applyPatch(written, patch);
        read = applyPatch(read, throughJson(patch), scratch);
        expect(written).toEqual(encode({ list, note: long(0) }));
        expect(read).toEqual(written);
      }
    }),
    { seed: SEED, numRuns: 500 },
  );
});

describe("a patch holds only what differs", () => {
  const list = rows(300);
  const byId = Object.fromEntries(list.map((row) => [`row${row.id}`, row]));
  const { row7: _dropped, ...withoutOne } = byId;
  const numbers = Array.from({ length: 1000 }, (_, at) => at * 7);
  const text = list.map((row) => row.text).join("");
  const added = { id: -1, text: "new" };

  test.each([
    ["appending", list, [...list, added]],
    ["prepending", list, [added, ...list]],
    ["dropping the first", list, list.slice(1)],
    ["a window that slides by one", list, [...list.slice(1), added]],
    ["a window that slides by fifty", list, [...list.slice(50), added]],
    ["a window of numbers", numbers, [...numbers.slice(50), -1]],
    ["editing a field in the middle", list, list.with(150, { ...list[150], id: "edited" })],
    ["editing both ends", list, list.with(0, { ...list[0], id: "x" }).with(299, { ...list[299], id: "y" })],
    ["moving an item", list, [list[200], ...list.toSpliced(200, 1)]],
    ["removing one key and editing the next", byId, { ...withoutOne, row8: { ...list[8], id: "x" } }],
    ["a Map entry", new Map(Object.entries(byId)), new Map(Object.entries(byId)).set("row9", added)],
    ["a Set item", new Set(numbers), new Set([...numbers, -1])],
    ["a growing string", text, `${text}more`],
    ["the middle of a string", text, `${text.slice(0, 9000)}!${text.slice(9001)}`],
    ["a string deep inside", { a: [{ text }] }, { a: [{ text: `${text}more` }] }],
  ])("%s", (_name, before, after) => {
    const base = encode(before);
    const patch = diff(new Encoder(), after, base);
    expect(decode(applyPatch(base, patch))).toEqual(after);
    expect(JSON.stringify(patch).length).toBeLessThan(160);
  });
});
