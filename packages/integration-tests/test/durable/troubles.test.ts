import { getConfig, interrupt, SaverError } from "@perdure/core";
import { pruneThread } from "@perdure/core/retention";
import { createLimit, sleep, waitForSignal } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { gate, hold, rejection } from "../support/async.ts";
import { chain, logs, loop, onThread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { crashable } from "../support/storage.ts";
import { allRuns, DAY, eventually, HOUR, onEachRuntime, onOneRuntime, reaches, skip } from "./runtimes.ts";

const onT = { threadId: "t" };
let tasksMade = 0;

/** Wraps a saver so that `trouble` comes right after its write number `at` has been stored. */
function troubled(inner, at, trouble) {
  const { saver, crash } = crashable(inner);
  const seen = { writes: 0 };
  const checkpointer = intercept(saver, async (method, _, proceed) => {
    const result = await proceed();
    if (!["claim", "append", "release", "post"].includes(method) || ++seen.writes !== at) return result;
    if (trouble === "crash") crash();
    throw new SaverError(trouble === "crash" ? "STORAGE_CLOSED" : "STORAGE_UNAVAILABLE", "No reply.");
  });
  return { checkpointer, seen };
}

onOneRuntime("the whole life of two queued runs", ({ open, client, worker }) => {
  const cases = ["crash", "lost reply"].flatMap((trouble) =>
    Array.from({ length: 30 }, (_, at) => [trouble, at + 1]),
  );
  test.each(cases)("is the same with a %s at write %i", async (trouble, at) => {
    const [undone, events, keys] = [new Set(), new Map(), new Set()];
    const book = task(
      { name: `book ${tasksMade++}`, undo: ({ args }) => undone.add(args[0]) },
      () => void keys.add(getConfig().idempotencyKey),
    );
    const flow = entrypoint("flow", async (fails) => {
      const got = await waitForSignal("s");
      if (!fails) return got;
      await book(got);
      await sleep(60_000);
      await book(interrupt("?", { timeout: 60_000, onTimeout: "late" }));
      throw new Error("No.");
    });
    const hear = ({ eventId, status }) => events.set(eventId, status);
    const options = {
      graphs: { flow },
      hooks: { onPause: hear, onFailure: hear, onFinish: hear },
      retry: { maxAttempts: 2, initialInterval: 60_000 },
      pollMs: HOUR,
      leaseMs: 60_000,
      onError() {},
    };
    const caller = await client(options);
    const runs = [await caller.start("flow", true, onT), await caller.start("flow", false, onT)];
    for (const value of ["one", "two", "three"]) await caller.signal("t", "s", value);
    const { checkpointer, seen } = troubled(await open(), at, trouble);
    const workers = [await worker({ ...options, checkpointer }), undefined];
    for (let round = 0; round < 10; round++) {
      if (trouble === "crash" && seen.writes >= at) workers[1] ??= await worker(options);
      await (workers[1] ?? workers[0]).idle().catch((error) => expect(error.code).toBe("STORAGE_CLOSED"));
      skip(HOUR);
    }
    expect(seen.writes).toBeGreaterThanOrEqual(at);
    expect(await Promise.all(runs.map((run) => run.status()))).toMatchObject([
      { status: "failed", retries: 1 },
      { output: "two" },
    ]);
    expect([[...undone], [...events.values()].sort(), keys.size]).toEqual([
      ["late", "one"],
      ["done", "failed", "paused"],
      2,
    ]);
  });
});

onEachRuntime("awkward callers", ({ open, client, worker }) => {
  test("start and signal once when the reply is lost, and a worker has dealt with the first try", async () => {
    const body = vi.fn(() => waitForSignal("s"));
    const graphs = { take: entrypoint("take", body) };
    const runtime = await worker({ graphs });
    let posts = 0;
    const checkpointer = intercept(await open(), async (method, _, proceed) => {
      const result = await proceed();
      if (method !== "post" || ++posts % 2 === 0) return result;
      await runtime.idle();
      throw new SaverError("STORAGE_UNAVAILABLE", "No reply.");
    });
    const caller = await client({ graphs, checkpointer });
    const run = await caller.start("take", 0, onT);
    await caller.signal("t", "s", "once");
    expect(await run.result()).toBe("once");
    expect(await (await runtime.start("take", 0, onT)).stopped()).toMatchObject({ status: "sleeping" });
    expect((await caller.listRuns(onT)).runs).toHaveLength(2);
  });

  test("keep their text as text, and page through the threads", async () => {
    const graphs = { take: entrypoint("take", (name) => waitForSignal(name)) };
    const runtime = await worker({ graphs });
    const texts = ["a/b", "%_*[", "'\"; --", "💸".repeat(60), "__proto__"];
    for (const text of texts) {
      const run = await runtime.start("take", text, { threadId: text, key: text.repeat(500) });
      await runtime.signal(text, text, text, { key: `${text}\0` });
      expect(await run.result()).toBe(text);
    }
    const listed = (await allRuns(runtime, { limit: 2 })).map(({ threadId }) => threadId);
    expect(listed.sort()).toEqual(texts.sort());
  });
});

onOneRuntime("awkward runs", ({ open, client, worker }) => {
  test.each([
    ["throws undefined", () => Promise.reject(undefined)],
    ["throws a string", () => Promise.reject("No.")],
    [
      "throws an error that cannot be stored",
      () => Promise.reject(Object.assign(new Error("No."), { socket: new WeakMap(), call() {} })),
    ],
    ["gives what cannot be stored", () => () => {}],
    ["asks what cannot be stored", () => interrupt(() => {})],
    ["throws an AbortError of its own", () => Promise.reject(new DOMException("No.", "AbortError"))],
  ])("fail if the code %s", async (_, body) => {
    const runtime = await worker({
      graphs: { flow: entrypoint("flow", body) },
      retry: { maxAttempts: 2, initialInterval: 1 },
    });
    await reaches(await runtime.start("flow", 0), "failed");
  });

  test("are not retried by the policy for a limit of their own, and are for a stall", async () => {
    const hangs = entrypoint(
      "hangs",
      vi.fn(() => "second try").mockImplementationOnce(() => gate().opened),
    );
    const runtime = await worker({
      graphs: { hangs, long: loop(30) },
      stallMs: 300,
      retry: { initialInterval: 1 },
    });
    expect(await (await runtime.start("long", {}, { recursionLimit: 2 })).stopped()).toMatchObject({
      status: "failed",
      retries: 0,
    });
    expect(await (await runtime.start("hangs", 0)).result()).toBe("second try");
  });

  test("may be started by a node, whose hooks and runs are then no part of that node", async () => {
    const inHook = gate();
    const child = entrypoint("child", () => getConfig().configurable.thread_id);
    const parent = entrypoint("parent", async () => {
      const output = await (await runtime.start("child", 0, { threadId: "child" })).result();
      return [output, await inHook.opened];
    });
    const outside = chain({
      look: (_, { configurable }) => ({ value: configurable?.thread_id ?? "no thread" }),
    });
    const onFinish = () => inHook.open(outside.invoke({}).then(({ value }) => value));
    const runtime = await worker({ graphs: { parent, child }, hooks: { onFinish } });
    expect(await (await runtime.start("parent", 0, onT)).result()).toEqual(["child", "no thread"]);
  });

  test("are not failed for crashes that have progress between them", async () => {
    let crash = () => {};
    const crashedAt = new Set();
    const graphs = {
      long: loop(5, ({ count }) => void (crashedAt.has(count) || (crashedAt.add(count) && crash()))),
    };
    const run = await (await client({ graphs })).start("long", {});
    for (let round = 0; round < 6; round++) {
      const made = crashable(await open());
      crash = made.crash;
      await worker({ graphs, checkpointer: made.saver, maxRecoveries: 1, onError() {} });
      if (round < 5) await eventually(() => crashedAt.size).toBe(round + 1);
      if (round < 5) skip(HOUR);
    }
    expect(await run.result()).toMatchObject({ count: 5 });
  });

  test.each([
    ["a plain call", (graph) => graph.invoke({}, onThread("t"))],
    ["updateState", (graph) => graph.updateState(onThread("t"), { value: 1 }, "a")],
    ["pruning", (_, saver) => pruneThread(saver, "t", { keep: 1 })],
  ])("keep a delay and a key through %s", async (_, meanwhile) => {
    const checkpointer = await open();
    const flow = chain({ a: logs("a") }, { name: "flow", checkpointer });
    const runtime = await worker({ graphs: { flow } });
    const keyed = await runtime.start("flow", {}, { ...onT, key: "k" });
    const delayed = await runtime.start("flow", {}, { ...onT, delayMs: DAY });
    await runtime.idle();
    await meanwhile(flow, checkpointer);
    await runtime.idle();
    skip(DAY + HOUR);
    await runtime.idle();
    expect(await delayed.status()).toMatchObject({ status: "done" });
    await runtime.start("flow", {}, { ...onT, key: "k" });
    await runtime.idle();
    expect((await runtime.listRuns(onT)).runs.map(({ id }) => id)).toEqual([delayed.id, keyed.id]);
    expect((await keyed.result()).log).toEqual(["a"]);
  });

  test("that wait for a retry are paused by an updateState, and go on from it", async () => {
    const flow = chain(
      { a: logs("a"), b: ({ value }) => (value ? { log: [value] } : Promise.reject(new Error("No."))) },
      { name: "flow", checkpointer: await open() },
    );
    const runtime = await worker({ graphs: { flow }, retry: { initialInterval: 60_000 } });
    const run = await runtime.start("flow", {}, onT);
    await reaches(run, "sleeping");
    await flow.updateState(onThread("t"), { value: "mended" });
    skip(HOUR);
    await runtime.idle();
    expect(await run.status()).toMatchObject({ status: "paused" });
    await run.resume();
    expect(await run.result()).toMatchObject({ log: ["a", "mended"] });
  });

  test.each(["interrupt", "rollback"])(
    "give way to a plain call whose strategy is %s",
    async (multitaskStrategy) => {
      const place = hold();
      const flow = entrypoint({ name: "flow", checkpointer: await open() }, (waits) => waits && place.wait());
      const runtime = await worker({ graphs: { flow } });
      const run = await runtime.start("flow", true, onT);
      await place.reached;
      expect(await flow.invoke(false, onThread("t", { multitaskStrategy }))).toBe(false);
      await reaches(run, "cancelled");
    },
  );

  test("of a living plain call can be cancelled, and hold the queue up until then", async () => {
    const place = hold();
    const flow = entrypoint(
      { name: "flow", checkpointer: await open(), leaseMs: 300 },
      (waits) => waits && place.wait(),
    );
    const runtime = await worker({ graphs: { flow } });
    const call = rejection(flow.invoke(true, onThread("t")));
    await place.reached;
    const next = await runtime.start("flow", false, onT);
    await runtime.idle();
    const run = await runtime.getRun("t");
    expect([(await next.status()).status, await run.cancel()]).toEqual(["queued", true]);
    expect([(await call).code, await next.result()]).toEqual(["RUN_ABORTED", false]);
    await reaches(run, "cancelled");
  });

  test("of a plain call are woken by a worker, on the worker's own saver too", async () => {
    const checkpointer = await open();
    const flow = entrypoint({ name: "flow", checkpointer }, () =>
      Promise.all([waitForSignal("s"), waitForSignal("s"), sleep(DAY)]),
    );
    const runtime = await worker({ graphs: { flow }, checkpointer });
    await flow.invoke(0, onThread("t"));
    const run = await runtime.getRun("t");
    for (const value of [1, 2]) await runtime.signal("t", "s", value);
    skip(DAY + HOUR);
    expect(await run.result()).toEqual([1, 2, undefined]);
  });

  test("hold no turn of a limit while they sleep", async () => {
    const nap = task({ name: "nap", limit: createLimit("bed", { concurrency: 1 }) }, () => sleep(DAY));
    const runtime = await worker({ graphs: { flow: entrypoint("flow", () => nap()) } });
    for (let round = 0; round < 2; round++) await reaches(await runtime.start("flow", 0), "sleeping");
  });

  test("keep their queue when the run ahead is drained between two tasks", async () => {
    const place = hold();
    const body = vi.fn((at) => (at === 0 ? place.wait() : at));
    const step = task("step", body);
    const graphs = { flow: entrypoint("flow", async (from) => [await step(from), await step(from + 1)]) };
    const first = await worker({ graphs });
    const runs = [await first.start("flow", 0, onT), await first.start("flow", 2, onT)];
    await place.reached;
    const stopping = first.stop();
    await new Promise(setImmediate);
    place.release(0);
    await stopping;
    expect(body).toHaveBeenCalledOnce();
    await worker({ graphs });
    await runs[1].result();
    expect(body.mock.calls.flat()).toEqual([0, 1, 2, 3]);
  });
});
