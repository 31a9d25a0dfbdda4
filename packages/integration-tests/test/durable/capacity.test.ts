import { createLimit, sleep } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { expect, onTestFinished, test, vi } from "vitest";
import { gate, hold, thrownBy } from "../support/async.ts";
import { chain, logs } from "../support/graphs.ts";
import { DAY, eventually, HOUR, onEachRuntime, onOneRuntime, reaches } from "./runtimes.ts";

onEachRuntime("stop()", ({ client, worker }) => {
  test("lets the step finish, and hands the run over with no wait for its lease", async () => {
    const place = hold();
    const a = vi.fn(() => place.wait().then(logs("a")));
    const first = await worker({ graphs: { flow: chain({ a, b: logs("first") }) }, leaseMs: HOUR });
    const run = await first.start("flow", {});
    await place.reached;
    await worker({ graphs: { flow: chain({ a, b: logs("second") }) } });
    const stopping = first.stop();
    await new Promise(setImmediate);
    place.release();
    await stopping;
    expect(await run.result()).toEqual({ log: ["a", "second"] });
    expect(a).toHaveBeenCalledOnce();
  });

  test("aborts what outlasts it, which runs again elsewhere and counts as no crash", async () => {
    const signals = [];
    const graphs = { flow: entrypoint("flow", (_, { signal }) => signals.push(signal) > 3 || gate().opened) };
    const run = await (await client({ graphs })).start("flow", 0);
    for (let round = 1; round <= 3; round++) {
      const runtime = await worker({ graphs, leaseMs: HOUR, maxRecoveries: 1 });
      await eventually(() => signals.length).toBe(round);
      await runtime.stop({ timeoutMs: 10 });
      expect(signals.at(-1).aborted).toBe(true);
    }
    await worker({ graphs, maxRecoveries: 1 });
    expect(await run.result()).toBe(true);
  });
});

onOneRuntime("what a worker takes on", ({ worker }) => {
  test("ends with stop(), though its context function hangs, and begins again with work()", async () => {
    const place = hold();
    onTestFinished(place.release);
    const context = vi.fn().mockImplementationOnce(place.wait);
    const runtime = await worker({ graphs: { echo: entrypoint("echo", (input) => input) }, context });
    const run = await runtime.start("echo", 1);
    await place.reached;
    const stopped = vi.fn();
    runtime.stop({ timeoutMs: 0 }).then(stopped);
    await eventually(() => stopped)
      .toHaveBeenCalled()
      .finally(place.release);
    await runtime.work();
    expect(await run.result()).toBe(1);
  });

  test("is at most `concurrency` runs, of which sleeping ones are none", async () => {
    const [exit, begun] = [gate(), []];
    const flow = entrypoint("flow", (naps) => (naps ? sleep(DAY) : begun.push(1) && exit.opened));
    const runtime = await worker({ graphs: { flow }, concurrency: 2 });
    const runs = [];
    for (const naps of [true, true, false, false, false, false]) runs.push(await runtime.start("flow", naps));
    await eventually(() => begun.length).toBe(2);
    expect((await runtime.listRuns({ status: "queued" })).runs).toHaveLength(2);
    exit.open();
    await Promise.all(runs.slice(2).map((run) => run.result()));
  });

  test("includes a cancel when every place is taken", async () => {
    const place = hold();
    const runtime = await worker({
      graphs: { flow: entrypoint("flow", place.wait) },
      concurrency: 1,
      leaseMs: HOUR,
    });
    const run = await runtime.start("flow", 0);
    await place.reached;
    await run.cancel();
    await reaches(run, "cancelled");
  });

  test("shares a limit across runs in order of arrival, and a cancelled or failed one gives its turn up", async () => {
    const [place, arrived, turns] = [hold(), [], []];
    const ask = task({ name: "ask", limit: createLimit("one", { concurrency: 1 }) }, async (at) => {
      turns.push(at);
      await place.wait();
      if (at === 0) throw new Error("No.");
    });
    const runtime = await worker({
      graphs: { flow: entrypoint("flow", (at) => arrived.push(at) && ask(at)) },
    });
    const runs = [];
    for (let at = 0; at < 4; at++) {
      runs.push(await runtime.start("flow", at));
      await eventually(() => arrived).toContain(at);
    }
    await runs[1].cancel();
    await reaches(runs[1], "cancelled");
    expect(turns).toEqual([0]);
    place.release();
    await runs[3].result();
    expect(turns).toEqual([0, 2, 3]);
  });

  test("begins no task that still waits for its turn once it is stopping", async () => {
    const limit = createLimit("hourly", { concurrency: 1 });
    const turn = await limit.acquire(new AbortController().signal);
    const [ask, called] = [task({ name: "ask", limit }, () => 1), gate()];
    const runtime = await worker({ graphs: { flow: entrypoint("flow", () => called.open() ?? ask()) } });
    await runtime.start("flow", 0);
    await called.opened;
    const stopped = vi.fn();
    runtime.stop({ timeoutMs: Infinity }).then(stopped);
    await eventually(() => stopped)
      .toHaveBeenCalled()
      .finally(turn);
  });

  test("keeps to a rate", async () => {
    const limit = createLimit("rate", { rate: { count: 2, perMs: 100 } });
    const ask = task({ name: "ask", limit }, () => Date.now());
    const runtime = await worker({ graphs: { flow: entrypoint("flow", () => ask()) } });
    const asked = Date.now();
    const times = await Promise.all(
      [1, 2, 3, 4, 5].map(async () => (await runtime.start("flow", 0)).result()),
    );
    for (const [at, time] of times.sort().entries())
      expect(time).toBeGreaterThanOrEqual(asked + Math.floor(at / 2) * 100);
  });

  test("has one limit for a name, and refuses bad ones", () => {
    expect(createLimit("same", { concurrency: 2 })).toBe(createLimit("same", { concurrency: 2 }));
    for (const [name, options] of [
      ["same", { concurrency: 3 }],
      ["a", { concurrency: 0 }],
      ["b", { rate: { count: 0, perMs: 1 } }],
      ["c", { rate: { count: 1 } }],
      ["d", { max: 1 }],
    ])
      expect(thrownBy(() => createLimit(name, options))).toMatchObject({ code: "INVALID_OPTION" });
  });
});
