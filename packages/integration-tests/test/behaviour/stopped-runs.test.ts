import { interrupt, START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { hold, rejection } from "../support/async.ts";
import { chain, logs, State, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { crashable, SHORT_LEASE_MS } from "../support/storage.ts";

onEachSaver("a run that was stopped from outside", (open) => {
  /** Leaves the thread with a run that died in its node `old`, and whose lease has not lapsed yet. */
  async function crashInOld() {
    const { saver, crash } = crashable(await open());
    await rejection(
      chain({ old: crash }, { checkpointer: saver, leaseMs: SHORT_LEASE_MS }).invoke({}, thread),
    );
  }

  test("is replaced by new input if the graph no longer has its node", async () => {
    await crashInOld();
    const graph = chain({ recent: logs("recent") }, { checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["recent"] });
  });

  test("at a breakpoint after its last node takes new input", async () => {
    const graph = chain({ last: logs("last") }, { checkpointer: await open(), interruptAfter: ["last"] });
    await graph.invoke({}, thread);
    expect(await graph.invoke({}, thread)).toMatchObject({ log: ["last", "last"] });
  });

  test("does not hold new input up if it pauses when it is finished for it", async () => {
    await crashInOld();
    const old = ({ value }) => ({ log: [value ?? interrupt("?")] });
    expect(await chain({ old }, { checkpointer: await open() }).invoke({ value: "new" }, thread)).toEqual({
      log: ["new"],
      value: "new",
    });
  });

  test("stays at a breakpoint that it reached as it was aborted", async () => {
    const [controller, slow] = [new AbortController(), hold()];
    const checkpointer = intercept(await open(), async (method, request, proceed) => {
      if (
        method === "append" &&
        request.records.some((record) => record.includes('"results"') && record.includes("quick"))
      ) {
        slow.release();
        await new Promise(setImmediate);
        controller.abort();
      }
      return proceed();
    });
    const graph = new StateGraph(State)
      .addNode({ first: logs("quick"), second: () => slow.wait(), pay: logs("paid") })
      .addEdge(START, "first")
      .addEdge(START, "second")
      .addEdge("second", "pay")
      .compile({ checkpointer, interruptBefore: ["pay"] });
    expect((await rejection(graph.invoke({}, { ...thread, signal: controller.signal }))).name).toBe(
      "AbortError",
    );
    expect(await graph.getState(thread)).toMatchObject({ status: "paused", next: ["pay"] });
  });

  test("is not one whose node blocks its own process past the lease", async () => {
    const blocks = vi.fn(async () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SHORT_LEASE_MS * 1.5);
      await new Promise((resolve) => setTimeout(resolve, 5));
      return { log: ["ran"] };
    });
    const graph = chain({ blocks }, { checkpointer: await open(), leaseMs: SHORT_LEASE_MS });
    const [, second] = await Promise.all([graph.invoke({}, thread), graph.invoke({}, thread)]);
    expect([second.log, blocks.mock.calls.length]).toEqual([["ran", "ran"], 2]);
  });
});
