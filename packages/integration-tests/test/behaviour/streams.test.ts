import { interrupt } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { collect, hold, rejection, untilAborted } from "../support/async.ts";
import { chain, logs, loop, parallel, resume, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { headerOf } from "../support/storage.ts";

/** How many unread chunks a run may be ahead of its reader. */
const BUFFER = 64;
const TURNS = 150;
const long = { ...thread, recursionLimit: TURNS };
const ask = () => ({ value: interrupt("Approve?") });

withAndWithoutSaver("stream modes", (open) => {
  const nodes = { a: logs("a"), quiet: () => {}, b: () => ({ value: 1 }) };

  test("updates, the default, gives each node's update", async () => {
    const graph = chain(nodes, { checkpointer: await open() });
    expect(await collect(graph.stream({}, thread))).toEqual([
      { a: { log: ["a"] } },
      { quiet: {} },
      { b: { value: 1 } },
    ]);
  });

  test("values gives the state after each step that wrote", async () => {
    const graph = chain(nodes, { checkpointer: await open() });
    expect(await collect(graph.stream({ log: ["in"] }, { ...thread, streamMode: "values" }))).toEqual([
      { log: ["in"] },
      { log: ["in", "a"] },
      { log: ["in", "a"], value: 1 },
    ]);
  });

  test("a list of modes labels each chunk, also when invoke collects them", async () => {
    const graph = chain({ a: logs("a") }, { checkpointer: await open() });
    expect(await graph.invoke({}, { ...thread, streamMode: ["updates"] })).toEqual([
      ["updates", { a: { log: ["a"] } }],
    ]);
  });

  test("an update arrives while its sibling still runs", async () => {
    const slow = hold();
    const graph = parallel(
      { a: () => slow.wait().then(logs("a")), b: logs("b") },
      { checkpointer: await open() },
    );
    const stream = await graph.stream({}, thread);
    expect((await stream.next()).value).toEqual({ b: { log: ["b"] } });
    slow.release();
    expect(await collect(stream)).toEqual([{ a: { log: ["a"] } }]);
  });

  test("a failure comes after the chunks before it", async () => {
    const boom = new Error("boom");
    const graph = chain({ a: logs("a"), b: () => Promise.reject(boom) }, { checkpointer: await open() });
    const stream = await graph.stream({}, thread);
    expect((await stream.next()).value).toEqual({ a: { log: ["a"] } });
    expect(await rejection(stream.next())).toBe(boom);
  });

  test("it is a web stream too", async () => {
    const stream = await chain(nodes, { checkpointer: await open() }).stream({}, thread);
    const names = new TransformStream({ transform: (chunk, out) => out.enqueue(Object.keys(chunk)[0]) });
    expect(await collect(stream.pipeThrough(names))).toEqual(["a", "quiet", "b"]);
  });

  test("a slow reader holds the run at the buffer, and misses nothing", async () => {
    const leads = [];
    const counts = [];
    const graph = loop(TURNS, ({ count }) => void leads.push(count - counts.length), {
      checkpointer: await open(),
    });
    const stream = await graph.stream({}, long);
    await vi.waitUntil(() => leads.length >= BUFFER, { interval: 5, timeout: 10_000 });
    for await (const { turn } of stream) {
      counts.push(turn.count);
      await new Promise(setImmediate);
    }
    expect(counts).toEqual(Array.from({ length: TURNS }, (_, at) => at + 1));
    expect(Math.max(...leads)).toBeLessThanOrEqual(BUFFER);
  });
});

onEachSaver("streams on a thread", (open) => {
  test("a pause is a chunk in both modes, and a finished sibling is repeated as cached", async () => {
    const graph = parallel({ ask, work: logs("work") }, { checkpointer: await open() });
    const chunks = await collect(graph.stream({}, { ...thread, streamMode: ["updates", "values"] }));
    const pause = { __interrupt__: (await graph.getState(thread)).interrupts };
    expect(chunks.filter(([, chunk]) => "__interrupt__" in chunk)).toEqual([
      ["updates", pause],
      ["values", pause],
    ]);
    expect(await collect(graph.stream(resume(1), thread))).toEqual([
      { work: { log: ["work"] }, __metadata__: { cached: true } },
      { ask: { value: 1 } },
    ]);
  });

  test("a chunk is committed before it is read", async () => {
    const reader = loop(5, undefined, { checkpointer: await open() });
    for await (const { turn } of await loop(5, undefined, { checkpointer: await open() }).stream(
      {},
      thread,
    )) {
      expect((await reader.getState(thread)).values.count).toBeGreaterThanOrEqual(turn.count);
    }
  });

  test("a pause is released before its chunk, so it can be resumed inside for await", async () => {
    const checkpointer = await open();
    const graph = parallel(
      { ask, work: () => new Promise(setImmediate).then(logs("work")) },
      { checkpointer },
    );
    const outputs = [];
    for await (const chunk of await graph.stream({}, thread)) {
      if (!chunk.__interrupt__) continue;
      expect(await headerOf(checkpointer)).toMatchObject({ status: "paused", leaseExpiresAt: null });
      outputs.push(await graph.invoke(resume("yes"), thread));
    }
    expect(outputs).toEqual([{ log: ["work"], value: "yes" }]);
  });

  test("leaving at the pause's chunk leaves the thread paused", async () => {
    const graph = chain({ ask }, { checkpointer: await open() });
    for await (const _ of await graph.stream({}, thread)) break;
    expect((await graph.getState(thread)).status).toBe("paused");
  });

  test.for([
    ["return", (stream) => stream.return()],
    ["cancel", (stream) => stream.cancel()],
  ])("leaving by %s stops the run and frees the thread", async ([, leave]) => {
    const [checkpointer, slow, last] = [await open(), hold(), vi.fn(logs("last"))];
    const wait = (_, { signal }) => Promise.race([slow.wait(signal), untilAborted(signal)]);
    const graph = chain({ first: logs("first"), wait, last }, { checkpointer });
    const stream = await graph.stream({}, thread);
    const signal = await slow.reached;
    await leave(stream);
    expect(signal.aborted).toBe(true);
    expect(last).not.toHaveBeenCalled();
    expect(await headerOf(checkpointer)).toMatchObject({ status: "aborted", leaseExpiresAt: null });
    slow.release();
    expect(await graph.invoke(null, thread)).toEqual({ log: ["first", "last"] });
  });

  test("a reader that never reads loses the thread, and its next read throws", async () => {
    const turn = vi.fn();
    const graph = loop(TURNS, turn, { checkpointer: await open() });
    const stream = await graph.stream({}, { ...long, streamIdleTimeout: 20 });
    // This call gets the thread only once the stream's run has given it up.
    expect((await graph.invoke(null, long)).count).toBe(TURNS);
    expect(turn).toHaveBeenCalledTimes(TURNS);
    expect((await rejection(stream.next())).code).toBe("STREAM_IDLE");
  });

  test("a reader is not idle while it waits for a node", async () => {
    const slow = () => new Promise((resolve) => setTimeout(resolve, 30)).then(logs("slow"));
    const graph = chain({ slow }, { checkpointer: await open() });
    expect(await collect(graph.stream({}, { ...thread, streamIdleTimeout: 1 }))).toEqual([
      { slow: { log: ["slow"] } },
    ]);
  });
});
