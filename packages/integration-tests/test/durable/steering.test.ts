import { Command, interrupt } from "@perdure/core";
import { deleteThread, setThreadMetadata } from "@perdure/core/retention";
import { sleep } from "@perdure/durable";
import { entrypoint } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { collect, hold, rejection, untilAborted } from "../support/async.ts";
import { chain, logs, loop, onThread, resume, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { DAY, eventually, onEachRuntime, onOneRuntime, reaches, skip } from "./runtimes.ts";

const onT = { threadId: "t" };
const boom = () => Object.assign(new Error("Boom."), { status: 503 });

/** A graph whose input says in which state its run comes to rest. */
const rests = entrypoint("rests", async (status, { signal }) => {
  if (status === "paused") return interrupt("?");
  if (status === "sleeping") await sleep(DAY);
  if (status === "failed") throw boom();
  if (status === "running") await untilAborted(signal);
  return status;
});
const graphs = { rests };

async function restingIn(runtime, status, options = {}) {
  const run = await runtime.start("rests", status === "cancelled" ? "paused" : status, {
    ...options,
    delayMs: status === "queued" ? DAY : 0,
  });
  if (status === "cancelled") await run.stopped().then(() => run.cancel());
  await reaches(run, status);
  return run;
}

const OPEN = ["queued", "running", "paused", "sleeping"];
const ALL = [...OPEN, "done", "failed", "cancelled"];

onEachRuntime("steering a run from another runtime", ({ client, worker }) => {
  test("lists, refuses and cancels as each state calls for", async () => {
    const caller = await client({ graphs });
    await worker({ graphs });
    const runs = [];
    for (const status of ALL) runs.push(await restingIn(caller, status));
    expect((await caller.listRuns()).runs.map(({ status }) => status)).toEqual([...ALL].reverse());
    expect((await caller.listRuns({ graph: "other" })).runs).toEqual([]);
    for (const [at, status] of ALL.entries()) {
      const run = await caller.getRun(runs[at].threadId, runs[at].id);
      expect((await caller.listRuns({ status, graph: "rests" })).runs).toMatchObject([{ id: run.id }]);
      if (status !== "paused")
        expect(await rejection(run.resume(1))).toMatchObject({ code: "NOTHING_TO_RESUME" });
      if (status !== "failed" && status !== "cancelled")
        expect(await rejection(run.retry())).toMatchObject({ code: "NOTHING_TO_RETRY" });
    }
    expect(await Promise.all(runs.map((run) => run.cancel()))).toEqual(
      ALL.map((status) => OPEN.includes(status)),
    );
    for (const run of runs.slice(0, OPEN.length))
      expect(await rejection(run.result())).toMatchObject({ code: "RUN_ABORTED" });
    expect(await rejection(runs[5].result())).toMatchObject({ message: "Boom.", status: 503 });
  });

  test("lets one of two answers win, and no loser reach the next question", async () => {
    const graphs = { two: entrypoint("two", () => [interrupt("one"), interrupt("two")]) };
    const runtime = await worker({ graphs });
    const run = await runtime.start("two", 0);
    const [{ id }] = (await run.stopped()).interrupts;
    const other = await (await client({ graphs })).getRun(run.threadId);
    const outcomes = await Promise.allSettled([run.resume({ [id]: 0 }), other.resume({ [id]: 1 })]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect(await run.stopped()).toMatchObject({ interrupts: [{ value: "two" }] });
    await other.resume(new Command({ resume: "last" }));
    expect(await run.result()).toEqual([outcomes.findIndex(({ status }) => status === "fulfilled"), "last"]);
  });

  test("ends a run as cancelled when an answer races the cancel", async () => {
    const graphs = { ask: entrypoint("ask", (_, { signal }) => interrupt("?") && untilAborted(signal)) };
    const runtime = await worker({ graphs });
    const run = await runtime.start("ask", 0);
    await run.stopped();
    const other = await (await client({ graphs })).getRun(run.threadId);
    await Promise.allSettled([run.resume(true), other.cancel(), run.cancel()]);
    await reaches(run, "cancelled");
  });

  test("retries a failed run once for two calls, from its checkpoint and under the same key", async () => {
    const [keys, a] = [[], vi.fn(logs("a"))];
    const b = (_, { idempotencyKey }) => {
      if (keys.push(idempotencyKey) === 1) throw boom();
      return { log: ["b"] };
    };
    const graphs = { flow: chain({ a, b }) };
    const run = await (await worker({ graphs })).start("flow", {});
    await rejection(run.result());
    const other = await (await client({ graphs })).getRun(run.threadId);
    const outcomes = await Promise.allSettled([run.retry(), other.retry()]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect(await run.result()).toEqual({ log: ["a", "b"] });
    expect([a.mock.calls.length, keys]).toEqual([1, [keys[0], keys[0]]]);
  });

  test("cancels a queued run and not the one ahead, which can itself be cancelled and retried", async () => {
    const runtime = await worker({ graphs });
    const first = await restingIn(runtime, "paused", onT);
    const second = await runtime.start("rests", "done", onT);
    await second.cancel();
    await reaches(second, "cancelled");
    expect(await first.status()).toMatchObject({ status: "paused" });
    expect(await rejection(second.retry())).toMatchObject({ code: "NOTHING_TO_RETRY" });
    await first.cancel();
    await reaches(first, "cancelled");
    await first.retry();
    await reaches(first, "paused");
    await first.resume("yes");
    expect(await first.result()).toBe("yes");
  });
});

onOneRuntime("a run's handle", ({ open, client, worker }) => {
  test("names a run that is not there, and gives up a wait when told to", async () => {
    const caller = await client({ graphs });
    const run = await caller.start("rests", "done", onT);
    for (const ids of [["nowhere"], ["t", "nobody"]])
      expect(await rejection(caller.getRun(...ids))).toMatchObject({ code: "UNKNOWN_RUN" });
    await rejection(run.result({ signal: AbortSignal.timeout(5) }));
    expect(await run.status()).toMatchObject({ status: "queued" });
    const waiting = rejection(run.result());
    await deleteThread(await open(), "t");
    expect(await waiting).toMatchObject({ code: "UNKNOWN_RUN" });
  });

  test("lists by the thread's metadata", async () => {
    const runtime = await worker({ graphs });
    const run = await restingIn(runtime, "done");
    await restingIn(runtime, "done");
    await setThreadMetadata(await open(), run.threadId, { set: { team: "x" } });
    expect((await runtime.listRuns({ metadata: { team: "x" } })).runs).toMatchObject([{ id: run.id }]);
  });

  test("stays paused, with the reason, on no answer or one that the schema refuses", async () => {
    const ask = entrypoint("ask", () => interrupt("?", { responseSchema: z.number() }));
    const run = await (await worker({ graphs: { ask } })).start("ask", 0);
    await run.stopped();
    expect(await rejection(run.resume())).toMatchObject({ code: "EMPTY_INPUT" });
    await run.resume("seven");
    expect(await run.stopped()).toMatchObject({ status: "paused", error: expect.any(Error) });
    await run.resume(7, { answeredBy: "ada" });
    expect(await run.result()).toBe(7);
  });

  test("passes breakpoints with no answer, and takes a new limit on a retry", async () => {
    const runtime = await worker({
      graphs: { long: loop(6), steps: chain({ a: logs("a"), b: logs("b"), c: logs("c") }) },
    });
    const steps = await runtime.start("steps", {}, { interruptBefore: ["b", "c"] });
    for (let stop = 0; stop < 2; stop++) {
      expect(await steps.stopped()).toMatchObject({ status: "paused", interrupts: [] });
      await steps.resume();
    }
    expect(await steps.result()).toEqual({ log: ["a", "b", "c"] });
    const long = await runtime.start("long", {}, { recursionLimit: 2 });
    expect(await rejection(long.result())).toMatchObject({ code: "GRAPH_RECURSION_LIMIT" });
    await long.retry({ recursionLimit: 20 });
    expect(await long.result()).toMatchObject({ count: 6 });
  });

  test("stays failed when a cancel arrives only after the run has failed for good", async () => {
    const [node, post] = [hold(), hold()];
    const graphs = { late: entrypoint("late", () => node.wait().then(() => Promise.reject(boom()))) };
    const runtime = await worker({ graphs });
    const run = await runtime.start("late", 0);
    await node.reached;
    const checkpointer = intercept(await open(), (method, _, proceed) =>
      method === "post" ? post.wait().then(proceed) : proceed(),
    );
    const cancelling = (await (await client({ graphs, checkpointer })).getRun(run.threadId)).cancel();
    await post.reached;
    node.release();
    await reaches(run, "failed");
    post.release();
    await cancelling;
    await runtime.idle();
    expect(await run.status()).toMatchObject({ status: "failed" });
  });
});

onOneRuntime("a background run and plain calls", ({ open, worker }) => {
  const asking = async () =>
    chain(
      { ask: () => ({ log: [interrupt("?")] }), z: logs("z") },
      { name: "ask", checkpointer: await open() },
    );

  test("is finished by a plain resume, after which its hook is called and the queue goes on", async () => {
    const [ask, onFinish] = [await asking(), vi.fn()];
    const runtime = await worker({ graphs: { ask, rests }, hooks: { onFinish } });
    const [run, next] = [await runtime.start("ask", {}, onT), await runtime.start("ask", {}, onT)];
    await run.stopped();
    await ask.invoke(resume("yes"), onThread("t"));
    expect(await run.result()).toEqual({ log: ["yes", "z"] });
    await reaches(next, "paused");
    await eventually(() => onFinish.mock.calls[0]).toMatchObject([{ id: run.id }]);
  });

  test("is cancelled by new input that replaces its pause", async () => {
    const ask = await asking();
    const runtime = await worker({ graphs: { ask } });
    const run = await runtime.start("ask", {}, onT);
    await run.stopped();
    await runtime.idle();
    await ask.invoke({}, onThread("t"));
    expect(await rejection(run.result())).toMatchObject({ code: "RUN_ABORTED" });
    const latest = await runtime.getRun("t");
    await latest.resume("yes");
    expect(await latest.result()).toEqual({ log: ["yes", "z"] });
  });

  test("refuses direct input while it sleeps", async () => {
    const nap = entrypoint({ name: "nap", checkpointer: await open() }, () => sleep(DAY));
    const runtime = await worker({ graphs: { nap } });
    const run = await runtime.start("nap", 0, onT);
    await run.stopped();
    expect(await rejection(nap.invoke(1, onThread("t")))).toMatchObject({ code: "THREAD_SLEEPING" });
    skip(DAY + 10);
    await reaches(run, "done");
  });

  test("comes to an end when updateState leaves it nothing to run", async () => {
    const ask = await asking();
    const runtime = await worker({ graphs: { ask } });
    const run = await runtime.start("ask", {}, onT);
    await run.stopped();
    await ask.updateState(onThread("t"), { log: ["by hand"] }, "z");
    await runtime.idle();
    expect((await ask.getState(onThread("t"))).next).toEqual([]);
    expect(["done", "cancelled"]).toContain((await run.status()).status);
  });

  test.each([
    ["updateState", (flow) => flow.updateState(thread, { log: ["later"] }, "a")],
    ["invoke(null)", (flow) => flow.invoke(null, thread)],
    ["a fork", async (flow) => flow.invoke(null, (await collect(flow.getStateHistory(thread)))[1].config)],
  ])("keeps its result, and calls no further hook, after %s on its finished thread", async (_, later) => {
    let runs = 0;
    const flow = chain(
      { a: logs("a"), b: () => ({ log: [++runs] }) },
      { name: "flow", checkpointer: await open() },
    );
    const hook = vi.fn();
    const runtime = await worker({
      graphs: { flow },
      hooks: { onFinish: hook, onPause: hook },
      hookRetryMs: DAY,
    });
    const run = await runtime.start("flow", {}, { threadId: "thread" });
    await runtime.idle();
    await later(flow);
    await runtime.idle();
    expect(await run.status()).toMatchObject({ status: "done", output: { log: ["a", 1] } });
    expect(hook).toHaveBeenCalledOnce();
  });

  test("is not what a plain call begins: each such call is a run of its own", async () => {
    const ask = await asking();
    const runtime = await worker({ graphs: { ask } });
    await ask.invoke({}, thread);
    const run = await runtime.getRun("thread");
    await ask.invoke(resume("yes"), thread);
    expect(await rejection(run.status())).toMatchObject({ code: "UNKNOWN_RUN" });
    expect(await (await runtime.getRun("thread")).result()).toEqual({ log: ["yes", "z"] });
  });
});
