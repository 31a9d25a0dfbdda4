import { interrupt } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { collect, hold, rejection } from "../support/async.ts";
import { chain, logs, onThread, resume, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { findsTaken, headerOf, observe, SHORT_LEASE_MS } from "../support/storage.ts";

/** Logs the input's `value`. The input "first" waits at `busy`, and then does `next`. */
function desk(checkpointer, busy, next = () => "first", options = {}) {
  const serve = async ({ value }) => ({ log: [value === "first" ? await busy.wait().then(next) : value] });
  return chain({ serve }, { checkpointer, ...options });
}

const approval = () => interrupt("Approve?");

onEachSaver("a busy thread", (open) => {
  async function occupied(next, options) {
    const [observed, busy] = [observe(await open()), hold()];
    const graph = desk(observed.saver, busy, next, options);
    const first = graph.invoke({ value: "first" }, thread);
    await busy.reached;
    return { ...observed, graph, busy, first };
  }

  test("inputs sent together run one at a time, in order", async () => {
    const graph = desk(await open());
    const values = Array.from({ length: 12 }, (_, at) => at);
    const outputs = await Promise.all(values.map((value) => graph.invoke({ value }, thread)));
    expect(outputs.map(({ log }) => log)).toEqual(values.map((value) => values.slice(0, value + 1)));
  });

  test("waiting inputs keep their order, and a newcomer goes behind them", async () => {
    const { graph, busy, first, turnedAway } = await occupied();
    const waiting = ["b", "c"].map((value) => graph.invoke({ value }, thread));
    await turnedAway();
    busy.release();
    await first;
    expect((await graph.invoke({ value: "d" }, thread)).log).toEqual(["first", "b", "c", "d"]);
    await Promise.all(waiting);
  });

  test("an input is not overtaken while the saver's reply to it is under way", async () => {
    const [busy, reply] = [hold(), hold()];
    const saver = intercept(await open(), async (method, request, proceed) => {
      const result = await proceed();
      if (findsTaken(method, request, result)) await reply.wait();
      return result;
    });
    const graph = desk(saver, busy);
    const first = graph.invoke({ value: "first" }, thread);
    await busy.reached;
    const second = graph.invoke({ value: "b" }, thread);
    await reply.reached;
    busy.release();
    await first;
    const third = graph.invoke({ value: "c" }, thread);
    reply.release();
    await Promise.all([second, third]);
    expect((await graph.getState(thread)).values.log).toEqual(["first", "b", "c"]);
  });

  test("an input from another saver waits for as long as the lease is renewed", async () => {
    const { busy, first, calls } = await occupied(undefined, { leaseMs: 6 * SHORT_LEASE_MS });
    const other = observe(await open());
    const second = desk(other.saver).invoke({ value: "b" }, thread);
    const renewals = () => calls.filter(({ method }) => method === "renew").length;
    await vi.waitUntil(() => renewals() >= 4, { timeout: 10_000 });
    busy.release();
    expect((await first).log).toEqual(["first"]);
    expect((await second).log).toEqual(["first", "b"]);
  });

  test("other threads do not wait", async () => {
    const { graph, busy, first } = await occupied();
    expect((await graph.invoke({ value: "b" }, onThread("other"))).log).toEqual(["b"]);
    busy.release();
    await first;
  });

  test("an input that is aborted in the line never runs, and holds nobody up", async () => {
    const { graph, busy, turnedAway } = await occupied();
    const controller = new AbortController();
    const leaving = rejection(graph.invoke({ value: "b" }, { ...thread, signal: controller.signal }));
    const staying = graph.invoke({ value: "c" }, thread);
    await turnedAway();
    controller.abort("gone");
    expect(await leaving).toBe("gone");
    busy.release();
    expect((await staying).log).toEqual(["first", "c"]);
  });

  test("a waiting input runs after the run ahead has failed", async () => {
    const { graph, busy, first, turnedAway } = await occupied(() => Promise.reject(new Error("boom")));
    const second = graph.invoke({ value: "b" }, thread);
    await turnedAway();
    busy.release();
    await rejection(first);
    expect((await second).log).toEqual(["b"]);
  });

  test("invoke(null) waits for the run, and does not run it again", async () => {
    const next = vi.fn(() => "first");
    const { graph, busy, first, turnedAway } = await occupied(next);
    const second = graph.invoke(null, thread);
    await turnedAway();
    busy.release();
    expect(await second).toEqual(await first);
    expect(next).toHaveBeenCalledTimes(1);
  });

  test("an answer never queues for a question that has not been asked yet", async () => {
    const { graph, busy, first } = await occupied(approval);
    expect((await rejection(graph.invoke(resume("early"), thread))).code).toBe("NOTHING_TO_RESUME");
    busy.release();
    expect((await first).__interrupt__).toHaveLength(1);
  });

  /** A thread that is paused, with the input "queued" having seen the pause and stepped back. */
  async function queuedBehindPause() {
    const { graph, busy, first, turnedAway, calls } = await occupied(approval);
    const queued = graph.invoke({ value: "queued" }, thread);
    await turnedAway();
    busy.release();
    await first;
    const seen = calls.length;
    const looks = () => calls.slice(seen).filter(({ result }) => result?.header?.status === "paused").length;
    await vi.waitUntil(() => looks() >= 2, { interval: 5, timeout: 10_000 });
    return { graph, queued };
  }

  test("queued input stays queued while the run ahead is paused", async () => {
    const { graph, queued } = await queuedBehindPause();
    expect(await graph.getState(thread)).toMatchObject({ status: "paused", values: { value: "first" } });
    expect((await graph.invoke(resume("yes"), thread)).log).toEqual(["yes"]);
    expect((await queued).log).toEqual(["yes", "queued"]);
  });

  test("queued input goes on once another saver has resumed the pause", async () => {
    const { queued } = await queuedBehindPause();
    await desk(await open(), { wait: async () => {} }, approval).invoke(resume("yes"), thread);
    expect((await queued).log).toEqual(["yes", "queued"]);
  });

  test("queued input runs before input that is sent after the resume", async () => {
    const { graph, queued } = await queuedBehindPause();
    await graph.invoke(resume("yes"), thread);
    await Promise.all([graph.invoke({ value: "later" }, thread), queued]);
    expect((await graph.getState(thread)).values.log).toEqual(["yes", "queued", "later"]);
  });

  test("direct input supersedes a pause that has input queued behind it", async () => {
    const { graph, queued } = await queuedBehindPause();
    expect((await graph.invoke({ value: "direct" }, thread)).log).toEqual(["direct"]);
    expect((await queued).log).toEqual(["direct", "queued"]);
  });
});

onEachSaver("new input on an unfinished thread", (open) => {
  test.for([
    ["paused", approval],
    ["failed", () => Promise.reject(new Error("boom"))],
  ])("supersedes a %s run, and history says so", async ([status, stop]) => {
    const graph = chain({ a: logs("a"), b: ({ value }) => value && stop() }, { checkpointer: await open() });
    await graph.invoke({ value: true }, thread).catch(() => {});
    expect(await graph.invoke({ value: false }, thread)).toEqual({ log: ["a", "a"], value: false });
    const inputs = (await collect(graph.getStateHistory(thread))).filter(
      ({ metadata }) => metadata.source === "input",
    );
    expect(inputs.map(({ metadata }) => metadata.superseded)).toEqual([status, undefined]);
  });

  test("asks its own question, which the superseded question's id does not answer", async () => {
    const graph = chain({ ask: () => ({ value: approval() }) }, { checkpointer: await open() });
    const [old] = (await graph.invoke({}, thread)).__interrupt__;
    await graph.invoke({}, thread);
    expect((await rejection(graph.invoke(resume({ [old.id]: "yes" }), thread))).code).toBe(
      "UNKNOWN_INTERRUPT",
    );
  });
});

onEachSaver("two resumes of one pause", (open) => {
  test.for([
    ["one saver", false],
    ["two savers", true],
  ])("from %s: one wins, and the other does not answer the next question", async ([, separate]) => {
    const ask = vi.fn(() => ({ log: [interrupt("First?"), interrupt("Second?")] }));
    const one = chain({ ask }, { checkpointer: await open() });
    await one.invoke({}, thread);
    // The winner's run is held until the loser has reached the saver too.
    const observed = observe(await open());
    const bothArrived = observed.turnedAway();
    const slow = (saver) =>
      intercept(saver, (method, _request, proceed) =>
        method === "append" ? bothArrived.then(proceed) : proceed(),
      );
    const first = chain({ ask }, { checkpointer: slow(observed.saver) });
    const second = separate ? chain({ ask }, { checkpointer: slow(observed.saver) }) : first;
    const [won, lost] = await Promise.all([
      first.invoke(resume("a"), thread),
      rejection(second.invoke(resume("b"), thread)),
    ]);
    expect(won.__interrupt__).toMatchObject([{ value: "Second?" }]);
    expect(["NOTHING_TO_RESUME", "UNKNOWN_INTERRUPT"]).toContain(lost.code);
    expect(ask).toHaveBeenCalledTimes(2);
    expect((await one.invoke(resume("c"), thread)).log).toEqual(["a", "c"]);
  });

  test("at a breakpoint: one wins, and the other does not pass the next breakpoint", async () => {
    const graph = chain({ a: logs("a"), b: logs("b") }, { interruptBefore: "*", checkpointer: await open() });
    await graph.invoke({}, thread);
    const [, lost] = await Promise.all([
      graph.invoke(resume(1), thread),
      rejection(graph.invoke(resume(2), thread)),
    ]);
    expect(lost.code).toBe("NOTHING_TO_RESUME");
    expect((await graph.getState(thread)).next).toEqual(["b"]);
  });
});

onEachSaver("a call from inside a node", (open) => {
  test.for([
    ["new input", {}],
    ["invoke(null)", null],
    ["a resume", resume(1)],
  ])("is an error if it is %s on the node's own thread", async ([, input]) => {
    const checkpointer = await open();
    const graph = chain({ reenter: () => graph.invoke(input, thread) }, { checkpointer });
    expect(await rejection(graph.invoke({}, thread))).toMatchObject({
      code: "THREAD_DEADLOCK",
      node: "reenter",
    });
    expect((await headerOf(checkpointer)).leaseExpiresAt).toBeNull();
  });

  test("is an error if it comes back through another thread and another saver", async () => {
    const back = chain({ a: logs("a") }, { checkpointer: await open() });
    const middle = chain({ call: () => back.invoke({}, thread) }, { checkpointer: await open() });
    const outer = chain(
      { call: () => middle.invoke({}, onThread("middle")) },
      { checkpointer: await open() },
    );
    expect((await rejection(outer.invoke({}, thread))).code).toBe("THREAD_DEADLOCK");
  });

  test("is an independent run on another thread", async () => {
    const checkpointer = await open();
    const inner = chain({ ask: () => ({ value: approval() }) }, { checkpointer });
    const call = async () => ({ value: (await inner.invoke({}, onThread("inner"))).__interrupt__.length });
    expect(await chain({ call }, { checkpointer }).invoke({}, thread)).toEqual({ log: [], value: 1 });
    expect((await inner.invoke(resume("yes"), onThread("inner"))).value).toBe("yes");
  });

  test("may read the node's own thread", async () => {
    const look = async () => ({ value: (await graph.getState(thread)).next });
    const graph = chain({ look }, { checkpointer: await open() });
    expect((await graph.invoke({}, thread)).value).toEqual(["look"]);
  });
});
