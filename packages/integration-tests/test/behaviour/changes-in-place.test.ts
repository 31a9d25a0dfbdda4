import { Annotation, END, interrupt, Send, START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { collect, rejection } from "../support/async.ts";
import { chain, logs, loop, onThread, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";

function pushAll(all, more) {
  all.push(...more);
  return all;
}

const Pushing = Annotation.Root({ log: Annotation({ reducer: pushAll, default: () => [] }) });

function addLine({ value }) {
  value.lines.push(value.lines.length);
  return { value };
}

withAndWithoutSaver("changes in place that are returned", (open) => {
  test("the caller's input is left alone", async () => {
    const input = { value: { lines: [] } };
    const graph = chain({ addLine }, { checkpointer: await open() });
    expect((await graph.invoke(input, thread)).value).toEqual({ lines: [0] });
    expect(input).toEqual({ value: { lines: [] } });
  });

  test("a reducer that changes its left argument does not change the first write", async () => {
    const state = Annotation.Root({ log: Annotation({ reducer: pushAll }) });
    const first = ["a"];
    const graph = chain({ a: () => ({ log: first }), b: logs("b") }, { state, checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["a", "b"] });
    expect(first).toEqual(["a"]);
  });

  test("chunks that were streamed are not changed by a later node", async () => {
    const graph = chain({ a: addLine, b: addLine }, { checkpointer: await open() });
    const config = { ...thread, streamMode: ["values", "updates"] };
    expect(await collect(graph.stream({ value: { lines: [] } }, config))).toEqual([
      ["values", { log: [], value: { lines: [] } }],
      ["updates", { a: { value: { lines: [0] } } }],
      ["values", { log: [], value: { lines: [0] } }],
      ["updates", { b: { value: { lines: [0, 1] } } }],
      ["values", { log: [], value: { lines: [0, 1] } }],
    ]);
  });

  test("chunks that were streamed are not changed by a reducer", async () => {
    const graph = chain({ a: logs("a"), b: logs("b") }, { state: Pushing, checkpointer: await open() });
    const chunks = await collect(graph.stream({}, { ...thread, streamMode: "values" }));
    expect(chunks.slice(-2)).toEqual([{ log: ["a"] }, { log: ["a", "b"] }]);
  });

  test("under a router, an update goes through the reducer once", async () => {
    const reducer = vi.fn(pushAll);
    const keys = { log: Annotation({ reducer, default: () => [] }) };
    const graph = loop(3, ({ count }) => ({ log: [count] }), { keys, checkpointer: await open() });
    expect((await graph.invoke({}, thread)).log).toEqual([0, 1, 2]);
    expect(reducer).toHaveBeenCalledTimes(3);
  });

  test.for([
    ["its left argument", Pushing, (state) => state.log, (entry) => [entry]],
    [
      "a list inside its left argument",
      Annotation.Root({
        log: Annotation({
          reducer: (book, entry) => {
            book.entries.push(entry);
            return book;
          },
          default: () => ({ entries: [] }),
        }),
      }),
      (state) => state.log.entries,
      (entry) => entry,
    ],
  ])(
    "parallel routers do not repeat the writes of a reducer that changes %s",
    async ([, state, read, write]) => {
      const seen = [];
      const look = (current) => {
        seen.push([...read(current)]);
        return END;
      };
      const graph = new StateGraph(state)
        .addNode({ a: () => ({ log: write("a") }), b: () => ({ log: write("b") }) })
        .addConditionalEdges(START, () => ["a", "b"])
        .addConditionalEdges("a", look)
        .addConditionalEdges("b", look)
        .compile({ checkpointer: await open() });
      expect(read(await graph.invoke({}, thread))).toEqual(["a", "b"]);
      expect(seen).toEqual([["a"], ["b"]]);
    },
  );

  test("a list that is changed and returned goes through its reducer as returned", async () => {
    const grow = ({ log }) => {
      log.push("b");
      return { log };
    };
    const graph = chain({ grow }, { checkpointer: await open() });
    const output = await graph.invoke({ log: ["a"] }, thread);
    expect(output).toEqual({ log: ["a", "b", "a", "b"] });
    if (graph.checkpointer) expect((await graph.getState(thread)).values).toEqual(output);
  });

  test("Sends that share an input do not see each other's changes to it", async () => {
    const job = { lines: [] };
    const graph = new StateGraph(State)
      .addNode("work", ({ lines }) => ({ log: [lines.push("mine")] }))
      .addConditionalEdges(START, () => [new Send("work", job), new Send("work", job)])
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: [1, 1] });
  });
});

