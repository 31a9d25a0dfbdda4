import { inspect } from "node:util";
import { interrupt, registerClass, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { collect, rejection } from "../support/async.ts";
import { chain, loop, onThread, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { recordsOf, refusal, rewriteRecord } from "../support/storage.ts";

/** Tells apart what equality matchers let pass: key order, prototypes, holes and hidden properties. */
const shown = (value) => inspect(value, { depth: null, maxStringLength: null, maxArrayLength: null });

class Money {
  constructor(cents) {
    this.cents = cents;
  }
}
registerClass(Money, { name: "Money", encode: ({ cents }) => cents, decode: (cents) => new Money(cents) });

class Socket {}
class Coupon extends Money {}

const VALUES = Object.entries({
  dates: [new Date(1_700_000_000_123), new Date(-1), new Date(Number.NaN)],
  "big integers": [0n, -(2n ** 80n)],
  maps: new Map([
    [{ id: 1 }, new Set([1n])],
    [Number.NaN, undefined],
    ["1", 1],
    [1, "1"],
  ]),
  sets: new Set(["b", "a", { c: new Date(0) }, undefined]),
  undefined: [undefined, { gone: undefined }, null],
  numbers: [Number.NaN, -0, 0, Infinity, -Infinity, Number.MIN_VALUE, 0.1 + 0.2, 2 ** 53],
  "typed arrays": [
    new Uint8Array([0, 255]),
    new Float64Array([-0, Number.NaN, 1.5]),
    new BigInt64Array([-1n]),
    new Int16Array([1, 2, 3, 4]).subarray(1, 3),
    new Uint8Array([1, 2]).buffer,
  ],
  buffers: [Buffer.from("héllo"), Buffer.alloc(0)],
  URLs: new URL("https://example.com/a%20b?q=1#top"),
  "regular expressions": [/a\/b[\n]/giu, /(?:)/],
  errors: [
    Object.assign(new TypeError("bad", { cause: new Error("worse") }), { status: 502 }),
    new AggregateError([new RangeError("far")], "several"),
  ],
  strings: ["", "\0", "\ud800", "a\udfffb", "😀", "\u2028\r\n", '\\"', { "\0\ud800": "key" }],
  "key order": { z: 1, a: 2, 10: 3, m: { y: 1, b: 2 } },
  "objects with no prototype": Object.assign(Object.create(null), { a: 1 }),
  "arrays with holes": Object.assign(new Array(3), { 1: "middle" }),
  "a __proto__ key": JSON.parse('{"__proto__": {"admin": true}, "constructor": {"name": "Date"}}'),
  "data that looks like tags": [
    ["a", 1],
    ["o", "k", "v"],
    ["Date", 0],
    ["class:Money", 5],
    [0, 1],
    { $type: "Date", value: 0 },
    { lc: 1, type: "constructor", id: ["Map"] },
    { node: "write", args: {} },
    { __overwrite__: 1 },
    { toJSON: "no" },
  ],
  "registered classes": [new Money(250n), new Map([["price", new Money(1)]])],
});

onEachSaver("stored values", (open) => {
  const reader = async () => chain({ idle: () => {} }, { checkpointer: await open() });

  test.for(VALUES)("%s come back exactly, at the top and nested", async ([, sample]) => {
    const nested = { list: [new Map([["key", { sample }]])] };
    const graph = chain({ write: () => ({ log: [nested] }) }, { checkpointer: await open() });
    await graph.invoke({ value: sample }, thread);
    const { values } = await (await reader()).getState(thread);
    expect(shown(values)).toBe(shown({ log: [nested], value: sample }));
  });

  test("they come back exactly as a Send's input, a question and an answer", async () => {
    const all = Object.fromEntries(VALUES);
    const build = async () =>
      new StateGraph(State)
        .addNode("ask", (given) => ({ value: [given, interrupt(given)] }))
        .addConditionalEdges(START, () => new Send("ask", all))
        .compile({ checkpointer: await open() });
    await (await build()).invoke({}, thread);
    expect(shown((await (await build()).getState(thread)).interrupts[0].value)).toBe(shown(all));
    expect(shown((await (await build()).invoke(resume(all), thread)).value)).toBe(shown([all, all]));
  });

  test("each checkpoint keeps a change that loose equality would miss", async () => {
    const versions = [
      [0, -0, 0n, "0", null, undefined],
      [{ a: 1, b: 2 }, { b: 2, a: 1 }, { b: 2, a: 1, c: undefined }, { b: 2 }],
      [new Set([1, 2]), new Set([2, 1]), [2, 1], new Uint8Array([2, 1]), Buffer.from([2, 1])],
      [`${"x".repeat(200)}\ud83d`, `${"x".repeat(200)}😀`, `${"x".repeat(200)}😁`, "x".repeat(100)],
    ].flat();
    const write = ({ count }) => ({ value: { field: versions[count] } });
    await loop(versions.length, write, { checkpointer: await open() }).invoke({}, thread);
    const history = await collect((await reader()).getStateHistory(thread, { limit: versions.length }));
    expect(shown(history.reverse().map(({ values }) => values.value.field))).toBe(shown(versions));
  });

  const cycle = { name: "loop" };
  cycle.self = cycle;

  test.for([
    ["a function", () => {}, "value.lines[1].item", "function"],
    ["a symbol", Symbol("tag"), "value.lines[1].item", "symbol"],
    ["a promise", Promise.resolve(), "value.lines[1].item", "Promise"],
    ["an unregistered class", new Socket(), "value.lines[1].item", "Socket"],
    ["a subclass of a registered class", new Coupon(1), "value.lines[1].item", "Coupon"],
    ["a cycle", cycle, "value.lines[1].item.self", "cycle"],
  ])("%s is refused, naming the node, the path and the type", async ([, item, path, type]) => {
    const nodes = { build: () => ({ log: ["built"], value: { lines: [1, { item }] } }) };
    const error = await rejection(chain(nodes, { checkpointer: await open() }).invoke({ value: 1 }, thread));
    expect(error).toMatchObject({ code: "UNSTORABLE_VALUE", node: "build", key: "value" });
    expect(error.message).toContain(path);
    expect(error.message).toContain(type);
    expect(await (await reader()).getState(thread)).toMatchObject({
      values: { log: [], value: 1 },
      next: ["build"],
      status: "failed",
    });
    expect((await chain(nodes).invoke({})).value.lines[1].item).toBe(item);
  });

  test("an object that appears twice is no cycle", async () => {
    const part = { id: 1 };
    await chain({ write: () => ({ value: [part, { part }] }) }, { checkpointer: await open() }).invoke(
      {},
      thread,
    );
    expect((await (await reader()).getState(thread)).values.value).toEqual([part, { part }]);
  });

  test("two reads share no objects", async () => {
    const graph = await reader();
    const output = await graph.invoke({ value: { tags: ["a"] } }, thread);
    output.value.tags.push("from the output");
    (await graph.getState(thread)).values.value.tags.push("from the snapshot");
    expect((await graph.invoke({}, thread)).value).toEqual({ tags: ["a"] });
  });

  test("loading builds no class that is not registered", async () => {
    const checkpointer = await open();
    await chain({ write: () => ({ value: new Money(1) }) }, { checkpointer }).invoke({}, thread);
    for (const [at, record] of (await recordsOf(checkpointer)).entries()) {
      await rewriteRecord(checkpointer, at + 1, record.replaceAll("Money", "Function"));
    }
    const graph = await reader();
    expect((await rejection(graph.getState(thread))).code).toBe("UNKNOWN_CLASS");
    expect((await refusal(checkpointer, () => graph.invoke({}, thread))).code).toBe("UNKNOWN_CLASS");
    expect(await graph.invoke({}, onThread("other"))).toEqual({ log: [] });
  });
});
