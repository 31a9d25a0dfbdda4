import { interrupt } from "@perdure/core";
import { encryptSaver, generateSecret } from "@perdure/core/encryption";
import { copyThread, pruneThread } from "@perdure/core/retention";
import { sleep, waitForSignal } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { describe, expect, test, vi } from "vitest";
import { collect, hold, rejection } from "../support/async.ts";
import { chain, logs, parallel, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { headerOf, storedText } from "../support/storage.ts";
import { DAY, eventually, HOUR, onEachRuntime, onOneRuntime, reaches, skip } from "./runtimes.ts";

const onT = { threadId: "thread" };

onEachRuntime("waiting", ({ open, client, worker }) => {
  test("holds no lease, fires not early, and fires once after downtime with two workers", async () => {
    const woke = vi.fn(() => Date.now());
    const graphs = { nap: entrypoint("nap", () => sleep(1100).then(woke)) };
    const first = await worker({ graphs });
    const asked = Date.now();
    const run = await first.start("nap", 0, onT);
    await run.stopped();
    await first.stop();
    expect(await headerOf(await open())).toMatchObject({ leaseExpiresAt: null });
    await Promise.all([worker({ graphs }), worker({ graphs })]);
    expect(await run.result()).toBeGreaterThanOrEqual(asked + 1100);
    expect(woke).toHaveBeenCalledOnce();
  });

  test("keeps early signals, gives each once and oldest first, and drops a repeated key", async () => {
    const take = async (count) => {
      const got = [];
      while (got.length < count) got.push(await waitForSignal("s"));
      return got;
    };
    const graphs = { take: entrypoint("take", take) };
    const caller = await client({ graphs });
    for (const [name, value, key] of [
      ["s", 1, "a"],
      ["s/", 0],
      ["s", 2],
      ["s", "again", "a"],
    ])
      await caller.signal("thread", name, value, { key });
    await worker({ graphs });
    const run = await caller.start("take", 3, onT);
    expect(await run.stopped()).toMatchObject({ status: "sleeping", signals: ["s"] });
    await caller.signal("thread", "s", "and again", { key: "a" });
    await caller.signal("thread", "s", 3);
    expect(await run.result()).toEqual([1, 2, 3]);
    const next = await caller.start("take", 10, onT);
    await Promise.all(Array.from({ length: 10 }, (_, at) => caller.signal("thread", "s", at)));
    expect((await next.result()).sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  });

  test("is woken by a signal that arrives just before the thread is given up", async () => {
    const place = hold();
    const checkpointer = intercept(await open(), (method, request, proceed) =>
      method === "append" && request.release ? place.wait().then(proceed) : proceed(),
    );
    const graphs = { take: entrypoint("take", () => waitForSignal("s")) };
    const run = await (await worker({ graphs, checkpointer, leaseMs: 10_000 })).start("take", 0, onT);
    await place.reached;
    await (await client({ graphs })).signal("thread", "s", "just in time");
    place.release();
    expect(await run.result()).toBe("just in time");
  });

  test("works in parallel subgraphs on an encrypted saver, across pruning, and stores nothing readable", async () => {
    const keys = [{ id: "k", secret: generateSecret() }];
    const checkpointer = encryptSaver(await open(), { keys });
    const deep = () => chain({ mid: chain({ take: async () => ({ log: [await waitForSignal("s")] }) }) });
    const runtime = await worker({ graphs: { both: parallel({ one: deep(), two: deep() }) }, checkpointer });
    const run = await runtime.start("both", {}, { ...onT, context: { token: "secret-0" } });
    await run.stopped();
    await runtime.signal("thread", "s", "secret-1");
    await runtime.idle();
    await pruneThread(checkpointer, "thread", { keep: 1, waitMs: 10_000 });
    await runtime.signal("thread", "s", "secret-2");
    expect((await run.result()).log.sort()).toEqual(["secret-1", "secret-2"]);
    const raw = await open();
    expect(JSON.stringify(await raw.readEntries({ ...onT, prefix: "", limit: 100 }))).not.toContain(
      "secret-",
    );
  });
});

const KINDS = {
  sleep: () => sleep(DAY).then(() => "over"),
  signal: () => waitForSignal("never", { timeout: DAY, onTimeout: "over" }),
  question: async () => interrupt("?", { timeout: DAY, onTimeout: "over" }),
  retry: task(
    { name: "flaky", retry: { initialInterval: DAY, maxInterval: DAY, jitter: false } },
    (since) => {
      if (Date.now() < since + DAY) throw new Error("Not yet.");
      return "over";
    },
  ),
};

const MEANWHILE = {
  nothing() {},
  updateState: (graph) => graph.updateState(thread, { value: "edited" }),
  pruning: (_, saver) => pruneThread(saver, "thread", { keep: 1 }),
  "invoke(null)": (graph) => graph.invoke(null, thread),
  "another signal": (_graph, _saver, runtime) => runtime.signal("thread", "other"),
};

onOneRuntime("a wait of a day", ({ open, client, worker }) => {
  describe.each(Object.keys(KINDS))("for a %s", (kind) => {
    const cases = Object.keys(MEANWHILE).flatMap((what) => [
      [what, 0],
      [what, 2],
    ]);
    test.each(cases)("ends on time after %s, at depth %i", async (what, depth) => {
      const [since, checkpointer] = [Date.now(), await open()];
      let wait = async () => ({ log: [await KINDS[kind](since)] });
      for (let level = 0; level < depth; level++) wait = chain({ wait });
      // The large value makes the log take a snapshot.
      const graph = chain(
        { a: () => ({ value: "x".repeat(200_000) }), wait },
        { name: "flow", checkpointer },
      );
      const runtime = await worker({ graphs: { flow: graph } });
      const run = await runtime.start("flow", {}, onT);
      const status = kind === "question" ? "paused" : "sleeping";
      const { wakeAt } = await run.stopped();
      await runtime.idle();
      skip(DAY - HOUR);
      await MEANWHILE[what](graph, checkpointer, runtime);
      await runtime.idle();
      expect(await run.status()).toMatchObject({ status, wakeAt });
      skip(2 * HOUR);
      const fresh = await worker({ graphs: { flow: graph } });
      await Promise.all([runtime.idle(), fresh.idle()]);
      await eventually(async () => (await run.status()).output?.log).toEqual(["over"]);
    });
  });

  test("goes on in the original, and in a copy only when that is retried", async () => {
    const graphs = { nap: entrypoint("nap", KINDS.sleep) };
    const runtime = await worker({ graphs });
    const run = await runtime.start("nap", 0, onT);
    await run.stopped();
    const copy = await copyThread(await open(), "thread");
    skip(DAY + HOUR);
    expect(await run.result()).toBe("over");
    const copied = await runtime.getRun(copy.threadId);
    expect(await copied.status()).toMatchObject({ status: "cancelled" });
    await copied.retry();
    expect(await copied.result()).toBe("over");
  });

  test("needs no worker in a plain call", async () => {
    const checkpointer = await open();
    const nap = chain({ wait: () => sleep(new Date(2e12)).then(logs("over")) }, { checkpointer });
    for (const input of [{}, null])
      expect(await nap.invoke(input, thread)).toEqual({ log: [], __interrupt__: [] });
    expect(await headerOf(checkpointer)).toMatchObject({ status: "sleeping" });
    skip(2e12 - Date.now() + 10);
    expect(await nap.invoke(null, thread)).toEqual({ log: ["over"] });
  });

  test("is spent in the process if it is short", async () => {
    const body = vi.fn(() => sleep(20));
    await (await (await worker({ graphs: { nap: entrypoint("nap", body) } })).start("nap", 0)).result();
    expect(body).toHaveBeenCalledOnce();
  });

  test("refuses an answer after the deadline, though no worker has looked", async () => {
    const graphs = { ask: entrypoint("ask", KINDS.question) };
    const runtime = await worker({ graphs });
    const run = await runtime.start("ask", 0, onT);
    expect((await run.stopped()).interrupts).toMatchObject([{ deadline: expect.any(String) }]);
    await runtime.stop();
    skip(DAY + HOUR);
    expect(await rejection(run.resume("late"))).toMatchObject({ code: "INTERRUPT_EXPIRED" });
    await runtime.work();
    expect(await run.result()).toBe("over");
    expect(await storedText(await open())).toContain("__timeout__");
  });

  test("lets parallel nodes wait apart, and wakes only the one whose wait is over", async () => {
    const nap = (days) => vi.fn(() => sleep(days * DAY).then(logs(days)));
    const nodes = { one: nap(1), three: nap(3), ask: vi.fn(() => ({ log: [interrupt("?")] })) };
    const runtime = await worker({ graphs: { all: parallel(nodes) } });
    const run = await runtime.start("all", {});
    expect(await run.stopped()).toMatchObject({ status: "paused" });
    skip(2 * DAY);
    await runtime.idle();
    expect(Object.values(nodes).map(({ mock }) => mock.calls.length)).toEqual([2, 1, 1]);
    await run.resume("yes");
    await reaches(run, "sleeping");
    skip(2 * DAY);
    expect((await run.result()).log.sort()).toEqual([1, 3, "yes"]);
  });

  test("counts a node's attempts across restarts", async () => {
    const body = vi.fn(() => Promise.reject(new Error("Down.")));
    const flaky = task({ name: "down", retry: { maxAttempts: 3, initialInterval: 60_000 } }, body);
    const graphs = { flow: entrypoint("flow", () => flaky()) };
    const run = await (await client({ graphs })).start("flow", 0);
    for (const [at, status] of ["sleeping", "sleeping", "failed"].entries()) {
      const runtime = await worker({ graphs });
      await runtime.idle();
      expect([(await run.status()).status, body.mock.calls.length]).toEqual([status, at + 1]);
      await runtime.stop();
      skip(HOUR);
    }
  });

  test("gets no signal back from a fork", async () => {
    const graph = chain(
      { take: async () => ({ log: [await waitForSignal("s")] }) },
      { name: "take", checkpointer: await open() },
    );
    await (await client({ graphs: { graph } })).signal("thread", "s", 1);
    expect(await graph.invoke({}, thread)).toEqual({ log: [1] });
    const before = (await collect(graph.getStateHistory(thread))).find(({ next }) => next[0] === "take");
    expect(await graph.invoke(null, before.config)).toEqual({ log: [], __interrupt__: [] });
  });

  test("refuses bad times and names, and a graph with no saver", async () => {
    const runtime = await client({ graphs: {} });
    for (const call of [
      () => sleep(Number.NaN),
      () => sleep("1d"),
      () => sleep(new Date(Number.NaN)),
      () => waitForSignal(""),
      () => waitForSignal("s", { timeOut: 1 }),
      () => runtime.signal("t", ""),
    ])
      expect(await rejection(call())).toMatchObject({ code: "INVALID_OPTION" });
    expect(await rejection(entrypoint("nap", KINDS.sleep).invoke(0))).toMatchObject({
      code: "MISSING_CHECKPOINTER",
    });
  });
});
