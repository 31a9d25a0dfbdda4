import { Annotation, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { rejection } from "../support/async.ts";
import {
  chain,
  failsOnce,
  list,
  logs,
  onThread,
  resume,
  State,
  THREAD_ID,
  thread,
} from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { headerOf, storedText } from "../support/storage.ts";
import { asks, nest, spy, WAYS } from "./nesting.ts";
import { before, reopening } from "./reopening.ts";

const Counting = Annotation.Root({ ...State.spec, calls: Annotation({ default: () => 0 }) });
const count = ({ calls }) => ({ calls: calls + 1, log: [calls + 1] });
const counter = (checkpointer, more) => chain({ count, ...more }, { state: Counting, checkpointer });
const at = (checkpoint_ns) => onThread(THREAD_ID, { configurable: { checkpoint_ns } });

test("checkpointer: true needs a saver above it", async () => {
  for (const graph of [counter(true), chain({ sub: counter(true) })])
    expect((await rejection(graph.invoke({}, thread))).code).toBe("MISSING_CHECKPOINTER");
});

onEachSaver("a subgraph with no checkpointer of its own", (open) => {
  test.for(Object.keys(WAYS))("%s, it starts afresh on each call", async (way) => {
    const graph = reopening(open, (options) => nest(counter(), way, 2, options));
    await graph.invoke({}, thread);
    expect(await graph.invoke({}, thread)).toEqual({ log: [1, 1] });
  });

  test.for(Object.keys(WAYS))("%s, the parent's saver wins over the child's", async (way) => {
    const child = counter(await open(), { ask: asks("ok") });
    const graph = reopening(open, (options) => nest(child, way, 1, options));
    await graph.invoke({}, thread);
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: [1, "ok: 1"] });
    expect(await headerOf(await open())).toMatchObject({ status: "done" });
  });

  test.for(Object.keys(WAYS))("%s, a child compiled with the parent's saver is a subgraph", async (way) => {
    const graph = reopening(open, (options) =>
      nest(counter(options.checkpointer, { ask: asks("ok") }), way, 1, options),
    );
    await graph.invoke({}, thread);
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: [1, "ok: 1"] });
  });
});

onEachSaver("a subgraph with checkpointer: true", (open) => {
  test.for([1, 3])(
    "%i deep, it keeps its state for each thread, and hands back only new writes",
    async (depth) => {
      const graph = reopening(open, (options) => nest(counter(true), "as a node", depth, options));
      for (const _ of [1, 2]) await graph.invoke({}, thread);
      expect(await graph.invoke({}, thread)).toEqual({ log: [1, 2, 3] });
      expect(await graph.invoke({}, onThread("other"))).toEqual({ log: [1] });
      expect((await graph.getState(at(Array(depth).fill("sub").join("|")))).values.calls).toBe(3);
    },
  );

  test("called in a node, each call in turn has a state of its own", async () => {
    const child = counter(true);
    const call = async () => ({
      value: [(await child.invoke({})).calls, (await child.invoke({ calls: 10 })).log],
    });
    const graph = reopening(open, (options) => chain({ call }, options));
    await graph.invoke({}, thread);
    expect((await graph.invoke({}, thread)).value).toEqual([2, [11, 11]]);
  });

  test("it pauses and resumes on every call, with new question ids", async () => {
    const graph = reopening(open, (options) => chain({ sub: counter(true, { ask: asks("ok") }) }, options));
    const ids = new Set();
    for (const answer of ["x", "y"]) {
      ids.add((await graph.invoke({}, thread)).__interrupt__[0].id);
      await graph.invoke(resume(answer), thread);
    }
    expect((await graph.getState(thread)).values).toEqual({ log: [1, "ok: x", 2, "ok: y"] });
    expect(ids.size).toBe(2);
  });

  test("new input over its pause hands back nothing of the dropped call", async () => {
    const graph = reopening(open, (options) => chain({ sub: counter(true, { ask: asks("ok") }) }, options));
    await graph.invoke({}, thread);
    await graph.invoke({}, thread);
    expect((await graph.getState(thread)).interrupts).toHaveLength(1);
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: [2, "ok: 1"] });
  });

  test("two calls in one step are refused", async () => {
    const graph = new StateGraph(State)
      .addNode("sub", counter(true))
      .addConditionalEdges(START, () => [new Send("sub", {}), new Send("sub", {})])
      .compile({ checkpointer: await open() });
    expect((await rejection(graph.invoke({}, thread))).code).toBe("SUBGRAPH_BUSY");
  });

  test("a fork of the parent takes its state back too", async () => {
    const graph = reopening(open, (options) => chain({ sub: counter(true) }, options));
    for (const _ of [1, 2, 3]) await graph.invoke({}, thread);
    const second = (await graph.history(thread)).filter(({ next }) => next[0] === "sub")[1];
    expect(await graph.invoke(null, second.config)).toEqual({ log: [1, 2] });
    expect(await graph.invoke({}, thread)).toEqual({ log: [1, 2, 3] });
  });

  test("its state can be updated between calls", async () => {
    const graph = reopening(open, (options) => chain({ sub: counter(true) }, options));
    await graph.invoke({}, thread);
    await graph.updateState(at("sub"), { calls: 10 });
    expect(await graph.invoke({}, thread)).toEqual({ log: [1, 11] });
  });

  test("its state and history outlast the thread's snapshots", async () => {
    const state = Annotation.Root({ notes: list(), value: Annotation });
    const child = chain({ note: ({ value }) => ({ notes: [value[0]] }) }, { state, checkpointer: true });
    const graph = reopening(open, (options) => chain({ child }, options));
    const letters = [..."abcdefghijklmnopqrst"];
    for (const letter of letters) await graph.invoke({ value: letter.repeat(2000) }, thread);
    expect((await headerOf(await open())).snapshot).toBeGreaterThan(0);
    expect((await graph.getState(at("child"))).values.notes).toEqual(letters);
    const steps = (await graph.history(at("child"))).map(({ metadata }) => metadata.step);
    expect(steps).toEqual(Array.from({ length: 60 }, (_, nth) => 58 - nth));
  });
});

onEachSaver("a subgraph with checkpointer: false", (open) => {
  test.for(Object.keys(WAYS))("%s, it runs from its start after a failure", async (way) => {
    const a = spy("a");
    const child = chain({ a, b: failsOnce(new Error("Once."), logs("b")) }, { checkpointer: false });
    const graph = reopening(open, (options) => nest(child, way, 2, options));
    await rejection(graph.invoke({}, thread));
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b"] });
    expect(a).toHaveBeenCalledTimes(2);
  });

  test("nothing of it, or of the graphs under it, is stored", async () => {
    const state = Annotation.Root({ ...State.spec, secret: Annotation });
    const leaf = chain({ a: () => ({ secret: { text: "private", call() {} }, log: ["a"] }) }, { state });
    const graph = reopening(open, (options) =>
      chain({ sub: chain({ leaf }, { state, checkpointer: false }) }, options),
    );
    expect(await graph.invoke({}, thread)).toEqual({ log: ["a"] });
    expect(await storedText(await open())).not.toContain("private");
    const { state: config } = before("sub", await graph.history(thread)).tasks[0];
    expect(config ? await graph.history(config) : []).toEqual([]);
  });

  test("a question in it is an error, as it could never be answered", async () => {
    const child = chain({ ask: asks("ok") }, { checkpointer: false });
    const graph = chain({ child }, { checkpointer: await open() });
    expect(await rejection(graph.invoke({}, thread))).toMatchObject({
      code: "MISSING_CHECKPOINTER",
      node: "ask",
    });
  });
});
