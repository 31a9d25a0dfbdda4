import { Annotation, END, GraphRecursionError, Send, START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { gate, rejection, untilAborted } from "../support/async.ts";
import { chain, failsOnce, logs, loop, onThread, parallel, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";

withAndWithoutSaver("supersteps", (open) => {
  test("writes apply by node name and then by Send, whatever the order of finishing", async () => {
    const order = ["Z", "a", "b", "s0", "s1"];
    const finished = order.map(() => gate());
    const finish = async (name) => {
      const at = order.indexOf(name);
      await finished[at + 1]?.opened;
      setImmediate(finished[at].open);
      return { log: [name] };
    };
    const graph = new StateGraph(State)
      .addNode({ b: () => finish("b"), a: () => finish("a"), Z: () => finish("Z"), A: finish })
      .addConditionalEdges(START, () => [new Send("A", "s0"), "b", new Send("A", "s1"), "a", "Z"])
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: order });
  });

  test("parallel nodes see one state, and a router sees only its own node's writes", async () => {
    const written = gate();
    const graph = new StateGraph(State)
      .addNode("fast", () => {
        setImmediate(written.open);
        return { log: ["fast"] };
      })
      .addNode("slow", async (state) => {
        await written.opened;
        return { log: [`slow saw ${state.log}`] };
      })
      .addNode("report", (seen) => ({ value: seen }))
      .addConditionalEdges(START, () => ["fast", "slow"])
      .addConditionalEdges("slow", ({ log }) => new Send("report", log))
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({ log: ["in"] }, thread)).toEqual({
      log: ["in", "fast", "slow saw in"],
      value: ["in", "slow saw in"],
    });
  });

  test("a node runs once for each step in which something leads to it", async () => {
    const graph = new StateGraph(State)
      .addNode({ a: logs("a"), b: logs("b"), c: logs("c"), meet: logs("meet") })
      .addEdge(START, "a")
      .addEdge(START, "b")
      .addEdge("b", "c")
      .addEdge("a", "meet")
      .addEdge("b", "meet")
      .addEdge("c", "meet")
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["a", "b", "c", "meet", "meet"] });
  });

  test("two writes to a key with no reducer are an error, even if they are equal", async () => {
    const write = () => ({ value: 1 });
    const error = await rejection(
      parallel({ a: write, b: write }, { checkpointer: await open() }).invoke({}, thread),
    );
    expect(error).toMatchObject({
      name: "InvalidUpdateError",
      code: "INVALID_CONCURRENT_GRAPH_UPDATE",
      key: "value",
    });
    for (const name of ['"a"', '"b"']) expect(error.message).toContain(name);
  });

  test("a failure aborts its siblings, waits for them, and is rethrown as it is", async () => {
    const boom = new Error("boom");
    const tidied = vi.fn();
    const nodes = {
      fail: () => Promise.reject(boom),
      wait: (_, { signal }) => untilAborted(signal).finally(() => new Promise(setImmediate).then(tidied)),
    };
    expect(await rejection(parallel(nodes, { checkpointer: await open() }).invoke({}, thread))).toBe(boom);
    expect(tidied).toHaveBeenCalledTimes(1);
  });

  test("several failures make an AggregateError", async () => {
    const errors = [new Error("a"), new Error("b")];
    const nodes = { a: () => Promise.reject(errors[0]), b: () => Promise.reject(errors[1]) };
    const error = await rejection(parallel(nodes, { checkpointer: await open() }).invoke({}, thread));
    expect(error).toBeInstanceOf(AggregateError);
    expect(error.errors).toEqual(errors);
  });

  test.for([[undefined], [null], ["text"], [Object.create(null)]])(
    "a thrown %o is rethrown",
    async ([thrown]) => {
      const graph = chain({ fail: () => Promise.reject(thrown) }, { checkpointer: await open() });
      expect(await rejection(graph.invoke({}, thread))).toBe(thrown);
      if (graph.checkpointer) expect((await graph.getState(thread)).status).toBe("failed");
    },
  );

  test("a node is told its step, its name and the call's options", async () => {
    const look = (_, { metadata, tags, configurable, recursionLimit }) => ({
      value: [
        metadata.langgraph_step,
        metadata.langgraph_node,
        metadata.team,
        tags,
        configurable.region,
        recursionLimit,
      ],
    });
    const config = onThread("t", { tags: ["x"], metadata: { team: "ops" }, configurable: { region: "eu" } });
    const graph = chain({ first: () => {}, look }, { checkpointer: await open() });
    expect((await graph.invoke({}, config)).value).toEqual([2, "look", "ops", ["x"], "eu", 25]);
  });

  test("recursionLimit N lets N steps run, and is 25 by default", async () => {
    const checkpointer = await open();
    expect((await loop(25, undefined, { checkpointer }).invoke({}, onThread("a"))).count).toBe(25);
    const error = await rejection(loop(26, undefined, { checkpointer }).invoke({}, onThread("b")));
    expect(error).toBeInstanceOf(GraphRecursionError);
    expect(error.state.count).toBe(25);
  });

  test("the recursion error carries the last steps' nodes and the state", async () => {
    const graph = new StateGraph(State)
      .addSequence({ ping: logs("ping"), pong: logs("pong") })
      .addEdge(START, "ping")
      .addEdge("pong", "ping")
      .compile({ checkpointer: await open() });
    expect(await rejection(graph.invoke({}, { ...thread, recursionLimit: 3 }))).toMatchObject({
      code: "GRAPH_RECURSION_LIMIT",
      lastSteps: [["ping"], ["pong"], ["ping"]],
      state: { log: ["ping", "pong", "ping"] },
    });
  });
});

