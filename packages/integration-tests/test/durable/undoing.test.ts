import { getConfig, interrupt } from "@perdure/core";
import { copyThread, pruneThread } from "@perdure/core/retention";
import { entrypoint, task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { gate, hold, rejection } from "../support/async.ts";
import { chain, onThread, thread } from "../support/graphs.ts";
import { crashable } from "../support/storage.ts";
import { eventually, HOUR, onEachRuntime, onOneRuntime, reaches, skip } from "./runtimes.ts";

let tasksMade = 0;

/** A task under a name of its own, as an undo is found by that. It throws for the argument "refused". */
function booking(undo) {
  return task({ name: `book ${tasksMade++}`, undo }, (what) =>
    what === "refused" ? Promise.reject(new Error("Refused.")) : getConfig().idempotencyKey,
  );
}
const undoneBy = (undo) => undo.mock.calls.map(([{ args }]) => args[0]);
const trip = (book, options = {}) =>
  entrypoint({ name: "trip", ...options }, async (items) => {
    for (const item of items) await (item === "ask" ? interrupt("?") : book(item));
  });

onEachRuntime("undoing", ({ open, client, worker }) => {
  test("covers every step and subgraph in reverse, across a pause and pruning, before the hook", async () => {
    const [undo, heard] = [vi.fn(), gate()];
    const book = booking(undo);
    const books = (what) => async () => ({ log: [await book(what)] });
    const flow = chain({
      a: books("flight"),
      inner: chain({ b: books("hotel") }),
      ask: () => ({ log: [interrupt("?")] }),
      c: books("refused"),
    });
    const runtime = await worker({
      graphs: { flow },
      context: { desk: 1 },
      hooks: { onFailure: () => heard.open(undoneBy(undo)) },
    });
    const run = await runtime.start("flow", {});
    await run.stopped();
    await pruneThread(await open(), run.threadId, { keep: 1, waitMs: 10_000 });
    await run.resume(1);
    expect(await heard.opened).toEqual(["refused", "hotel", "flight"]);
    const [[unknown], [known]] = undo.mock.calls;
    expect([unknown.finished, "result" in unknown]).toEqual([false, false]);
    expect(known).toMatchObject({
      finished: true,
      result: known.idempotencyKey,
      context: { desk: 1 },
      signal: expect.any(AbortSignal),
    });
    expect(await rejection(run.retry())).toMatchObject({ code: "RUN_UNDONE" });
  });

  test("goes on in another worker after a crash in the middle", async () => {
    const { saver, crash } = crashable(await open());
    const undo = vi.fn(({ args }) => args[0] === "hotel" && crash());
    const graphs = { trip: trip(booking(undo)) };
    const run = await (await client({ graphs })).start("trip", ["flight", "hotel", "refused"]);
    await worker({ graphs, checkpointer: saver, onError() {} });
    await eventually(() => undoneBy(undo)).toContain("hotel");
    await worker({ graphs });
    await rejection(run.result());
    expect(undoneBy(undo)).toEqual(["refused", "hotel", "hotel", "flight"]);
  });

  test("follows a cancel, for a call that was cut off too, and the queue waits for it", async () => {
    const [place, undo] = [hold(), vi.fn()];
    const book = task({ name: `cut off ${tasksMade++}`, undo }, (what) => what === "hotel" && place.wait());
    const runtime = await worker({
      graphs: {
        trip: trip(book),
        look: entrypoint("look", () => undo.mock.calls.map(([call]) => [call.args[0], call.finished])),
      },
    });
    const run = await runtime.start("trip", ["flight", "hotel"], { threadId: "t" });
    const next = await runtime.start("look", 0, { threadId: "t" });
    await place.reached;
    await run.cancel();
    expect(await next.result()).toEqual([
      ["hotel", false],
      ["flight", true],
    ]);
    expect(await run.status()).toMatchObject({ status: "cancelled" });
  });
});

onOneRuntime("an undo", ({ open, client, worker, errors }) => {
  test("that throws is tried ten times while older calls wait, and is then named", async () => {
    const undo = vi.fn(({ args }) => args[0] === "refused" && Promise.reject(new Error("Stuck.")));
    const runtime = await worker({ graphs: { trip: trip(booking(undo)) } });
    const run = await runtime.start("trip", ["flight", "refused"]);
    for (let round = 0; round < 11; round++) {
      await runtime.idle();
      skip(HOUR);
    }
    expect(undoneBy(undo)).toEqual([...Array(10).fill("refused"), "flight"]);
    expect(await run.status()).toMatchObject({
      status: "failed",
      undoErrors: [{ code: "UNDO_FAILED", cause: { message: "Stuck." } }],
    });
    expect(errors.splice(0)).toHaveLength(9);
  });

  test("keeps its run listed as running", async () => {
    const place = hold();
    const runtime = await worker({ graphs: { trip: trip(booking(place.wait)) } });
    const run = await runtime.start("trip", ["refused"]);
    await place.reached;
    expect(await run.status()).toMatchObject({ status: "running" });
    expect((await runtime.listRuns({ status: "running" })).runs).toMatchObject([{ id: run.id }]);
  });

  test("waits for the run's last retry, and covers no earlier run of the thread", async () => {
    const undo = vi.fn();
    const runtime = await worker({
      graphs: { trip: trip(booking(undo)) },
      retry: { maxAttempts: 2, initialInterval: 60_000 },
    });
    await runtime.start("trip", ["earlier"], { threadId: "t" });
    const run = await runtime.start("trip", ["flight", "refused"], { threadId: "t" });
    await reaches(run, "sleeping");
    expect(undo).not.toHaveBeenCalled();
    skip(HOUR);
    await reaches(run, "failed");
    expect(undoneBy(undo)).toEqual(["refused", "flight"]);
  });

  test("that is not over keeps a plain call out, and new input afterwards gets new keys", async () => {
    const undo = vi.fn(() => Promise.reject(new Error("Later.")));
    const book = booking(undo);
    const flow = entrypoint({ name: "flow", checkpointer: await open() }, async (fails) => {
      const key = await book("flight");
      return fails ? Promise.reject(new Error("No.")) : key;
    });
    const run = await (await client({ graphs: { flow } })).start("flow", true, { threadId: "thread" });
    const first = await worker({ graphs: { flow }, onError() {} });
    await eventually(() => undo).toHaveBeenCalled();
    await first.stop();
    expect(await rejection(flow.invoke(false, thread))).toMatchObject({ code: "THREAD_BUSY" });
    undo.mockImplementation(() => {});
    await worker({ graphs: { flow } });
    await reaches(run, "failed");
    expect(await rejection(flow.invoke(null, thread))).toMatchObject({ code: "RUN_UNDONE" });
    expect(await flow.invoke(false, thread)).not.toBe(undo.mock.calls[0][0].idempotencyKey);
  });

  test("is not called for a plain call that fails, nor for a run that new input replaces", async () => {
    const undo = vi.fn();
    const graph = trip(booking(undo), { checkpointer: await open() });
    const runtime = await worker({ graphs: { graph } });
    await rejection(graph.invoke(["flight", "refused"], thread));
    const run = await runtime.start("graph", ["flight", "ask"]);
    await run.stopped();
    await runtime.idle();
    await graph.invoke([], onThread(run.threadId));
    await reaches(run, "cancelled");
    await runtime.idle();
    expect(undo).not.toHaveBeenCalled();
  });

  test("is not called in a copy for what the original did", async () => {
    const undo = vi.fn();
    const runtime = await worker({ graphs: { trip: trip(booking(undo)) } });
    const run = await runtime.start("trip", ["flight", "ask"]);
    await run.stopped();
    const copy = await runtime.getRun((await copyThread(await open(), run.threadId)).threadId);
    await copy.cancel();
    await reaches(copy, "cancelled");
    expect(undo).not.toHaveBeenCalled();
  });

  test("that a stop cuts off is called again by the next worker", async () => {
    const place = hold();
    const undo = vi.fn().mockImplementationOnce(place.wait);
    const graphs = { trip: trip(booking(undo)) };
    const first = await worker({ graphs, leaseMs: HOUR });
    const run = await first.start("trip", ["refused"]);
    const { signal } = await place.reached;
    await first.stop({ timeoutMs: 0 });
    expect(signal.aborted).toBe(true);
    await worker({ graphs });
    await reaches(run, "failed");
    expect(undo).toHaveBeenCalledTimes(2);
  });
});
