import { interrupt } from "@perdure/core";
import { sleep, waitForSignal } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { rejection, untilAborted } from "../support/async.ts";
import { chain, logs, thread } from "../support/graphs.ts";
import { crashable } from "../support/storage.ts";
import { onEachRuntime } from "./runtimes.ts";

onEachRuntime("a background run", ({ open, client, worker }) => {
  test("is started by one process, run by another, and goes through a question, a sleep and a signal", async () => {
    const flow = entrypoint("flow", async (amount) => {
      const answer = interrupt({ amount });
      await sleep(1100);
      return [answer, await waitForSignal("paid")];
    });
    const hooks = { onPause: vi.fn(), onFinish: vi.fn() };
    const caller = await client({ graphs: { flow } });
    const run = await caller.start("flow", 250, { key: "once" });
    expect(await run.status()).toMatchObject({ status: "queued" });
    await worker({ graphs: { flow }, hooks });
    expect(await run.stopped()).toMatchObject({ status: "paused", interrupts: [{ value: { amount: 250 } }] });
    await run.resume("yes");
    expect(await run.stopped()).toMatchObject({ status: "sleeping", wakeAt: expect.any(String) });
    await expect.poll(() => run.status(), { timeout: 10_000 }).toMatchObject({ signals: ["paid"] });
    await caller.signal(run.threadId, "paid", new Date(5));
    expect(await run.result()).toEqual(["yes", new Date(5)]);
    expect((await caller.start("flow", 1, { key: "once" })).id).toBe(run.id);
    await expect
      .poll(() => hooks.onFinish.mock.calls[0])
      .toMatchObject([{ id: run.id, output: ["yes", new Date(5)] }]);
    expect(hooks.onPause.mock.calls[0]).toMatchObject([{ interrupts: [{ value: { amount: 250 } }] }]);
  });

  test("is undone in reverse when it is cancelled, and the next in the queue then runs", async () => {
    const undone = [];
    const book = task(
      { name: "book", undo: (call) => void undone.push([call.args[0], call.finished]) },
      (what, signal) => signal ?? what,
    );
    const trip = entrypoint("trip", async (hangs, { signal }) => {
      if (!hangs) return [...undone];
      await book("flight");
      await book("hotel");
      await untilAborted(signal);
    });
    const runtime = await worker({ graphs: { trip } });
    const [first, second] = [
      await runtime.start("trip", true, { threadId: "t" }),
      await runtime.start("trip", false, { threadId: "t" }),
    ];
    await expect
      .poll(async () => (await (await open()).read({ threadId: "t", limit: 0 })).header.head)
      .toBeGreaterThan(8);
    expect(await first.cancel()).toBe(true);
    expect(await rejection(first.result())).toMatchObject({ code: "RUN_ABORTED" });
    expect(await second.result()).toEqual([
      ["hotel", true],
      ["flight", true],
    ]);
  });

  test("may have begun as a plain call whose process died", async () => {
    const { saver, crash } = crashable(await open());
    const make = (b, options) => chain({ a: logs("a"), b, c: logs("c") }, { name: "order", ...options });
    await rejection(make(crash, { checkpointer: saver, leaseMs: 100 }).invoke({}, thread));
    const runtime = await worker({ graphs: { order: make(logs("b")) } });
    expect(await (await runtime.getRun("thread")).result()).toEqual({ log: ["a", "b", "c"] });
  });
});
