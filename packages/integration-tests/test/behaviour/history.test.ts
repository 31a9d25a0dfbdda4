import { interrupt, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { collect, hold, rejection } from "../support/async.ts";
import {
  chain,
  logs,
  loop,
  onThread,
  parallel,
  resume,
  State,
  THREAD_ID,
  thread,
} from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { headerOf } from "../support/storage.ts";

const nodes = { a: logs("a"), b: logs("b") };
const outline = ({ metadata, values, next }) => [metadata.step, metadata.source, values.log, next];

test("a graph with no checkpointer has no threads to read", async () => {
  expect((await rejection(chain(nodes).getState(thread))).code).toBe("MISSING_CHECKPOINTER");
  expect((await rejection(collect(chain(nodes).getStateHistory(thread)))).code).toBe("MISSING_CHECKPOINTER");
});

onEachSaver("reading a thread", (open) => {
  test("an unknown thread is empty, and reading does not create it", async () => {
    const checkpointer = await open();
    const graph = chain(nodes, { checkpointer });
    const empty = { values: {}, next: [], tasks: [], interrupts: [], status: "new", config: thread };
    expect(await graph.getState(thread)).toEqual(empty);
    expect(await collect(graph.getStateHistory(thread))).toEqual([]);
    expect(await headerOf(checkpointer)).toBeUndefined();
  });

  test("history is newest first, with steps that count on across runs", async () => {
    const graph = chain(nodes, { checkpointer: await open() });
    await graph.invoke({ log: [1] }, thread);
    await graph.invoke({ log: [2] }, thread);
    const history = await collect(graph.getStateHistory(thread));
    expect(history.map(outline)).toEqual([
      [6, "loop", [1, "a", "b", 2, "a", "b"], []],
      [5, "loop", [1, "a", "b", 2, "a"], ["b"]],
      [4, "loop", [1, "a", "b", 2], ["a"]],
      [3, "input", [1, "a", "b"], [START]],
      [2, "loop", [1, "a", "b"], []],
      [1, "loop", [1, "a"], ["b"]],
      [0, "loop", [1], ["a"]],
      [-1, "input", [], [START]],
    ]);
    expect(history.map(({ parentConfig }) => parentConfig)).toEqual([
      ...history.slice(1).map(({ config }) => config),
      undefined,
    ]);
    expect(history[0]).toEqual(await graph.getState(thread));
    expect(await collect(graph.getStateHistory(thread, { limit: 2 }))).toEqual(history.slice(0, 2));
    for (const snapshot of history) expect(await graph.getState(snapshot.config)).toEqual(snapshot);
  });

  test("a long history is whole, across snapshots", async () => {
    const graph = loop(400, ({ count }) => ({ value: `${count}`.repeat(40) }), {
      checkpointer: await open(),
    });
    await graph.invoke({}, { ...thread, recursionLimit: 400 });
    expect((await headerOf(graph.checkpointer)).snapshot).toBeGreaterThan(0);
    const history = (await collect(graph.getStateHistory(thread))).reverse().slice(2);
    expect(history.map(({ values, metadata }) => [metadata.step, values.count, values.value])).toEqual(
      Array.from({ length: 400 }, (_, at) => [at + 1, at + 1, `${at}`.repeat(40)]),
    );
    expect(await graph.getState(history[200].config)).toEqual(history[200]);
  });

  test("tasks show their paths and results", async () => {
    const graph = new StateGraph(State)
      .addNode(nodes)
      .addConditionalEdges(START, () => ["a", new Send("b", {})])
      .compile({ checkpointer: await open() });
    await graph.invoke({}, thread);
    const [, { tasks }] = await collect(graph.getStateHistory(thread));
    expect(tasks).toMatchObject([
      { name: "b", path: ["__pregel_push", 0, false], result: { log: ["b"] } },
      { name: "a", path: ["__pregel_pull", "a"], result: { log: ["a"] } },
    ]);
  });

  test("finished siblings are folded into the latest state, but not into a named checkpoint", async () => {
    const graph = parallel(
      { a: logs("a"), ask: () => void interrupt("Go on?") },
      { checkpointer: await open() },
    );
    await graph.invoke({}, thread);
    const latest = await graph.getState(thread);
    expect(outline(latest)).toEqual([0, "loop", ["a"], ["ask"]]);
    expect(outline(await graph.getState(latest.config))).toEqual([0, "loop", [], ["a", "ask"]]);
    await graph.invoke(resume(true), thread);
    expect((await graph.getState(latest.config)).interrupts).toEqual([]);
  });

  test("a running thread is read without waiting", async () => {
    const busy = hold();
    const graph = chain({ a: logs("a"), busy: () => busy.wait() }, { checkpointer: await open() });
    const running = graph.invoke({}, thread);
    await busy.reached;
    expect(await graph.getState(thread)).toMatchObject({
      status: "running",
      values: { log: ["a"] },
      next: ["busy"],
    });
    busy.release();
    await running;
  });

  test("a checkpoint id that is not the thread's is an error", async () => {
    const graph = chain(nodes, { checkpointer: await open() });
    for (const id of [THREAD_ID, "other"]) await graph.invoke({}, onThread(id));
    const foreign = (await graph.getState(onThread("other"))).config.configurable.checkpoint_id;
    for (const checkpoint_id of [foreign, "latest", ""]) {
      const error = await rejection(graph.getState(onThread(THREAD_ID, { configurable: { checkpoint_id } })));
      expect(error.code).toBe("UNKNOWN_CHECKPOINT");
    }
  });
});
