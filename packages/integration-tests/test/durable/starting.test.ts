import { InMemoryStore } from "@perdure/checkpoint-memory";
import { Annotation, Command, interrupt, START, StateGraph } from "@perdure/core";
import { createRuntime, waitForSignal } from "@perdure/durable";
import { entrypoint } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { gate, rejection, thrownBy, untilAborted } from "../support/async.ts";
import { chain, State } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { crashable, storedText } from "../support/storage.ts";
import { allRuns, DAY, eventually, HOUR, onEachRuntime, onOneRuntime, reaches, skip } from "./runtimes.ts";

const echo = entrypoint("echo", (input) => input);
const graphs = { echo };
const onT = { threadId: "t" };
const picky = chain(
  { a: () => ({}) },
  {
    state: Annotation.Root({
      count: Annotation({
        default: () => 0,
        reducer(sum, more) {
          if (more < 0) throw new RangeError("No negative counts.");
          return sum + more;
        },
      }),
    }),
  },
);

onEachRuntime("starting a run", ({ client, worker }) => {
  test("starts one run for a key, with the first input, whether it is queued or has ended", async () => {
    const body = vi.fn((input) => input);
    const graphs = { once: entrypoint("once", body) };
    const [one, other] = [await client({ graphs }), await client({ graphs })];
    const first = await one.start("once", "first", { key: "k" });
    const repeats = await Promise.all(
      [one, other, other].map((each) => each.start("once", "later", { key: "k" })),
    );
    const runtime = await worker({ graphs });
    expect(await first.result()).toBe("first");
    repeats.push(await other.start("once", "last", { key: "k" }));
    await runtime.idle();
    for (const run of repeats) expect([run.id, await run.result()]).toEqual([first.id, "first"]);
    expect(first.threadId).toBe(first.id);
    expect(body).toHaveBeenCalledOnce();
  });

  test("runs a long queue in the order started, over two workers, and lists all of it by pages", async () => {
    const seen = [];
    const graphs = { note: entrypoint("note", (at) => seen.push(at)) };
    const [caller, runs] = [await client({ graphs }), []];
    for (let at = 0; at < 40; at++) runs.push(await caller.start("note", at, onT));
    await Promise.all([worker({ graphs }), worker({ graphs })]);
    await runs.at(-1).result();
    expect(seen).toEqual([...runs.keys()]);
    const listed = (await allRuns(caller, { ...onT, limit: 7 })).map(({ id, output }) => [id, output]);
    expect(listed).toEqual(runs.map(({ id }, at) => [id, at + 1]).reverse());
  });

  test("begins a delayed run no sooner than asked, and holds up none behind it", async () => {
    const runtime = await worker({ graphs: { now: entrypoint("now", () => Date.now()) } });
    const distant = await runtime.start("now", 0, { ...onT, delayMs: DAY });
    const asked = Date.now();
    const soon = await runtime.start("now", 0, { ...onT, delayMs: 200 });
    expect(await soon.result()).toBeGreaterThanOrEqual(asked + 200);
    expect(await distant.status()).toMatchObject({ status: "queued", wakeAt: expect.any(String) });
  });

  test("fails each run whose input a reducer refuses, and goes on with the queue", async () => {
    const [caller, runs, onFailure] = [await client({ graphs: { picky } }), [], vi.fn()];
    for (const count of [-1, 2, -1, -1, 3]) runs.push(await caller.start("picky", { count }, onT));
    await worker({ graphs: { picky }, hooks: { onFailure } });
    expect(await runs[4].result()).toEqual({ count: 5 });
    for (const at of [0, 2, 3]) expect((await rejection(runs[at].result())).message).toContain("No negative");
    await eventually(() => new Set(onFailure.mock.calls.map(([{ id }]) => id)).size).toBe(3);
  });

  test("keeps a run queued while the one ahead is paused, and then asleep", async () => {
    const waits = entrypoint("waits", async () => [interrupt("?"), await waitForSignal("go")]);
    const runtime = await worker({ graphs: { waits, echo } });
    const [first, second] = [await runtime.start("waits", 0, onT), await runtime.start("echo", 2, onT)];
    for (const [status, next] of [
      ["paused", () => first.resume(1)],
      ["sleeping", () => runtime.signal("t", "go")],
    ]) {
      await reaches(first, status);
      await runtime.idle();
      expect(await second.status()).toMatchObject({ status: "queued" });
      await next();
    }
    expect(await second.result()).toBe(2);
  });
});