onEachSaver("continuing after a failure", (open) => {
  test("a thread at its recursionLimit continues for N more steps", async () => {
    const graph = loop(7, undefined, { checkpointer: await open() });
    const config = { ...thread, recursionLimit: 3 };
    expect((await rejection(graph.invoke({}, config))).state.count).toBe(3);
    expect((await rejection(graph.invoke(null, config))).state.count).toBe(6);
    expect((await graph.invoke(null, config)).count).toBe(7);
  });

  test("only the node that failed runs again", async () => {
    const nodes = { a: failsOnce(new TypeError("boom"), logs("a")), b: vi.fn(logs("b")) };
    await rejection(parallel(nodes, { checkpointer: await open() }).invoke({}, thread));
    const graph = parallel(nodes, { checkpointer: await open() });
    const error = { name: "TypeError", message: "boom" };
    expect(await graph.getState(thread)).toMatchObject({
      status: "failed",
      error,
      values: { log: ["b"] },
      next: ["a"],
      tasks: [
        { name: "a", error },
        { name: "b", result: { log: ["b"] } },
      ],
    });
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b"] });
    expect(nodes.b).toHaveBeenCalledTimes(1);
    expect(await graph.getState(thread)).not.toHaveProperty("error");
  });

  test("only the Send that failed runs again, with its own input", async () => {
    const flaky = failsOnce(new Error("boom"), () => {});
    const work = vi.fn(({ n }) => (n === 1 && flaky()) || { log: [n] });
    const build = async () =>
      new StateGraph(State)
        .addNode("work", work)
        .addConditionalEdges(START, () => [0, 1, 2].map((n) => new Send("work", { n })))
        .addEdge("work", END)
        .compile({ checkpointer: await open() });
    await rejection((await build()).invoke({}, thread));
    expect(await (await build()).invoke(null, thread)).toEqual({ log: [0, 1, 2] });
    expect(work.mock.calls.map(([{ n }]) => n)).toEqual([0, 1, 2, 1]);
  });

  test("a reducer that threw is tried again", async () => {
    const boom = new Error("boom");
    const state = Annotation.Root({
      log: Annotation({ reducer: failsOnce(boom, (all, more) => all.concat(more)), default: () => [] }),
    });
    const graph = parallel({ a: logs("a"), b: logs("b") }, { state, checkpointer: await open() });
    expect(await rejection(graph.invoke({}, thread))).toBe(boom);
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b"] });
  });

  test("invoke(null) on a finished thread gives its state and runs nothing", async () => {
    const a = vi.fn(logs("a"));
    const graph = chain({ a }, { checkpointer: await open() });
    await graph.invoke({}, thread);
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a"] });
    expect(a).toHaveBeenCalledTimes(1);
  });
});
