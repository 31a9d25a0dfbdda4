import { setTimeout } from "node:timers/promises";
import { interrupt } from "@perdure/core";
import { InProcessDispatcher, sleep, waitForSignal } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { describe, expect, test } from "vitest";
import { gate, hold, rejection, untilAborted } from "../support/async.ts";
import { chain, logs } from "../support/graphs.ts";
import { NO_SWEEPS, startFleet } from "./fleet.ts";
import { ids, PATIENT, queues } from "./queues.ts";

const results = (runs) => Promise.all(runs.map((run) => run.result()));
const startAll = (runtime, inputs) => Promise.all(inputs.map((input) => runtime.start("flow", input)));

/** Sends each job so many times. */
const repeating = (times) => (given, saver) => {
  const dispatcher = given ?? new InProcessDispatcher(saver);
  return {
    async dispatch(job) {
      for (let left = times(job); left > 0; left--) await dispatcher.dispatch(job);
    },
    consume: (consumer) => dispatcher.consume(consumer),
    close: () => dispatcher.close(),
  };
};

describe.each([{ name: "the in-process dispatcher", url: () => undefined }, ...queues])(
  "with $name",
  ({ url }) => {
    const fleetOf = (body) => startFleet(url(), { flow: entrypoint("flow", body) });

    test("a run started by a process with no worker reaches a worker with no sweep", async () => {
      const { client, worker } = await fleetOf((number) => number * 2);
      await worker(NO_SWEEPS);
      const caller = await client();
      for (const number of [1, 2, 3])
        expect(await (await caller.start("flow", number)).result()).toBe(number * 2);
    });

    test("a run waits for the first worker", async () => {
      const { client, worker } = await fleetOf(() => "done");
      const caller = await client();
      const run = await caller.start("flow", {});
      expect(await run.status()).toMatchObject({ status: "queued" });
      await worker();
      expect(await run.result()).toBe("done");
    });

    test("many runs spread over two workers, and each runs once", async () => {
      const [ran, seen, both] = [[], new Set(), gate()];
      const { client, worker } = await fleetOf(async (id, { context }) => {
        ran.push(id);
        if (seen.add(context.name).size === 2) both.open();
        await both.opened;
        return id;
      });
      for (const name of ["one", "two"]) await worker({ context: { name }, concurrency: 10 });
      expect(await results(await startAll(await client(), ids(300)))).toEqual(ids(300));
      expect(ran.sort()).toEqual(ids(300).sort());
    });

    test("runs on one thread go one at a time, in order, with no sweep", async () => {
      const [events, queued] = [[], gate()];
      const { client, worker } = await fleetOf(async (id) => {
        events.push(`${id} begins`);
        await queued.opened;
        events.push(`${id} ends`);
      });
      await Promise.all([worker(NO_SWEEPS), worker(NO_SWEEPS)]);
      const [caller, runs] = [await client(), []];
      for (const id of ids(15)) runs.push(await caller.start("flow", id, { threadId: "one" }));
      queued.open();
      await results(runs);
      expect(events).toEqual(ids(15).flatMap((id) => [`${id} begins`, `${id} ends`]));
    });

    test("a worker's concurrency holds over all its graphs", async () => {
      const end = gate();
      let [running, most] = [0, 0];
      const body = async () => {
        most = Math.max(most, ++running);
        await end.opened;
        running--;
      };
      const names = ["a", "b", "c"];
      const { worker } = await startFleet(
        url(),
        Object.fromEntries(names.map((name) => [name, entrypoint(name, body)])),
      );
      const runtime = await worker({ concurrency: 4 });
      const runs = await Promise.all(names.flatMap((name) => ids(8).map((id) => runtime.start(name, id))));
      await expect.poll(() => running, PATIENT).toBe(4);
      end.open();
      await results(runs);
      expect(most).toBe(4);
    });

    test("each of two workers runs the graph that only it knows", async () => {
      const [a, b] = ["a", "b"].map((name) =>
        entrypoint(name, (_, { context }) => `${name} on ${context.name}`),
      );
      const { client, worker } = await startFleet(url(), { a, b });
      await worker({ graphs: { a }, context: { name: "one" } });
      await worker({ graphs: { b }, context: { name: "two" } });
      const caller = await client();
      const runs = [await caller.start("a", {}), await caller.start("b", {})];
      expect(await results(runs)).toEqual(["a on one", "b on two"]);
    });

    test("a sleeping run is woken by another worker, and not early", async () => {
      const now = task("now", () => Date.now());
      const { client, worker } = await fleetOf(async () => {
        const before = await now();
        await sleep(1500);
        return Date.now() - before;
      });
      const first = await worker();
      const run = await (await client()).start("flow", {});
      expect(await run.stopped()).toMatchObject({ status: "sleeping" });
      await first.stop();
      await worker();
      expect(await run.result()).toBeGreaterThanOrEqual(1500);
    });

    test("signals reach a run as fast as it takes them, with no sweep", async () => {
      const { client, worker } = await fleetOf(async () => {
        const got = [];
        while (got.length < 20) got.push(await waitForSignal("next"));
        return got;
      });
      await worker(NO_SWEEPS);
      const caller = await client();
      const run = await caller.start("flow", {});
      expect(await run.stopped()).toMatchObject({ status: "sleeping" });
      for (const id of ids(20)) await caller.signal(run.threadId, "next", id);
      expect(await run.result()).toEqual(ids(20));
    });

    test("an answer resumes a run, with no sweep", async () => {
      const { client, worker } = await fleetOf(() => ids(3).map((id) => interrupt(id)));
      await worker(NO_SWEEPS);
      const run = await (await client()).start("flow", {});
      for (const id of ids(3)) {
        expect(await run.stopped()).toMatchObject({ status: "paused", interrupts: [{ value: id }] });
        await run.resume(`yes to ${id}`);
      }
      expect(await run.result()).toEqual(ids(3, "yes to t"));
    });

    test("a cancel ends a run that is under way or paused, with no sweep", async () => {
      const begun = gate();
      const { client, worker } = await fleetOf((kind, { signal }) => {
        if (kind === "paused") return interrupt("?");
        begun.open();
        return untilAborted(signal);
      });
      await worker(NO_SWEEPS);
      const runs = await startAll(await client(), ["paused", "running"]);
      await Promise.all([runs[0].stopped(), begun.opened]);
      for (const run of runs) {
        expect(await run.cancel()).toBe(true);
        expect(await rejection(run.result())).toMatchObject({ code: "RUN_ABORTED" });
      }
    });

    test("a schedule starts one run a tick, with two workers", async () => {
      const { client, worker } = await fleetOf(() => null);
      await Promise.all([worker(), worker()]);
      const [caller, firstSecond] = [await client(), Math.floor(Date.now() / 1000)];
      await caller.schedule("tick", { cron: "* * * * * *", graph: "flow", input: {} });
      const count = async (status) => (await caller.listRuns({ graph: "flow", status })).runs.length;
      await expect.poll(() => count("done"), PATIENT).toBeGreaterThanOrEqual(3);
      await caller.unschedule("tick");
      expect(await count()).toBeLessThanOrEqual(Math.floor(Date.now() / 1000) - firstSecond);
    });

    test.each(["SIGKILL", "SIGSTOP"])(
      "a run is taken over after %s, past its finished task",
      async (signal) => {
        const [first, second] = ["first", "second"].map((name) => task(name, () => "in the parent"));
        const { client, worker, child } = await fleetOf(async () => [await first(), await second()]);
        const doomed = await child({ leaseMs: 1000, pollMs: 100 });
        const run = await (await client()).start("flow", {});
        await doomed.held;
        doomed.signal(signal);
        await worker();
        expect(await run.result()).toEqual(["in the child", "in the parent"]);
      },
    );

    test("a takeover goes ahead of a backlog", async () => {
      const [first, second] = ["first", "second"].map((name) => task(name, () => null));
      let begun = 0;
      const { client, worker, child } = await fleetOf(async (input) => {
        if (input === "backlog") return setTimeout(100, begun++);
        await first();
        await second();
        return begun;
      });
      const [doomed, caller] = [await child({ leaseMs: 1000, pollMs: 100 }), await client()];
      const run = await caller.start("flow", {});
      await doomed.held;
      await doomed.kill();
      await startAll(caller, Array(100).fill("backlog"));
      await worker({ concurrency: 1 });
      expect(await run.result()).toBeLessThan(100);
    });

    test("stop() hands a run over with no sweep, and long before its lease would end", async () => {
      const step = hold();
      const where = (_, { context }) => ({ log: [context.name] });
      const flow = chain({
        a: where,
        b: (state, runtime) => step.wait().then(() => logs("b")(state, runtime)),
        c: where,
      });
      const { client, worker } = await startFleet(url(), { flow });
      const slow = { ...NO_SWEEPS, leaseMs: 600_000 };
      const leaving = await worker({ ...slow, context: { name: "old" } });
      const run = await (await client()).start("flow", {});
      await step.reached;
      await worker({ ...slow, context: { name: "new" } });
      const stopping = leaving.stop();
      setImmediate(step.release);
      await stopping;
      expect(await run.result()).toEqual({ log: ["old", "b", "new"] });
    });

    test.each([
      ["dropped", (job) => (job.swept ? 1 : 0)],
      ["doubled", () => 3],
    ])("each run runs once when jobs are %s", async (_, times) => {
      const [ran, through] = [[], repeating(times)];
      const { client, worker } = await fleetOf((id) => void ran.push(id));
      await Promise.all([worker({ through }), worker({ through })]);
      await results(await startAll(await client({ through }), ids(50)));
      expect(ran.sort()).toEqual(ids(50).sort());
    });
  },
);
