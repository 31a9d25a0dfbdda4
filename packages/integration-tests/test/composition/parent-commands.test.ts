import {
  Annotation,
  Command,
  END,
  interrupt,
  MessagesAnnotation,
  Send,
  START,
  StateGraph,
} from "@perdure/core";
import { expect, test, vi } from "vitest";
import { rejection } from "../support/async.ts";
import { chain, logs, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { asks, spy, WAYS } from "./nesting.ts";
import { reopening } from "./reopening.ts";

const up = (params) => new Command({ ...params, graph: Command.PARENT });
const exits = (entry, goto) => vi.fn(() => up({ update: { log: [entry] }, goto }));

/** Starts at `sub`, whose commands may lead to `x` and `y`. */
const parent = (sub, options) =>
  new StateGraph(State)
    .addNode("sub", sub, { ends: ["x", "y"] })
    .addNode({ x: logs("x"), y: ({ value }) => ({ log: [`y${value ?? ""}`] }) })
    .addEdge(START, "sub")
    .compile(options);

withAndWithoutSaver("a Command to the parent", (open) => {
  const run = async (sub) => parent(sub, { checkpointer: await open() }).invoke({}, thread);

  test.for(Object.keys(WAYS))("%s, it ends the subgraph, whose other writes stay in it", async (way) => {
    const never = spy("never");
    expect(await run(WAYS[way](chain({ a: logs("a"), exit: exits("exit", "x"), never })))).toEqual({
      log: ["exit", "x"],
    });
    expect(never).not.toHaveBeenCalled();
  });

  test.for(Object.keys(WAYS))("%s, parallel ones all apply", async (way) => {
    const child = parallel({
      a: exits("a", "y"),
      b: async () => up({ update: { log: ["b"] }, goto: "x" }),
      c: exits("c", "x"),
    });
    expect(await run(WAYS[way](child))).toEqual({ log: ["a", "b", "c", "x", "y"] });
  });

  test("those of two graphs that one node calls together all apply", async () => {
    const children = [chain({ a: exits("a", "x") }), chain({ first: logs("first"), b: exits("b", "y") })];
    expect(await run(() => Promise.all(children.map((child) => child.invoke({}))))).toEqual({
      log: ["a", "b", "x", "y"],
    });
  });

  test("it reaches the nearest parent only", async () => {
    const middle = parent(chain({ exit: exits("exit", "x") }));
    expect(await run(middle)).toEqual({ log: ["exit", "x"] });
  });

  test("it can carry Sends, go to END, or come in a list", async () => {
    const sends = [1, 2].map((value) => new Send("y", { value }));
    expect(
      await run(chain({ exit: () => [up({ goto: sends }), up({ update: { log: ["two"] }, goto: END })] })),
    ).toEqual({
      log: ["two", "y1", "y2"],
    });
  });

  test("it adds to the parent's edges", async () => {
    const graph = new StateGraph(State)
      .addNode("sub", chain({ exit: exits("exit", "x") }), { ends: ["x"] })
      .addNode({ after: logs("after"), x: logs("x") })
      .addEdge(START, "sub")
      .addEdge("sub", "after")
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["exit", "after", "x"] });
  });

  test("it may write a key that only the parent has", async () => {
    const state = Annotation.Root({ inner: Annotation });
    expect(await run(chain({ exit: () => up({ update: { value: 1, inner: 2 } }) }, { state }))).toEqual({
      log: [],
      value: 1,
    });
  });

  test.for([
    ["an unknown node", { goto: "z" }, "UNKNOWN_NODE"],
    ["a node of the child", { goto: "exit" }, "UNKNOWN_NODE"],
    ["an unknown key", { update: { valeu: 1 } }, "UNKNOWN_STATE_KEY"],
  ])("%s is an error of the node that named it", async ([, params, code]) => {
    const error = await rejection(run(chain({ exit: () => up(params) })));
    expect([error.code, error.message]).toEqual([code, expect.stringContaining('Node "exit"')]);
  });

  test("at the root it is an error, from a node and as input", async () => {
    const graph = chain({ exit: exits("exit") }, { checkpointer: await open() });
    expect((await rejection(graph.invoke({}, thread))).code).toBe("INVALID_GRAPH_NODE_RETURN_VALUE");
    expect((await rejection(graph.invoke(up({ goto: "exit" }), thread))).code).toBe("INVALID_INPUT");
  });

  test("a handoff that carries the whole conversation repeats no message", async () => {
    const state = MessagesAnnotation;
    const child = chain(
      {
        a: () => ({ messages: ["a"] }),
        exit: ({ messages }) => up({ update: { messages: [...messages, "over"] } }),
      },
      { state },
    );
    const { messages } = await chain({ child }, { state, checkpointer: await open() }).invoke(
      { messages: ["in"] },
      thread,
    );
    expect(messages.map(({ content }) => content)).toEqual(["in", "a", "over"]);
  });
});

onEachSaver("a Command to the parent around a pause", (open) => {
  test.for(Object.keys(WAYS))("%s, one that finished beside a question is kept", async (way) => {
    const a = exits("a", new Send("y", { value: 1 }));
    const child = parallel({ a, b: () => up({ update: { log: [interrupt("ok")] }, goto: "x" }) });
    const graph = reopening(open, (options) => parent(WAYS[way](child), options));
    await graph.invoke({}, thread);
    expect(await graph.invoke(resume("b"), thread)).toEqual({ log: ["a", "b", "x", "y1"] });
    expect(a).toHaveBeenCalledTimes(1);
  });

  test.for(Object.keys(WAYS))("%s, it waits in the log for the parent's other nodes", async (way) => {
    const exit = exits("exit", "x");
    const graph = reopening(open, (options) =>
      new StateGraph(State)
        .addNode("sub", WAYS[way](chain({ exit })), { ends: ["x"] })
        .addNode({ ask: asks("ok"), x: logs("x") })
        .addConditionalEdges(START, () => ["ask", "sub"])
        .compile(options),
    );
    await graph.invoke({}, thread);
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: ["ok: 1", "exit", "x"] });
    expect(exit).toHaveBeenCalledTimes(1);
  });

  test("a subgraph that keeps its state starts from its top after one", async () => {
    const child = chain(
      { a: ({ value = 0 }) => ({ value: value + 1 }), exit: ({ value }) => up({ update: { log: [value] } }) },
      { checkpointer: true },
    );
    const graph = reopening(open, (options) => parent(child, options));
    await graph.invoke({}, thread);
    expect(await graph.invoke({}, thread)).toEqual({ log: [1, 2] });
  });
});
