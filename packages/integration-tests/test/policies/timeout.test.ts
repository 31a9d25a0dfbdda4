import { interrupt, NodeTimeoutError, Send, START, StateGraph } from "@perdure/core";
import { task } from "@perdure/functional";
import { describe, expect, test, vi } from "vitest";
import { collect, hold, rejection, thrownBy, untilAborted } from "../support/async.ts";
import { chain, logs, loop, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { fastForward, never, single, sleep, useVirtualTime } from "./fixtures.ts";

useVirtualTime();

const run = (node, timeout, more) => fastForward(single(node, { timeout, ...more }).invoke({}));

/** A node that takes 300 ms, and calls `signal` every 60. */
const pulsing = (signal) => async (_, runtime) => {
  for (let beat = 0; beat < 5; beat++) await sleep(60).then(() => signal(runtime));
  return { log: ["done"] };
};

describe("a run timeout", () => {
  test.for([
    ["gives in", (signal) => untilAborted(signal)],
    ["ignores it", never],
    ["returns after all", (signal) => untilAborted(signal).catch(logs("late"))],
  ])("aborts the signal, and fails a node that %s", async ([, work]) => {
    const signals = [];
    const error = await rejection(run((_, { signal }) => signals.push(signal) && work(signal), 100));
    expect(error).toBeInstanceOf(NodeTimeoutError);
    expect(error).toMatchObject({
      code: "NODE_TIMEOUT",
      node: "node",
      kind: "run",
      timeout: 100,
      elapsed: 100,
    });
    expect(signals[0].reason).toBe(error);
  });

  test("spares a node that ends in time", async () => {
    expect(await run(() => sleep(99).then(logs("done")), 100)).toEqual({ log: ["done"] });
  });

  test("is not put off by heartbeats", async () => {
    const node = pulsing(({ heartbeat }) => heartbeat());
    const error = await rejection(run(node, { runTimeout: 200, idleTimeout: 100 }));
    expect(error).toMatchObject({ kind: "run", timeout: 200, elapsed: 200 });
  });

  test("starts afresh for each attempt, and a late attempt streams nothing", async () => {
    const node = async (_, { executionInfo: { nodeAttempt }, writer }) => {
      await sleep(nodeAttempt === 1 ? 150 : 90);
      writer(nodeAttempt);
      return { value: nodeAttempt };
    };
    const graph = single(node, { timeout: 100, retryPolicy: { initialInterval: 10, jitter: false } });
    expect(await fastForward(collect(graph.stream({}, { streamMode: ["custom", "updates"] })))).toEqual([
      ["custom", 2],
      ["updates", { node: { value: 2 } }],
    ]);
  });

  test("fails a node that blocked past it", async () => {
    vi.useRealTimers();
    const block = () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30);
    const error = await rejection(single(block, { timeout: 5 }).invoke({}));
    expect(error).toMatchObject({ code: "NODE_TIMEOUT", kind: "run" });
  });

  test("reaches the nodes of a subgraph", async () => {
    const signals = [];
    const child = chain({ inner: (_, { signal }) => signals.push(signal) && never() });
    expect(await rejection(run(child, 100))).toMatchObject({ code: "NODE_TIMEOUT", node: "node" });
    expect(signals[0].aborted).toBe(true);
  });

  test("does not count the wait for a turn under maxConcurrency", async () => {
    const graph = new StateGraph(State)
      .addNode("work", (name) => sleep(60).then(logs(name)), { timeout: 100 })
      .addConditionalEdges(START, () => ["a", "b", "c"].map((name) => new Send("work", name)))
      .compile();
    expect(await fastForward(graph.invoke({}, { maxConcurrency: 1 }))).toEqual({ log: ["a", "b", "c"] });
  });
});

describe("an idle timeout", () => {
  const ping = task("ping", () => {});
  const SIGNS = Object.entries({
    "custom chunks": pulsing(({ writer }) => writer("working")),
    tokens: pulsing(({ streamMessage }) => streamMessage("word")),
    tasks: pulsing(() => ping()),
    "a subgraph's steps": () =>
      loop(5, () => sleep(60))
        .invoke({})
        .then(logs("done")),
  });

  test.for(SIGNS)("is put off by %s", async ([, node]) => {
    expect(await run(node, { idleTimeout: 100 })).toEqual({ log: ["done"] });
  });

  test.for(SIGNS)("that wants heartbeats is not put off by %s", async ([, node]) => {
    const error = await rejection(run(node, { idleTimeout: 100, refreshOn: "heartbeat" }));
    expect(error).toMatchObject({ code: "NODE_TIMEOUT", kind: "idle", timeout: 100, elapsed: 100 });
  });

  test("is put off by heartbeats, a subgraph's too", async () => {
    const [node, timeout] = [
      pulsing(({ heartbeat }) => heartbeat()),
      { idleTimeout: 100, refreshOn: "heartbeat" },
    ];
    expect(await run(node, timeout)).toEqual({ log: ["done"] });
    expect(await run(chain({ node }), timeout)).toEqual({ log: ["done"] });
  });

  test("counts from the last sign of progress", async () => {
    const node = (_, { heartbeat }) => sleep(70).then(heartbeat).then(never);
    expect(await rejection(run(node, { idleTimeout: 100 }))).toMatchObject({ kind: "idle", elapsed: 170 });
  });
});

onEachSaver("a timeout on a thread", (open) => {
  test("of a Send wins over its node's, and outlasts a pause", async () => {
    const stuck = hold();
    const build = async () =>
      new StateGraph(State)
        .addNode("work", () => interrupt("Start?") && stuck.wait(), { timeout: 50 })
        .addConditionalEdges(START, () => new Send("work", {}, { timeout: 200 }))
        .compile({ checkpointer: await open() });
    await (await build()).invoke({}, thread);
    await vi.advanceTimersByTimeAsync(1000);
    const failure = rejection((await build()).invoke(resume(true), thread));
    await stuck.reached;
    await vi.advanceTimersByTimeAsync(200);
    expect(await failure).toMatchObject({ code: "NODE_TIMEOUT", node: "work", timeout: 200 });
  });

  test("fails the thread, drops the late result, and lets it continue", async () => {
    const stuck = hold();
    const slow = single(() => stuck.wait(), { timeout: 100 }, { checkpointer: await open() });
    const failure = rejection(slow.invoke({}, thread));
    await stuck.reached;
    await vi.advanceTimersByTimeAsync(100);
    await failure;
    stuck.release({ log: ["late"] });
    const graph = single(logs("again"), { timeout: 100 }, { checkpointer: await open() });
    expect(await graph.getState(thread)).toMatchObject({
      status: "failed",
      next: ["node"],
      tasks: [{ error: { name: "NodeTimeoutError", code: "NODE_TIMEOUT" } }],
    });
    expect(await graph.invoke(null, thread)).toEqual({ log: ["again"] });
  });
});

test.for([0, -1, 2 ** 32, "5s", { run_timeout: 5 }, { idleTimeout: 5, refreshOn: "never" }])(
  "the timeout %j is refused",
  (timeout) => {
    expect(thrownBy(() => single(logs("a"), { timeout })).code).toBe("INVALID_OPTION");
    expect(thrownBy(() => new Send("a", {}, { timeout })).code).toBe("INVALID_OPTION");
  },
);
