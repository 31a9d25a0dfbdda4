import { getEventListeners } from "node:events";
import { MemorySaver } from "@perdure/checkpoint-memory";
import { interrupt } from "@perdure/core";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { collect, hold, rejection, untilAborted } from "../support/async.ts";
import { chain, logs, loop, parallel, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { headerOf, observe, refusal } from "../support/storage.ts";

withAndWithoutSaver("abort", (open) => {
  test("reaches every running node, and the call rejects with an AbortError", async () => {
    const controller = new AbortController();
    const signals = [];
    const wait = (_, { signal }) => {
      if (signals.push(signal) === 2) setImmediate(() => controller.abort());
      return untilAborted(signal);
    };
    const graph = parallel({ a: wait, b: wait }, { checkpointer: await open() });
    const error = await rejection(graph.invoke({}, { ...thread, signal: controller.signal }));
    expect(error.name).toBe("AbortError");
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
  });

  test("does not wait for a node that ignores it, and starts no other", async () => {
    const [controller, deaf, next] = [new AbortController(), hold(), vi.fn()];
    const graph = chain({ deaf: () => deaf.wait(), next }, { checkpointer: await open() });
    const failure = rejection(graph.invoke({}, { ...thread, signal: controller.signal }));
    await deaf.reached;
    controller.abort("enough");
    expect(await failure).toBe("enough");
    deaf.release();
    await new Promise(setImmediate);
    expect(next).not.toHaveBeenCalled();
  });

  test("a timer can stop a loop whose nodes never wait", async () => {
    const graph = loop(Infinity, undefined, { checkpointer: await open() });
    const config = { ...thread, recursionLimit: Number.MAX_SAFE_INTEGER, signal: AbortSignal.timeout(20) };
    expect((await rejection(graph.invoke({}, config))).name).toBe("TimeoutError");
  });
});

onEachSaver("abort on a thread", (open) => {
  test("a signal that is aborted already leaves no trace", async () => {
    const checkpointer = await open();
    const graph = chain({ a: logs("a") }, { checkpointer });
    const error = await refusal(checkpointer, () =>
      graph.invoke({}, { ...thread, signal: AbortSignal.abort() }),
    );
    expect(error.name).toBe("AbortError");
  });

  test("the thread is free, not due, and continues without its finished nodes", async () => {
    const [checkpointer, controller, slow] = [await open(), new AbortController(), hold()];
    const nodes = { fast: vi.fn(logs("fast")), slow: () => slow.wait().then(logs("slow")) };
    const graph = parallel(nodes, { checkpointer });
    const stream = await graph.stream({}, { ...thread, signal: controller.signal });
    expect((await stream.next()).value).toEqual({ fast: { log: ["fast"] } });
    controller.abort();
    expect((await rejection(stream.next())).name).toBe("AbortError");
    slow.release();

    expect(await graph.getState(thread)).toMatchObject({ status: "aborted", next: ["slow"] });
    expect((await headerOf(checkpointer)).leaseExpiresAt).toBeNull();
    expect((await checkpointer.list({ due: true, limit: 1 })).threads).toEqual([]);
    expect(await graph.invoke(null, thread)).toEqual({ log: ["fast", "slow"] });
    expect(nodes.fast).toHaveBeenCalledTimes(1);
  });
});

describe("no listener or timer outlives its run", () => {
  beforeEach(() => {
    const toFake = ["setTimeout", "clearTimeout", "setInterval", "clearInterval"];
    vi.useFakeTimers({ toFake, shouldAdvanceTime: true });
  });
  afterEach(() => void vi.useRealTimers());

  const leftovers = (signal) => ({
    listeners: getEventListeners(signal, "abort").length,
    timers: vi.getTimerCount(),
  });
  const one = (node) => chain({ node }, { checkpointer: new MemorySaver() });
  const long = () => loop(1000, undefined, { checkpointer: new MemorySaver() });

  test.for(
    Object.entries({
      finishes: (config) => one(async (_, { signal }) => ({ value: signal.aborted })).invoke({}, config),
      pauses: (config) => one(() => interrupt("Go on?")).invoke({}, config),
      fails: (config) => rejection(one(() => Promise.reject(new Error("boom"))).invoke({}, config)),
      "is refused": (config) => rejection(one(logs("a")).invoke(null, config)),
      "is aborted": (config, abort) => rejection(one(() => new Promise(() => abort())).invoke({}, config)),
      "is read to its end": (config) => collect(long().stream({}, config)),
      "is left by its reader": async (config) => {
        const stream = await long().stream({}, config);
        await vi.waitUntil(() => vi.getTimerCount() === 2);
        await stream.return();
      },
    }),
  )("when it %s", async ([, run]) => {
    const controller = new AbortController();
    await run({ ...thread, recursionLimit: 1000, signal: controller.signal }, () => controller.abort());
    expect(leftovers(controller.signal)).toEqual({ listeners: 0, timers: 0 });
  });

  test("when it is aborted while it waits for the thread", async () => {
    const [{ saver, turnedAway }, busy, controller] = [
      observe(new MemorySaver()),
      hold(),
      new AbortController(),
    ];
    const graph = chain({ busy: () => busy.wait() }, { checkpointer: saver });
    const first = graph.invoke({}, thread);
    await busy.reached;
    const second = rejection(graph.invoke({}, { ...thread, signal: controller.signal }));
    await turnedAway();
    controller.abort();
    await second;
    busy.release();
    await first;
    expect(leftovers(controller.signal)).toEqual({ listeners: 0, timers: 0 });
  });
});