onOneRuntime("the options of a run", ({ open, client, worker }) => {
  test.each([1, 2, 3, 4, 5, 6, 7, 8])(
    "lose no queued run when the worker dies after commit %i",
    async (last) => {
      const [{ saver, crash }, crashed] = [crashable(await open()), gate()];
      let commits = 0;
      const checkpointer = intercept(saver, (method, _, proceed) =>
        proceed().finally(() => method === "append" && ++commits === last && crashed.open(crash())),
      );
      const [caller, runs, hooks] = [await client({ graphs }), [], { onFinish() {} }];
      for (const at of [0, 1, 2, 3]) runs.push(await caller.start("echo", at, onT));
      await worker({ graphs, hooks, checkpointer, onError() {} });
      await crashed.opened;
      skip(HOUR);
      await worker({ graphs, hooks });
      expect(await Promise.all(runs.map((run) => run.result()))).toEqual([0, 1, 2, 3]);
    },
  );

  test("give nodes the runtime's store, and fail a run whose context the schema refuses", async () => {
    const store = new InMemoryStore();
    const look = new StateGraph(State, z.object({ user: z.string() }))
      .addNode(
        "save",
        async (_, runtime) => void (await runtime.store.put(["users"], runtime.context.user, { seen: true })),
      )
      .addEdge(START, "save")
      .compile();
    const runtime = await worker({ graphs: { look }, store });
    await reaches(await runtime.start("look", {}, { context: { user: 1 } }), "failed");
    await (await runtime.start("look", {}, { context: { user: "ada" } })).result();
    expect(await store.get(["users"], "ada")).toMatchObject({ value: { seen: true } });
  });

  test("let a run pass a delayed one of a graph that its worker does not know", async () => {
    const caller = await client({ graphs: { echo, picky } });
    await caller.start("echo", 1, { ...onT, delayMs: DAY });
    const second = await caller.start("picky", { count: 2 }, onT);
    for (const graphs of [{ echo }, { picky }]) await (await worker({ graphs })).idle();
    expect(await second.status()).toMatchObject({ status: "done" });
  });

  test("scope a key to its thread, or with none to its graph", async () => {
    const caller = await client({ graphs: { echo, picky } });
    const starts = [["echo"], ["picky"], ["echo", "a"], ["echo", "b"], ["picky", "b"]];
    const ids = [];
    for (const [graph, threadId] of starts)
      ids.push((await caller.start(graph, {}, { key: "k", threadId })).id);
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 1, 2, 3, 3]);
  });

  test.each([
    ["UNKNOWN_GRAPH", "ecko", 1, {}],
    ["INVALID_INPUT", "picky", new Command({ resume: 1 }), {}],
    ["INVALID_INPUT", "picky", null, {}],
    ...[
      { thread: "t" },
      { key: "" },
      { delayMs: -1 },
      { delayMs: Infinity },
      { priority: 0 },
      { recursionLimit: 0 },
      { configurable: { thread_id: "t" } },
      { signal: AbortSignal.abort() },
      null,
    ].map((options) => ["INVALID_OPTION", "echo", 1, options]),
    [expect.any(String), "echo", () => {}, {}],
    [expect.any(String), "echo", 1, { context: { call() {} } }],
    [expect.any(String), "echo", 1, { threadId: "" }],
    [expect.any(String), "picky", {}, { interruptBefore: ["nowhere"] }],
  ])("are refused, and nothing is stored: case %#", async (code, graph, input, options) => {
    const caller = await client({ graphs: { echo, picky } });
    expect(await rejection(caller.start(graph, input, options))).toMatchObject({ code });
    expect((await (await open()).list({ limit: 1 })).threads).toEqual([]);
  });

  test("are checked for the runtime too", async () => {
    const checkpointer = await open();
    for (const bad of [
      { checkpointer: undefined },
      { graphs: { a: {} } },
      { graphs: { echo, again: echo } },
      { concurency: 1 },
      { concurrency: 0 },
      { hooks: { onDone() {} } },
      { pollMs: 0 },
    ])
      expect(thrownBy(() => createRuntime({ graphs, checkpointer, ...bad }))).toMatchObject({
        code: "INVALID_OPTION",
      });
  });

  test("reach the nodes, laid over the worker's context, which is never stored", async () => {
    const look = entrypoint("look", (_, { context, configurable, tags, metadata }) => {
      interrupt("?");
      return [context.secret.length, context.who, context.where, configurable.plan, tags, metadata.team];
    });
    const context = ({ graph, threadId }) => ({
      secret: "hunter2",
      who: "worker",
      where: `${graph}/${threadId}`,
    });
    const runtime = await worker({ graphs: { look }, context });
    const run = await runtime.start("look", 0, {
      ...onT,
      context: { who: "caller" },
      configurable: { plan: "pro" },
      tags: ["a"],
      metadata: { team: "x" },
    });
    await run.stopped();
    await run.resume(1);
    expect(await run.result()).toEqual([7, "caller", "look/t", "pro", ["a"], "x"]);
    const saver = await open();
    const entries = await saver.readEntries({ ...onT, prefix: "", limit: 100 });
    expect(JSON.stringify(entries) + (await storedText(saver, "t"))).not.toContain("hunter2");
  });

  test("hold a deadline against a run that is queued, and one that was resumed", async () => {
    const hangs = entrypoint("hangs", (_, { signal }) => interrupt("?") && untilAborted(signal));
    const runtime = await worker({ graphs: { hangs } });
    const late = await runtime.start("hangs", 0, {
      deadline: new Date(Date.now() + HOUR),
      delayMs: 2 * HOUR,
    });
    const resumed = await runtime.start("hangs", 0, { deadline: new Date(Date.now() + HOUR) });
    await resumed.stopped();
    await runtime.idle();
    skip(3 * HOUR);
    await resumed.resume(true);
    for (const run of [late, resumed])
      expect(await rejection(run.result())).toMatchObject({ code: "DEADLINE_EXCEEDED" });
  });

  test.each([
    ["no hooks", {}],
    ["hooks", { onFinish() {} }],
  ])("let workers of different graphs, with %s, share a thread's queue", async (_, hooks) => {
    const caller = await client({ graphs: { echo, picky } });
    await caller.start("echo", 1, onT);
    const second = await caller.start("picky", { count: 2 }, onT);
    await (await worker({ graphs: { echo }, hooks })).idle();
    await (await worker({ graphs: { picky }, hooks })).idle();
    await reaches(second, "done");
  });

  test.each(["failed", "cancelled"])(
    "let a run that %s before it began be found and listed",
    async (status) => {
      const runtime = await client({ graphs: { picky } });
      const run = await runtime.start("picky", { count: -1 });
      if (status === "cancelled") await run.cancel();
      await runtime.work();
      await reaches(run, status);
      expect((await runtime.listRuns({ status })).runs).toMatchObject([{ id: run.id }]);
      expect((await runtime.getRun(run.threadId)).id).toBe(run.id);
    },
  );
});
