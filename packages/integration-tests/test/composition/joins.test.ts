import { Command, END, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { rejection, thrownBy } from "../support/async.ts";
import { chain, failsOnce, logs, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { asks } from "./nesting.ts";
import { before, reopening } from "./reopening.ts";

/** `a`, and `b1` then `b2`, meet at `join`. The input's `value` picks the branches. */
const uneven = (nodes) =>
  new StateGraph(State)
    .addNode({ a: logs("a"), b1: logs("b1"), b2: logs("b2"), join: logs("join"), ...nodes })
    .addConditionalEdges(START, ({ value = ["a", "b1"] }) => value)
    .addEdge("b1", "b2")
    .addEdge(["a", "b2"], "join");

test.for([[[]], [["a", "missing"]], [["a", END]]])("a join of %j is refused", ([sources]) => {
  expect(thrownBy(() => uneven().addEdge(sources, "join").compile()).code).toMatch(
    /^(INVALID_GRAPH|UNKNOWN_NODE)$/,
  );
});

withAndWithoutSaver("a join", (open) => {
  const run = async (builder, input = {}) =>
    (await builder.compile({ checkpointer: await open() }).invoke(input, thread)).log;

  test("waits for all its sources, across steps, and runs once", async () => {
    expect(await run(uneven())).toEqual(["a", "b1", "b2", "join"]);
  });

  test("empties when it fires, and fills again on the next pass", async () => {
    const builder = uneven().addConditionalEdges("join", ({ log }) => (log.length < 8 ? ["a", "b1"] : END));
    expect(await run(builder)).toEqual(["a", "b1", "b2", "join", "a", "b1", "b2", "join"]);
  });

  test("counts a source that is reached by several Sends once", async () => {
    const builder = uneven({
      fan: () => new Command({ goto: [new Send("a", {}), new Send("a", {}), "b1"] }),
    });
    expect(await run(builder, { value: "fan" })).toEqual(["b1", "a", "a", "b2", "join"]);
  });

  test("two that lead to one node fire on their own", async () => {
    expect(await run(uneven().addEdge(["a", "b1"], "join"))).toEqual(["a", "b1", "b2", "join", "join"]);
  });

  test("may name a source twice, or lead to END", async () => {
    expect(await run(uneven().addEdge(["join", "a", "a"], END))).toEqual(["a", "b1", "b2", "join"]);
  });

  test("left half filled, is an error that names it, what it lacks and defer", async () => {
    const error = await rejection(run(uneven(), { value: "a" }));
    expect([error.code, error.node]).toEqual(["UNFILLED_JOIN", "join"]);
    expect(error.message).toMatch(/lacks "b2".*defer/);
  });

  test("left half filled in a subgraph, is an error too", async () => {
    const graph = chain({ sub: uneven().compile() }, { checkpointer: await open() });
    expect((await rejection(graph.invoke({ value: "a" }, thread))).code).toBe("UNFILLED_JOIN");
  });

  test.for([
    ["an edge", () => uneven().addEdge("a", END)],
    ["a router", () => uneven().addConditionalEdges("a", () => END)],
    ["a Command", () => uneven({ a: () => new Command({ update: { log: ["a"] }, goto: END }) })],
  ])("left half filled, is no error if %s reached END", async ([, build]) => {
    expect(await run(build(), { value: "a" })).toEqual(["a"]);
  });

  test("that no source reached is no error", async () => {
    expect(await run(uneven({ other: logs("other") }), { value: "other" })).toEqual(["other"]);
  });
});

onEachSaver("a half-filled join", (open) => {
  const whole = ["a", "b1", "b2", "join"];

  test("lasts through a pause, in a subgraph too", async () => {
    const builder = uneven({ b2: asks("b2") });
    const graph = reopening(open, (options) => chain({ sub: builder.compile() }, options));
    await graph.invoke({}, thread);
    expect((await graph.invoke(resume(1), thread)).log).toEqual(["a", "b1", "b2: 1", "join"]);
  });

  test("lasts through a failure, a breakpoint and a fork", async () => {
    const builder = uneven({ b2: failsOnce(new Error("Once."), logs("b2")) });
    const graph = reopening(open, (options) => builder.compile(options));
    await graph.invoke({}, { ...thread, interruptBefore: ["b2"] });
    expect((await rejection(graph.invoke(null, thread))).message).toBe("Once.");
    expect((await graph.invoke(null, thread)).log).toEqual(whole);
    expect((await graph.invoke(null, before("b2", await graph.history(thread)).config)).log).toEqual(whole);
  });

  test("is filled by an update as the node that it lacks", async () => {
    const graph = reopening(open, (options) => uneven().compile(options));
    await rejection(graph.invoke({ value: "a" }, thread));
    expect(await graph.getState(thread)).toMatchObject({
      status: "failed",
      error: { code: "UNFILLED_JOIN" },
    });
    await graph.updateState(thread, { log: ["by hand"] }, "b2");
    expect((await graph.invoke(null, thread)).log).toEqual(["a", "by hand", "join"]);
  });

  test("counts a source that finished beside a question that an update then skips", async () => {
    const graph = reopening(open, (options) => uneven({ b1: asks("b1") }).compile(options));
    await graph.invoke({}, thread);
    await graph.updateState(thread, { log: ["by hand"] }, "b1");
    expect((await graph.invoke(null, thread)).log).toEqual(["a", "by hand", "b2", "join"]);
  });
});