onEachSaver("changes in place and the log", (open) => {
  const historyOf = async (key, state = State) => {
    const graph = chain({ idle: () => {} }, { state, checkpointer: await open() });
    return (await collect(graph.getStateHistory(thread))).map(({ values }) => values[key]).reverse();
  };

  test("a node's returned change is stored at each checkpoint", async () => {
    await chain({ a: addLine, b: addLine }, { checkpointer: await open() }).invoke(
      { value: { lines: [] } },
      thread,
    );
    expect(await historyOf("value")).toEqual([undefined, { lines: [] }, { lines: [0] }, { lines: [0, 1] }]);
  });

  test("a reducer's change is stored at each checkpoint", async () => {
    const graph = chain({ a: logs("a"), b: logs("b") }, { state: Pushing, checkpointer: await open() });
    await graph.invoke({ log: ["in"] }, thread);
    expect(await historyOf("log", Pushing)).toEqual([[], ["in"], ["in", "a"], ["in", "a", "b"]]);
  });

  test("a change beside a pause ends as it would with no pause", async () => {
    const grow = ({ log }) => {
      log.push("b");
      return { log };
    };
    const build = async (ask) => parallel({ ask, grow }, { checkpointer: await open() });
    const undisturbed = await (await build(() => {})).invoke({ log: ["a"] }, onThread("other"));
    const ask = () => void interrupt("Go on?");
    await (await build(ask)).invoke({ log: ["a"] }, thread);
    expect(await (await build(ask)).invoke(resume(true), thread)).toEqual(undisturbed);
  });

  test("a change made before a pause is not made twice", async () => {
    const ask = (state) => {
      const update = addLine(state);
      interrupt("Go on?");
      return update;
    };
    const graph = chain({ ask }, { checkpointer: await open() });
    await graph.invoke({ value: { lines: [] } }, thread);
    expect((await graph.invoke(resume(true), thread)).value).toEqual({ lines: [0] });
  });

  test.for([
    ["a list", () => ({ lines: [] }), ({ value }) => value.lines.push(1)],
    ["a Map", () => new Map(), ({ value }) => value.set("a", 1)],
    ["a Date", () => new Date(0), ({ value }) => value.setTime(1)],
    ["a typed array", () => new Uint8Array(2), ({ value }) => value.fill(1)],
    ["the state object", () => 1, (state) => Object.assign(state, { value: 2 })],
  ])("a change to %s that is not returned is an error naming the key", async ([, make, change]) => {
    const graph = chain(
      { sly: (state) => void change(state), next: logs("next") },
      { checkpointer: await open() },
    );
    const error = await rejection(graph.invoke({ value: make() }, thread));
    expect(error).toMatchObject({ code: "CHANGED_IN_PLACE", key: "value", node: "sly" });
    expect((await graph.getState(thread)).values).toEqual({ log: [], value: make() });
  });

  test("a change under a key that the node appends to is stored or refused, never lost", async () => {
    const sly = ({ log }) => {
      log[0].read = true;
      return { log: ["more"] };
    };
    const graph = chain({ sly }, { checkpointer: await open() });
    const outcome = await graph.invoke({ log: [{ read: false }] }, thread).catch((error) => error);
    // Storing the change keeps the promise as well as refusing it does.
    if (outcome instanceof Error) expect(outcome).toMatchObject({ code: "CHANGED_IN_PLACE", key: "log" });
    else expect((await graph.getState(thread)).values).toEqual(outcome);
  });

  test.for([
    ["finishes", 20, {}],
    ["reaches its recursionLimit", 100, { recursionLimit: 20 }],
  ])(
    "a change to a large value deep in a loop is found by the time that it %s",
    async ([, turns, options]) => {
      const sly = ({ count, value }) => {
        if (count === 12) value[500].text = "changed";
      };
      const value = Array.from({ length: 1000 }, (_, at) => ({ text: `line ${at}`.padEnd(100) }));
      const graph = loop(turns, sly, { checkpointer: await open() });
      const error = await rejection(graph.invoke({ value }, { ...thread, ...options }));
      expect(error).toMatchObject({ code: "CHANGED_IN_PLACE", key: "value" });
    },
  );

  test("a change by a router is an error too", async () => {
    const graph = new StateGraph(State)
      .addNode("a", logs("a"))
      .addEdge(START, "a")
      .addConditionalEdges("a", ({ value }) => value.pop())
      .compile({ checkpointer: await open() });
    const error = await rejection(graph.invoke({ value: [END] }, thread));
    expect(error).toMatchObject({ code: "CHANGED_IN_PLACE", key: "value" });
  });
});
