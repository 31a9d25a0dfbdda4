import { Command, END, Send, START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { rejection } from "../support/async.ts";
import { chain, failsOnce, logs, loop, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";

const workers = { left: logs("left"), right: logs("right"), echo: (given) => ({ log: [given] }) };

function routed(router, { pathMap, first = logs("first"), ...options }) {
  return new StateGraph(State)
    .addNode("first", first, { ends: Object.keys(workers) })
    .addNode(workers)
    .addEdge(START, "first")
    .addConditionalEdges("first", router, pathMap)
    .compile(options);
}

withAndWithoutSaver("routing", (open) => {
  test.for([
    ["a name", "left", undefined, ["left"]],
    ["END", END, undefined, []],
    ["an empty list", [], undefined, []],
    ["a list, in which a node counts once", ["right", "left", "right", END], undefined, ["left", "right"]],
    ["a label", "yes", { yes: "right", no: END }, ["right"]],
    ["a boolean", false, { true: "right", false: "left" }, ["left"]],
    ["a listed name", "left", ["left", END], ["left"]],
    ["Sends", [new Send("echo", 0), new Send("echo", null), new Send("echo", 0)], undefined, [0, null, 0]],
  ])("a router may return %s", async ([, route, pathMap, after]) => {
    const graph = routed(async () => route, { pathMap, checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["first", ...after] });
  });

  test("a cycle runs until its router ends it", async () => {
    const graph = loop(4, ({ count }) => ({ log: [count] }), { checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: [0, 1, 2, 3], count: 4 });
  });

  test("a Command updates, and its goto adds to the node's edges", async () => {
    const first = () =>
      new Command({ update: { log: ["first"] }, goto: [new Send("echo", "sent"), "right"] });
    const graph = routed(() => "left", { first, checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["first", "left", "right", "sent"] });
  });

  test("a node may return several Commands, and updates as pairs", async () => {
    const first = () => [new Command({ update: [["log", ["a"]]], goto: "left" }), { log: ["b"] }];
    const graph = routed(() => END, { first, checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["a", "b", "left"] });
  });

  test.for([
    ["a router", { router: () => "lefts" }],
    ["a Send", { router: () => new Send("lefts", {}) }],
    ["goto", { first: () => new Command({ goto: "lefts" }) }],
  ])(
    "an unknown node from %s is an error that names the nearest",
    async ([, { router = () => END, first }]) => {
      const error = await rejection(routed(router, { first, checkpointer: await open() }).invoke({}, thread));
      expect(error.code).toBe("UNKNOWN_NODE");
      for (const name of ['"first"', '"lefts"', '"left"']) expect(error.message).toContain(name);
    },
  );

  test.for([
    ["nothing", undefined, undefined],
    ["an object", { goto: "left" }, undefined],
    ["a label that is not in its path map", "maybe", { yes: "left" }],
    ["a label that every object inherits", "toString", { yes: "left" }],
    ["a Send with no input", new Send("echo", undefined), undefined],
  ])("a router that returns %s is an error", async ([, route, pathMap]) => {
    const graph = routed(() => route, { pathMap, checkpointer: await open() });
    expect(await rejection(graph.invoke({}, thread))).toMatchObject({ code: "INVALID_ROUTE", node: "first" });
  });
});

onEachSaver("routing on a thread", (open) => {
  test("after a router throws, continuing routes again without running the node again", async () => {
    const boom = new Error("no route");
    const first = vi.fn(() => new Command({ update: { log: ["first"] }, goto: "right" }));
    const router = failsOnce(boom, ({ log }) => (log.length === 1 ? "left" : END));
    expect(await rejection(routed(router, { first, checkpointer: await open() }).invoke({}, thread))).toBe(
      boom,
    );
    const graph = routed(router, { first, checkpointer: await open() });
    expect(await graph.invoke(null, thread)).toEqual({ log: ["first", "left", "right"] });
    expect(first).toHaveBeenCalledTimes(1);
  });

  test("after the entry router throws, continuing keeps the input", async () => {
    const boom = new Error("no route");
    const router = failsOnce(boom, () => "left");
    const build = async () =>
      new StateGraph(State)
        .addNode(workers)
        .addConditionalEdges(START, router)
        .compile({ checkpointer: await open() });
    expect(await rejection((await build()).invoke({ log: ["in"] }, thread))).toBe(boom);
    expect(await (await build()).invoke(null, thread)).toEqual({ log: ["in", "left"] });
  });

  test("after an unknown route, a corrected router continues the thread", async () => {
    const first = vi.fn(logs("first"));
    await rejection(routed(() => "lefts", { first, checkpointer: await open() }).invoke({}, thread));
    const graph = routed(() => "left", { first, checkpointer: await open() });
    expect(await graph.invoke(null, thread)).toEqual({ log: ["first", "left"] });
    expect(first).toHaveBeenCalledTimes(1);
  });

  test("a Command as input updates a finished thread and goes where it says", async () => {
    const graph = chain({ a: logs("a"), b: logs("b") }, { checkpointer: await open() });
    await graph.invoke({}, thread);
    expect(await graph.invoke(new Command({ update: { value: 1 } }), thread)).toEqual({
      log: ["a", "b"],
      value: 1,
    });
    expect(await graph.invoke(new Command({ goto: "b" }), thread)).toEqual({
      log: ["a", "b", "b"],
      value: 1,
    });
  });
});
