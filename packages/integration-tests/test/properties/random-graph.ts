import {
  Annotation,
  addMessages,
  Command,
  END,
  interrupt,
  Overwrite,
  removeMessage,
  Send,
  START,
  StateGraph,
} from "@perdure/core";
import fc from "fast-check";

const text = (tag) => `${tag} `.padEnd(120, "é\u0000\ud800x");

const PAYLOADS = [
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
const SHARED = {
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
const EDITS = [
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

const node = fc.record({
  writes: fc.subarray(Object.keys(SHARED), { maxLength: 3 }),
  overwrites: fc.boolean(),
  edits: fc.array(fc.nat(EDITS.length - 1), { maxLength: 3 }),
  payload: fc.nat(PAYLOADS.length - 1),
  /** How many turns of the event loop it takes, so that siblings finish apart. */
  turns: fc.nat(2),
  questions: fc.constantFrom(0, 0, 0, 0, 1, 2),
  steering: fc.constantFrom("edge", "router", "router", "command"),
  targets: fc.array(fc.nat(), { minLength: 1, maxLength: 3 }),
  sends: fc.constantFrom(0, 0, 1, 3),
  carries: fc.constantFrom("item", "own", "state"),
});

export const graphSpec = fc.record({
  nodes: fc.array(node, { minLength: 1, maxLength: 5 }),
  lastStep: fc.integer({ min: 2, max: 9 }),
  breakpoint: fc.option(fc.nat(), { freq: 2 }),
});

const turn = () => new Promise(setImmediate);

/**
 * Builds a graph whose every choice follows from its spec and the step's number, so that it does the same each
 * time. Every task adds to `tick`, which therefore names the state at each checkpoint.
 */
export function buildGraph({ nodes, lastStep, breakpoint }, checkpointer, onRun) {
  const name = (at) => `n${at % nodes.length}`;
  const keys = { tick: Annotation({ reducer: (sum, one) => sum + one, default: () => 0 }) };
  for (const [key, [reducer, initial]] of Object.entries(SHARED))
    keys[key] = Annotation({ reducer, default: initial });
  for (const at of nodes.keys()) keys[`own${at}`] = Annotation({ default: () => [] });
  const builder = new StateGraph(Annotation.Root(keys));

  nodes.forEach((spec, at) => {
    const own = `own${at}`;
    const routes = (state, step) => {
      if (step % 20 >= lastStep) return [END];
      const carried = {
        item: { items: [PAYLOADS[spec.payload]("sent")] },
        own: { items: state[own] },
        state: { ...pick(state), items: [] },
      };
      const sends = Array.from(
        { length: spec.sends },
        (_, n) => new Send("worker", { ...carried[spec.carries], n }),
      );
      return [...spec.targets.filter((_, nth) => (step + nth) % 3 > 0).map(name), name(at + 1), ...sends];
    };
    // Other nodes' lists may be in the middle of an in-place change.
    const pick = (state) =>
      Object.fromEntries(Object.entries(state).filter(([key]) => !key.startsWith("own") || key === own));

    builder.addNode(name(at), async (state, runtime) => {
      onRun(runtime.idempotencyKey);
      const step = runtime.metadata.langgraph_step;
      const answers = Array.from({ length: step % 2 === 0 ? spec.questions : 0 }, (_, nth) =>
        interrupt({ at, step, nth }),
      );
      for (let n = 0; n < spec.turns; n++) await turn();
      const item = () => PAYLOADS[(spec.payload + step) % PAYLOADS.length](`${at}/${step}/${answers}`);
      const update = { tick: 1 };
      for (const key of spec.writes) update[key] = SHARED[key][2](item(), at + step);
      if (spec.overwrites && at === 0 && step % 4 === 3) update.concat = new Overwrite([item()]);
      for (const edit of spec.edits) update[own] = EDITS[edit](update[own] ?? state[own], item(), step);
      return spec.steering === "command" ? new Command({ update, goto: routes(state, step) }) : update;
    });
    if (spec.steering === "edge" && at + 1 < nodes.length) builder.addEdge(name(at), name(at + 1));
    else if (spec.steering !== "command") {
      builder.addConditionalEdges(name(at), (state, runtime) =>
        routes(state, runtime.metadata.langgraph_step),
      );
    }
  });

  builder.addNode("worker", async (args, runtime) => {
    onRun(runtime.idempotencyKey);
    if (args.n === 1) await turn();
    args.items.push("the task's own copy");
    return {
      tick: 1,
      concat: [{ n: args.n, first: args.items[0], count: args.items.length, seen: args.push?.length }],
    };
  });
  builder.addConditionalEdges(START, () => name(0));
  return builder.compile({ checkpointer, interruptBefore: breakpoint === null ? [] : [name(breakpoint)] });
}
