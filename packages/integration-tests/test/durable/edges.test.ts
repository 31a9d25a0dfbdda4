import { interrupt, START, StateGraph } from "@perdure/core";
import { pruneThread } from "@perdure/core/retention";
import { createLimit, waitForSignal } from "@perdure/durable";
import { expect, test } from "vitest";
import { rejection } from "../support/async.ts";
import { chain, parallel, State } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { observe } from "../support/storage.ts";
import { onEachRuntime } from "./runtimes.ts";

onEachRuntime("a background run", ({ open, client, worker }) => {
  test("on a long conversation keeps no copy of it, and still gives its own output", async () => {
    const turn = (number) => `${number}`.padEnd(1000, ".");
    const runtime = await worker({
      graphs: { chat: chain({ reply: ({ log }) => ({ log: [turn(log.length)] }) }) },
    });
    const runs = [];
    for (let count = 0; count < 40; count++) runs.push(await runtime.start("chat", {}, { threadId: "t" }));
    for (const [at, run] of runs.entries())
      expect((await run.result()).log).toEqual(runs.slice(0, at + 1).map((_, each) => turn(each)));
    await runtime.idle();
    const saver = await open();
    const entries = await saver.readEntries({ threadId: "t", limit: Infinity });
    expect(entries.map(({ value }) => value).join("").length).toBeLessThan(40 * 1000);

    await pruneThread(saver, "t", { keep: 1, waitMs: 5000 });
    expect((await runs[39].status()).output.log).toHaveLength(40);
    expect((await runs[0].result()).log).toHaveLength(1);
    expect(await runs[20].status()).toEqual(expect.not.objectContaining({ output: expect.anything() }));
    expect(await rejection(runs[20].result())).toMatchObject({ code: "CHECKPOINT_PRUNED" });
  });

  test("is resumed in one commit, so that an answer is stored with its release or not at all", async () => {
    const graphs = { ask: chain({ ask: () => ({ log: [interrupt("?")] }) }) };
    const first = await worker({ graphs });
    const { threadId } = await (await first.start("ask", {})).stopped();
    await first.stop();
    const { saver, calls } = observe(await open());
    await (await (await client({ graphs, checkpointer: saver })).getRun(threadId)).resume("yes");
    expect(calls.filter(({ method }) => method === "append")).toMatchObject([{ request: { release: {} } }]);
  });

  test("does not wait behind a delayed run of a graph that its worker lacks", async () => {
    const [late, soon] = [chain({ a: () => ({ log: ["late"] }) }), chain({ a: () => ({ log: ["soon"] }) })];
    const caller = await client({ graphs: { late, soon } });
    await caller.start("late", {}, { threadId: "t", delayMs: 86_400_000 });
    const run = await caller.start("soon", {}, { threadId: "t" });
    await Promise.all([worker({ graphs: { late } }), worker({ graphs: { soon } })]);
    expect(await run.result()).toEqual({ log: ["soon"] });
  });

  test("counts its delay by the saver's clock, and leaves no trace of having read that", async () => {
    const HOUR = 3_600_000;
    const checkpointer = intercept(await open(), async (method, _request, proceed) => {
      const result = await proceed();
      return method === "claim" ? { ...result, now: result.now + HOUR } : result;
    });
    const caller = await client({ graphs: { a: chain({ a: () => {} }) }, checkpointer });
    const { wakeAt } = await (await caller.start("a", {}, { delayMs: HOUR })).status();
    expect(Math.round((Date.parse(wakeAt) - Date.now()) / HOUR)).toBe(2);
    expect((await checkpointer.list({ limit: 9 })).threads).toHaveLength(1);
  });

  test("is held to its budget, and its nodes to their limit", async () => {
    let [inside, most] = [0, 0];
    const node = async (_state, { charge }) => {
      most = Math.max(most, ++inside);
      await charge({ calls: 1 }).then(() => inside--);
    };
    const limit = createLimit("one node at a time", { concurrency: 1 });
    const graph = new StateGraph(State).addNode("a", node, { limit }).addEdge(START, "a").compile();
    const runtime = await worker({ graphs: { graph } });
    await Promise.all([1, 2, 3].map(async () => (await runtime.start("graph", {})).result()));
    expect(most).toBe(1);
    const poor = await runtime.start("graph", {}, { budget: { calls: 0.5 } });
    expect(await rejection(poor.result())).toMatchObject({ code: "BUDGET_EXCEEDED" });
    await poor.retry({ budget: { calls: 1 } });
    expect(await poor.result()).toEqual({ log: [] });
  });

  test("takes a signal that came while it was between two workers", async () => {
    const graphs = {
      both: parallel({
        ask: () => ({ log: [interrupt("?")] }),
        listen: async () => ({ log: [await waitForSignal("go")] }),
      }),
    };
    const first = await worker({ graphs });
    const { threadId } = await (await first.start("both", {})).stopped();
    await first.stop();
    const caller = await client({ graphs });
    const run = await caller.getRun(threadId);
    await run.resume("answer");
    await caller.signal(threadId, "go", "signal");
    await worker({ graphs });
    expect(await run.result()).toEqual({ log: ["answer", "signal"] });
  });
});
