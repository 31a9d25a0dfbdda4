import { InMemoryCache } from "@perdure/checkpoint-memory";
import { interrupt, START, StateGraph } from "@perdure/core";
import { sleep, waitForSignal } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { gate, rejection } from "../support/async.ts";
import { chain, onThread, resume, State } from "../support/graphs.ts";
import { eventually, onOneRuntime, skip } from "./runtimes.ts";

const oneNode = (node, options, compile) =>
  new StateGraph(State).addNode("only", node, options).addEdge(START, "only").compile(compile);

onOneRuntime("a background run", ({ open, client, worker, errors }) => {
  test("of a graph with no name stays the runtime's after plain calls", async () => {
    const nodes = {
      ask: () => ({ log: [interrupt("?")] }),
      listen: async () => ({ log: [await waitForSignal("go")] }),
    };
    const graph = chain(nodes, { checkpointer: await open() });
    const runtime = await worker({ graphs: { graph } });
    const run = await runtime.start("graph", {});
    await run.stopped();
    await graph.invoke(resume("answer"), onThread(run.threadId));
    await runtime.signal(run.threadId, "go", "signal");
    expect(await run.result()).toEqual({ log: ["answer", "signal"] });
  });

  test("uses up a node's attempts, though a task in it sleeps between its own", async () => {
    const call = vi.fn(() => Promise.reject(new Error("Down.")));
    const flaky = task({ name: "flaky", retry: { maxAttempts: 2, initialInterval: 10_000 } }, call);
    const graph = oneNode(() => flaky(), { retryPolicy: { maxAttempts: 2, initialInterval: 1 } });
    const runtime = await worker({ graphs: { graph } });
    const run = await runtime.start("graph", {});
    for (let turn = 0; turn < 6; turn++) {
      await runtime.idle();
      skip(20_000);
    }
    expect([(await run.status()).status, call.mock.calls.length]).toEqual(["failed", 4]);
  });

  test("is handed over between a node's attempts when its worker stops", async () => {
    const failed = gate();
    const node = vi.fn(() => Promise.reject(new Error("Down.")).finally(failed.open));
    const runtime = await worker({
      graphs: { graph: oneNode(node, { retryPolicy: { maxAttempts: 99, initialInterval: 200 } }) },
    });
    const run = await runtime.start("graph", {});
    await failed.opened;
    await runtime.stop();
    expect([(await run.status()).status, node.mock.calls.length]).toEqual(["running", 1]);
  });

  test("caches nothing that came of a signal", async () => {
    const graph = oneNode(
      async () => ({ log: [await waitForSignal("go")] }),
      { cachePolicy: true },
      { cache: new InMemoryCache() },
    );
    const runtime = await worker({ graphs: { graph } });
    for (const threadId of ["first", "second"]) {
      await runtime.signal(threadId, "go", threadId);
      expect(await (await runtime.start("graph", {}, { threadId })).result()).toEqual({ log: [threadId] });
    }
  });

  test("sleeps for times that differ on each replay", async () => {
    let replays = 0;
    const flow = entrypoint("flow", async () => {
      const shift = replays++;
      for (let turn = 0; turn < 4; turn++) await sleep(5000 + ((turn + shift) % 2) * 1000);
      await Promise.all([sleep(5000 + shift), sleep(7000 + shift)]);
    });
    const runtime = await worker({ graphs: { flow } });
    const run = await runtime.start("flow", 0);
    for (let turn = 0; turn < 7; turn++) {
      await runtime.idle();
      skip(10_000);
    }
    expect(await run.status()).toMatchObject({ status: "done" });
  });

  test.each([
    ["sleep", (left) => sleep(left)],
    ["waitForSignal", (timeout) => waitForSignal("go", { timeout })],
    ["interrupt", (timeout) => interrupt("?", { timeout, onTimeout: undefined })],
  ])("wakes from a %s whose time has become negative", async (_name, wait) => {
    let left = 5000;
    const runtime = await worker({ graphs: { flow: entrypoint("flow", () => wait(left)) } });
    const run = await runtime.start("flow", 0);
    await runtime.idle();
    left = -8;
    skip(6000);
    await eventually(async () => (await run.status()).status).toBe("done");
  });

  test("does not take a skipped sleep until a date for the sleep after it", async () => {
    let runs = 0;
    const flow = entrypoint("flow", async () => {
      if (runs++ === 0) await sleep(new Date(Date.now() + 5000));
      await sleep(86_400_000);
    });
    const runtime = await worker({ graphs: { flow } });
    const run = await runtime.start("flow", 0);
    await runtime.idle();
    skip(6000);
    await runtime.idle();
    expect([runs, (await run.status()).status]).toEqual([2, "sleeping"]);
  });

  test("caches nothing that came of a call that may be undone", async () => {
    let bookings = 0;
    const book = task({ name: "book a room", undo: () => {} }, () => `booking ${++bookings}`);
    const graph = oneNode(
      async () => ({ log: [await book()] }),
      { cachePolicy: true },
      { cache: new InMemoryCache() },
    );
    const runtime = await worker({ graphs: { graph } });
    for (const booking of ["booking 1", "booking 2"])
      expect(await (await runtime.start("graph", {})).result()).toEqual({ log: [booking] });
  });

  test("that was cancelled is undone before plain input may replace it", async () => {
    const undo = vi.fn();
    const book = task({ name: "book a seat", undo }, () => "seat");
    const flow = entrypoint(
      { name: "flow", checkpointer: await open() },
      async (asks) => asks && interrupt(await book()),
    );
    const first = await worker({ graphs: { flow } });
    const run = await first.start("flow", true);
    await run.stopped();
    await first.stop();
    await run.cancel();
    expect(await rejection(flow.invoke(false, onThread(run.threadId)))).toMatchObject({
      code: "THREAD_BUSY",
    });
    await worker({ graphs: { flow } });
    await rejection(run.result());
    expect(undo).toHaveBeenCalledOnce();
    expect(await flow.invoke(false, onThread(run.threadId))).toBe(false);
  });

  test("does not call a task whose undo would be taken for another's", async () => {
    const acted = [];
    const make = (what) =>
      task({ name: "made twice", undo: () => acted.push(`undo ${what}`) }, () => acted.push(what));
    const [hotel] = [make("hotel"), make("flight")];
    const runtime = await worker({ graphs: { flow: entrypoint("flow", () => hotel()) } });
    expect(await rejection((await runtime.start("flow", 0)).result())).toMatchObject({
      code: "INVALID_GRAPH",
    });
    expect(acted).toEqual([]);
  });

  test("stays queued for a better worker if this one's context fails the schema", async () => {
    const graph = new StateGraph(State, z.object({ key: z.string() }))
      .addNode("only", (_state, { context }) => ({ log: [context.key] }))
      .addEdge(START, "only")
      .compile();
    const run = await (await client({ graphs: { graph } })).start("graph", {});
    // Its rejection must not end the process either.
    const lacking = await worker({
      graphs: { graph },
      onError: async (error) => Promise.reject(errors.push(error)),
    });
    await eventually(() => errors[0]?.code).toBe("INVALID_CONTEXT");
    await lacking.stop();
    errors.length = 0;
    await worker({ graphs: { graph }, context: { key: "k" } });
    expect(await run.result()).toEqual({ log: ["k"] });
  });
});
