import { addMessages, removeMessage } from "@perdure/core";

export const text = (tag) => `${tag} `.padEnd(120, "é\u0000\ud800x");

export const PAYLOADS = [
  (tag) => tag,
  (tag) => ({ tag, text: text(tag) }),
  (tag) => ({ tag, at: new Date(86_400_000), big: 2n ** 70n, none: undefined, zero: -0, nan: Number.NaN }),
  (tag) => new Map([[tag, new Set([1, text(tag)])]]),
  (tag) => ["@", 0, ["~", ["=", 0, 1]], tag],
  (tag) => JSON.parse(`{"__proto__": {"tag": ${JSON.stringify(tag)}}, "b": 1, "a": 2}`),
  (tag) => ({
    tag,
    bytes: Uint8Array.of(0, 255, 7),
    url: new URL("https://example.com/a?b"),
    pattern: /a+/gu,
  }),
];

/** Keys that any node may write, by their reducer: the reducer, the default, and a write made of an item. */
export const SHARED = {
  concat: [(list, more) => list.concat(more), () => [], (item) => [item]],
  push: [(list, item) => (list.push(item) ? list : list), () => [], (item) => item],
  window: [(list, item) => [...list, item].slice(-4), () => [], (item) => item],
  front: [(list, more) => [...more, ...list], undefined, (item) => [item]],
  merge: [(all, one) => ({ ...all, ...one }), () => ({}), (item, n) => ({ [`k${n % 5}`]: item })],
  deep: [
    (tally, { item, n }) => {
      tally.count.total++;
      tally.groups[n % 2].push(item);
      return tally;
    },
    () => ({ count: { total: 0 }, groups: [[], []] }),
    (item, n) => ({ item, n }),
  ],
  prose: [(all, more) => all + more, () => "", (_item, n) => text(n)],
  messages: [
    addMessages,
    () => [],
    (item, n) => {
      const message = { role: "user", content: [item] };
      if (n % 5 === 0) return [{ ...message, id: "brief" }, removeMessage("brief")];
      return n % 2 === 0 ? message : { ...message, id: `m${n % 3}` };
    },
  ],
};

/** What a node does to the list that only it writes. Those that change it in place return it. */
export const EDITS = [
  (list, item) => [...list, item],
  (list) => list.slice(1),
  (list, item, n) => (list.length > 0 ? list.with(n % list.length, item) : [item]),
  (list) => list.toReversed(),
  (list, item) => [...list, ...list.slice(0, 1).map(() => item), text("more")],
  (list, item) => (list.push(item) ? list : list),
  (list, item, n) => (list.splice(n % (list.length + 1), 1, { item, rows: [text(n)] }) ? list : list),
  (list, _item, n) => {
    for (const entry of list) entry?.rows?.push(n);
    return list;
  },
  (list) => list,
];
