import { Annotation, Command, interrupt } from "@perdure/core";
import { createRuntime, waitForSignal } from "@perdure/durable";
import { entrypoint } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { rejection, thrownBy, untilAborted } from "../support/async.ts";
import { chain } from "../support/graphs.ts";
import { storedText } from "../support/storage.ts";
import { allRuns, DAY, HOUR, onEachRuntime, onOneRuntime, reaches, skip } from "./runtimes.ts";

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
});
