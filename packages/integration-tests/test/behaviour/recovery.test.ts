import { interrupt, Send, START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { hold, rejection, untilAborted } from "../support/async.ts";
import {
  chain,
  failsOnce,
  logs,
  loop,
  onThread,
  parallel,
  resume,
  State,
  THREAD_ID,
  thread,
} from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { crashable, headerOf, recordsOf, SHORT_LEASE_MS, storedText } from "../support/storage.ts";

const leaseMs = SHORT_LEASE_MS;

/** Starts `build(options, crash)` on the thread, and resolves once its run has met the crash that a node caused. */
async function crashRun(inner, build, config = thread) {
  const { saver, crash } = crashable(inner);
  const error = await rejection(build({ checkpointer: saver, leaseMs }, crash).invoke({}, config));
  expect(error.code).toBe("STORAGE_CLOSED");
}

const noCrash = () => {};

onEachSaver("a crashed run", (open) => {
  const counting = (options, crash) => loop(10, ({ count }) => void (count === 3 && crash()), options);
  const steps = (options, crash) =>
    chain({ a: logs("a"), b: () => crash() ?? { log: ["b"] }, c: logs("c"), d: logs("d") }, options);

  test("keeps its recursionLimit, and the steps that it has used", async () => {
    await crashRun(await open(), counting, { ...thread, recursionLimit: 5 });
    const error = await rejection(counting({ checkpointer: await open() }, noCrash).invoke(null, thread));
    expect(error).toMatchObject({ code: "GRAPH_RECURSION_LIMIT", state: { count: 5 } });
  });

  test.for([[{ interruptBefore: ["d"] }], [{ interruptAfter: ["c"] }]])("keeps its %j", async ([options]) => {
    await crashRun(await open(), steps, { ...thread, ...options });
    const graph = steps({ checkpointer: await open() }, noCrash);
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b", "c"], __interrupt__: [] });
  });

  test("keeps its options across a second crash", async () => {
    await crashRun(await open(), counting, { ...thread, recursionLimit: 5 });
    const { saver, crash } = crashable(await open());
    await rejection(counting({ checkpointer: saver, leaseMs }, crash).invoke(null, thread));
    const error = await rejection(counting({ checkpointer: await open() }, noCrash).invoke(null, thread));
    expect(error.state.count).toBe(5);
  });

  test("is finished under its own options, not those of the input that finds it", async () => {
    await crashRun(await open(), steps);
    const graph = steps({ checkpointer: await open() }, noCrash);
    const { log } = await graph.invoke({ log: ["new"] }, { ...thread, interruptBefore: ["c"] });
    expect(log).toEqual(["a", "b", "c", "d", "new", "a", "b"]);
  });

  test("is not finished without the context that it had", async () => {
    await crashRun(await open(), steps, { ...thread, context: { apiKey: "k" } });
    const graph = steps({ checkpointer: await open() }, noCrash);
    const error = await rejection(graph.invoke({}, thread));
    expect(error.code).toBe("CONTEXT_MISSING");
    expect(error.message).toContain("apiKey");
    expect((await graph.invoke({}, { ...thread, context: { apiKey: "k" } })).log.join("")).toBe("abcdabcd");
  });

  test("repeats no sibling that had finished", async () => {
    const [{ saver, crash }, slow] = [crashable(await open()), hold()];
    const nodes = { fast: vi.fn(logs("fast")), slow: () => slow.wait().then(logs("slow")) };
    const stream = await parallel(nodes, { checkpointer: saver, leaseMs }).stream({}, thread);
    await stream.next();
    crash();
    slow.release();
    await rejection(stream.next());
    expect(await parallel(nodes, { checkpointer: await open() }).invoke(null, thread)).toEqual({
      log: ["fast", "slow"],
    });
    expect(nodes.fast).toHaveBeenCalledTimes(1);
  });
});

onEachSaver("a lease that lapses", (open) => {
  /** A saver whose renewals get nowhere until `stall` is released. */
  const stalling = async (stall) =>
    intercept(await open(), (method, _request, proceed) =>
      method === "renew" ? stall.wait().then(proceed) : proceed(),
    );

  test("still commits if nobody took it", async () => {
    const checkpointer = await stalling(hold());
    const lapsed = async () => (await checkpointer.list({ due: true, limit: 1 })).threads.length > 0;
    const outlast = () => vi.waitUntil(lapsed, { timeout: 10_000 }).then(logs("late"));
    expect(await chain({ outlast }, { checkpointer, leaseMs }).invoke({}, thread)).toEqual({ log: ["late"] });
  });

  test("aborts its run through the signal once another has taken it", async () => {
    const [stall, busy] = [hold(), hold()];
    const work = (_, { signal }) => Promise.race([busy.wait(signal), untilAborted(signal)]);
    const stale = rejection(
      chain({ work }, { checkpointer: await stalling(stall), leaseMs }).invoke({}, thread),
    );
    const signal = await busy.reached;
    const checkpointer = await open();
    expect(await chain({ work: logs("new") }, { checkpointer }).invoke(null, thread)).toEqual({
      log: ["new"],
    });
    const before = [await headerOf(checkpointer), await recordsOf(checkpointer)];
    stall.release();
    expect((await stale).code).toBe("LEASE_LOST");
    expect(signal.reason.code).toBe("LEASE_LOST");
    expect([await headerOf(checkpointer), await recordsOf(checkpointer)]).toEqual(before);
  });
});

onEachSaver("idempotencyKey", (open) => {
  test("is the same after a pause, a failure and a crash", async () => {
    const keys = [];
    const flaky = failsOnce(new Error("boom"), noCrash);
    const { saver, crash } = crashable(await open());
    const pay = (_, { idempotencyKey }) => {
      keys.push(idempotencyKey);
      interrupt("Approve?");
      flaky();
      crash();
    };
    const graph = chain({ pay }, { checkpointer: saver, leaseMs });
    await graph.invoke({}, thread);
    const [{ id }] = (await graph.getState(thread)).tasks;
    await rejection(graph.invoke(resume(true), thread));
    await rejection(graph.invoke(null, thread));
    await chain({ pay }, { checkpointer: await open() }).invoke(null, thread);
    expect(keys).toEqual([id, id, id, id]);
    expect(id).toMatch(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
  });

  test("differs for each node, Send, loop pass, input and thread", async () => {
    const keys = [];
    const note = (_, { idempotencyKey }) => void keys.push(idempotencyKey);
    const checkpointer = await open();
    const fan = new StateGraph(State)
      .addNode({ a: note, b: note })
      .addConditionalEdges(START, () => ["a", "b", new Send("a", {}), new Send("a", {})])
      .compile({ checkpointer });
    for (const id of ["one", "one", "two"]) await fan.invoke({}, onThread(id));
    await loop(3, note, { checkpointer }).invoke({}, thread);
    for (const _ of [1, 2]) await loop(1, note).invoke({});
    expect(keys).toHaveLength(17);
    expect(new Set(keys).size).toBe(17);
  });
});

onEachSaver("secrets", (open) => {
  test("in context and configurable reach the nodes, and are never stored", async () => {
    const checkpointer = await open();
    const config = onThread(THREAD_ID, {
      context: { apiKey: "hunter2" },
      configurable: { db: { password: "hunter2" } },
    });
    const seen = new Set();
    const flaky = failsOnce(new Error("boom"), noCrash);
    const turn = ({ count }, { context, configurable }) => {
      seen.add(context.apiKey).add(configurable.db.password);
      if (count === 1) flaky(interrupt("Go on?"));
      return { value: `${count}`.repeat(500) };
    };
    const graph = loop(24, turn, { checkpointer });
    await graph.invoke({}, config);
    await rejection(graph.invoke(resume(true), config));
    await graph.invoke(null, config);
    expect([...seen]).toEqual(["hunter2"]);
    const entries = await checkpointer.readEntries({ threadId: THREAD_ID, limit: Infinity });
    const all = [
      await storedText(checkpointer),
      await headerOf(checkpointer),
      entries,
      await graph.getState(config),
    ];
    expect(JSON.stringify(all)).not.toContain("hunter2");
  });

  test("in a context that is a string or a list are not stored either", async () => {
    const checkpointer = await open();
    const graph = chain({ a: logs("a") }, { checkpointer });
    for (const context of ["hunter2", ["hunter2"]]) await graph.invoke({}, { ...thread, context });
    expect(await storedText(checkpointer)).not.toContain("hunter2");
  });
});
