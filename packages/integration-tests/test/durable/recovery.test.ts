import { getConfig, interrupt, SaverError } from "@perdure/core";
import { createLimit, sleep, waitForSignal } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { expect, onTestFinished, test, vi } from "vitest";
import { gate, hold, rejection } from "../support/async.ts";
import { chain, logs, loop, onThread, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { crashable, observe } from "../support/storage.ts";
import { DAY, eventually, HOUR, onEachRuntime, onOneRuntime, reaches, skip } from "./runtimes.ts";

const onT = { threadId: "thread" };

/** Leaves the thread as a plain call does whose process died in the node `b`. */
async function crashInB(inner, make, config = thread) {
  const { saver, crash } = crashable(inner);
  await rejection(make(crash, { checkpointer: saver, leaseMs: 100 }).invoke({}, config));
}
const order = (b, options) => chain({ a: logs("a"), b, c: logs("c") }, { name: "order", ...options });
const claimsIn = (calls) => calls.filter(({ method }) => method === "claim");

onEachRuntime("a plain call whose process died", ({ open, worker }) => {
  test("is taken on by a worker as far as its breakpoint", async () => {
    await crashInB(await open(), order, onThread("thread", { interruptBefore: ["c"] }));
    const run = await (await worker({ graphs: { anyKey: order(logs("b")) } })).getRun("thread");
    expect(await run.stopped()).toMatchObject({ status: "paused" });
    await run.resume();
    expect(await run.result()).toEqual({ log: ["a", "b", "c"] });
  });

  test("waits for a worker that has its context, and says what it lacks", async () => {
    await crashInB(
      await open(),
      order,
      onThread("thread", { context: { token: "old" }, configurable: { plan: "old" } }),
    );
    const graphs = {
      order: order((_, { context, configurable }) => ({ log: [context.token, configurable.plan] })),
    };
    const run = await (await worker({ graphs, context: { plan: 1 }, onError() {} })).getRun("thread");
    await eventually(async () => (await run.status()).blocked).toContain('"token"');
    await worker({ graphs, context: { token: "t", plan: "p" } });
    expect(await run.result()).toEqual({ log: ["a", "t", "p", "c"] });
    expect(await run.status()).not.toHaveProperty("blocked");
  });
});

onEachRuntime("an idle worker", ({ open, worker }) => {
  test("makes no claim on threads that have nothing to do", async () => {
    const { saver, calls } = observe(await open());
    const body = (how) =>
      ({
        pause: () => interrupt("?"),
        sleep: () => sleep(DAY),
        signal: () => waitForSignal("s"),
        fail: () => Promise.reject(new Error("No.")),
        end() {},
      })[how]();
    const plain = entrypoint({ name: "flow", checkpointer: await open() }, body);
    const stranger = entrypoint({ name: "stranger", checkpointer: await open() }, body);
    const runtime = await worker({
      graphs: { plain },
      checkpointer: saver,
      hooks: { onPause() {}, onFinish() {} },
    });
    for (const how of ["pause", "sleep", "signal", "fail", "end"]) {
      const run = await runtime.start("plain", how);
      await run.stopped();
      await runtime.start("plain", "end", { threadId: run.threadId, delayMs: DAY });
      await plain.invoke(how, onThread(how)).catch(() => {});
      await stranger.invoke(how, onThread(`stranger ${how}`)).catch(() => {});
      for (const id of [run.threadId, how, `stranger ${how}`, "no run"]) await runtime.signal(id, "unheard");
    }
    await runtime.schedule("yearly", { cron: "0 0 29 2 *", graph: "plain", input: "end" });
    const cancelled = await runtime.start("plain", "pause");
    await cancelled.cancel();
    await reaches(cancelled, "cancelled");
    // The stranger's threads stay due, for its own workers.
    const due = async () => (await saver.list({ due: true, limit: 100 })).threads;
    await eventually(async () => (await due()).filter(({ graph }) => graph !== "stranger")).toEqual([]);
    await runtime.idle();
    calls.length = 0;
    await eventually(() => calls.filter(({ method }) => method === "list").length).toBeGreaterThan(3);
    expect(claimsIn(calls)).toEqual([]);
    expect((await runtime.getRun("fail").then((run) => run.status())).status).toBe("failed");
  });
});

onOneRuntime("a worker", ({ open, client, worker, errors }) => {
  test("holds a crashed plain call to its recursion limit", async () => {
    const make = (b, options) =>
      loop(10, ({ count }) => void (count === 2 && b()), { name: "loop", ...options });
    await crashInB(await open(), make, onThread("thread", { recursionLimit: 5 }));
    const run = await (await worker({ graphs: { loop: make(() => {}) } })).getRun("thread");
    expect(await rejection(run.result())).toMatchObject({ code: "GRAPH_RECURSION_LIMIT" });
  });

  test.each([
    ["no name", { name: undefined }],
    ["another name", { name: "other" }],
    ["a later version", { version: 2 }],
  ])("makes no claim on a crashed run of a graph with %s, and lists it as stuck", async (_, options) => {
    await crashInB(await open(), (b, more) => order(b, { ...more, ...options }));
    skip(HOUR);
    const { saver, calls } = observe(await open());
    const runtime = await worker({ graphs: { order: order(logs("b")) }, checkpointer: saver });
    await runtime.idle();
    expect(claimsIn(calls)).toEqual([]);
    expect(await runtime.listStuckRuns()).toMatchObject([{ threadId: "thread", reason: "no worker" }]);
  });

  test("lists a blocked run as stuck, though a worker has just looked at it again", async () => {
    await crashInB(await open(), order, onThread("thread", { context: { token: 1 } }));
    const options = { graphs: { order: order(logs("b")) }, onError() {} };
    for (let look = 0; look < 2; look++) {
      skip(HOUR);
      await (await worker(options)).idle();
    }
    expect(await (await client(options)).listStuckRuns()).toMatchObject([{ blocked: expect.any(String) }]);
  });

  test("leaves a later version's run to a later worker, which also takes on the earlier version's", async () => {
    const version = (number) => ({
      flow: chain(
        { ask: () => ({ log: [interrupt("?")] }), z: logs(number) },
        number === 2 ? { version: 2, migrate: (state) => state } : {},
      ),
    });
    const { saver, calls } = observe(await open());
    const [old, later] = [
      await worker({ graphs: version(1), checkpointer: saver }),
      await client({ graphs: version(2) }),
    ];
    const begun = await old.start("flow", {});
    await begun.stopped();
    const run = await later.start("flow", {});
    await old.idle();
    calls.length = 0;
    await old.idle();
    expect([(await run.status()).status, claimsIn(calls)]).toEqual(["queued", []]);
    await later.work();
    await run.stopped();
    await old.stop();
    for (const each of [begun, await later.getRun(run.threadId)]) {
      await each.resume("yes");
      expect(await each.result()).toEqual({ log: ["yes", 2] });
    }
  });

  test("keeps a run paused that a runtime of an earlier version tries to answer", async () => {
    const nodes = { ask: () => ({ log: [interrupt("?")] }) };
    const later = await worker({ graphs: { flow: chain(nodes, { version: 2 }) } });
    const run = await later.start("flow", {});
    await run.stopped();
    const old = await client({ graphs: { flow: chain(nodes) } });
    expect(await rejection((await old.getRun(run.threadId)).resume(1))).toMatchObject({
      code: "MIGRATION_FAILED",
    });
    await run.resume(2);
    expect(await run.result()).toEqual({ log: [2] });
  });

  test("fails an attempt that hangs, and not one that has a heartbeat or a timeout of its own", async () => {
    const [own, beating] = [hold(), hold()];
    const beat = task("beat", () => {
      const timer = setInterval(getConfig().heartbeat, 10);
      return beating.wait().finally(() => clearInterval(timer));
    });
    const graphs = {
      hangs: entrypoint("hangs", () => gate().opened),
      beats: entrypoint("beats", () => beat()),
      patient: entrypoint({ name: "patient", timeout: HOUR }, () => own.wait()),
    };
    const runtime = await worker({ graphs, stallMs: 600 });
    const spared = [await runtime.start("beats", 0), await runtime.start("patient", 0)];
    await Promise.all([own.reached, beating.reached]);
    expect(await rejection((await runtime.start("hangs", 0)).result())).toMatchObject({
      code: "NODE_TIMEOUT",
    });
    own.release(1);
    beating.release(1);
    for (const run of spared) expect(await run.result()).toBe(1);
  });

  test.each(["has a timeout of its own", "waits for its turn at a limit"])(
    "spares code that only awaits a task which %s",
    async (why) => {
      const [place, limit] = [hold(), createLimit("turn", { concurrency: 1 })];
      const turn = await limit.acquire(new AbortController().signal);
      onTestFinished(turn);
      const slow = task({ name: "slow", ...(why.startsWith("has") ? { timeout: HOUR } : { limit }) }, () =>
        place.wait(),
      );
      const called = gate();
      const graphs = {
        hangs: entrypoint("hangs", () => gate().opened),
        waits: entrypoint("waits", () => called.open() ?? slow()),
      };
      const runtime = await worker({ graphs, stallMs: 300 });
      const run = await runtime.start("waits", 0);
      await called.opened;
      for (let round = 0; round < 2; round++) await rejection((await runtime.start("hangs", 0)).result());
      turn();
      place.release(1);
      expect(await run.result()).toBe(1);
    },
  );

  test("lists a quiet run as stuck from another runtime, until it moves", async () => {
    const place = hold();
    const graphs = { quiet: entrypoint("quiet", () => place.wait()) };
    const run = await (await worker({ graphs, stuckAfterMs: 100 })).start("quiet", 0);
    const caller = await client({ graphs });
    await eventually(() => caller.listStuckRuns()).toMatchObject([{ id: run.id, reason: "no progress" }]);
    place.release();
    await run.result();
    expect(await caller.listStuckRuns()).toEqual([]);
  });

  test("retries a failed run by its policy, from its checkpoint and across restarts, and then tells the hook", async () => {
    const [a, b, onFailure] = [vi.fn(logs("a")), vi.fn(() => Promise.reject(new Error("Down."))), vi.fn()];
    const options = {
      graphs: { flow: chain({ a, b }) },
      retry: { maxAttempts: 3, initialInterval: 60_000 },
      hooks: { onFailure },
    };
    const run = await (await client(options)).start("flow", {});
    for (const [retries, status] of ["sleeping", "sleeping", "failed"].entries()) {
      expect(onFailure).not.toHaveBeenCalled();
      const runtime = await worker(options);
      await runtime.idle();
      expect((await runtime.listRuns({ status })).runs).toMatchObject([{ id: run.id, retries }]);
      await runtime.stop();
      skip(HOUR);
    }
    expect([a, b, onFailure].map(({ mock }) => mock.calls.length)).toEqual([1, 3, 1]);
  });

  test("retries no run that its policy excludes, and none that is cancelled while it waits", async () => {
    const body = vi.fn((status) => Promise.reject(Object.assign(new Error("No."), { status })));
    const runtime = await worker({
      graphs: { flow: entrypoint("flow", body) },
      retry: { initialInterval: 60_000 },
    });
    await reaches(await runtime.start("flow", 400), "failed");
    const run = await runtime.start("flow", 503);
    await reaches(run, "sleeping");
    await run.cancel();
    await reaches(run, "cancelled");
    skip(HOUR);
    await runtime.idle();
    expect(body).toHaveBeenCalledTimes(2);
  });

  test("fails a run whose policy's retryOn throws", async () => {
    const flow = entrypoint("flow", () => Promise.reject(new Error("No.")));
    const runtime = await worker({
      graphs: { flow },
      retry: { retryOn: (error) => error.response.status > 499 },
      onError() {},
    });
    const run = await runtime.start("flow", 0);
    await runtime.idle();
    expect(await run.status()).toMatchObject({ status: "failed" });
  });

  test("outlives a saver that is down for a while, and reports it", async () => {
    let down = true;
    const checkpointer = intercept(await open(), (method, _, proceed) => {
      if (down && method === "list") throw new SaverError("STORAGE_UNAVAILABLE", "Down.");
      return proceed();
    });
    const graphs = { order: order(logs("b")) };
    const run = await (await client({ graphs })).start("order", {}, onT);
    await worker({ graphs, checkpointer });
    await eventually(() => errors[0]).toMatchObject({ code: "STORAGE_UNAVAILABLE" });
    down = false;
    await run.result();
    errors.length = 0;
  });
});
