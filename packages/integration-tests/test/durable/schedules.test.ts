import { entrypoint } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { gate, rejection } from "../support/async.ts";
import { intercept } from "../support/intercept.js";
import { crashable } from "../support/storage.ts";
import { DAY, eventually, onEachRuntime, onOneRuntime, skip } from "./runtimes.ts";

const YEARLY = { cron: "0 0 1 7 *", graph: "report", input: { since: new Date(5) } };

onEachRuntime("a schedule", ({ client, worker }) => {
  test("starts one run for a tick, however many workers store it and look", async () => {
    const body = vi.fn((input) => input);
    const graphs = { report: entrypoint("report", body) };
    const workers = [await client({ graphs }), await client({ graphs }), await client({ graphs })];
    // Croner takes a time for a pattern with one tick.
    const cron = new Date(Date.now() + 2500).toISOString().slice(0, 19);
    await Promise.all(workers.map((each) => each.schedule("once", { ...YEARLY, cron })));
    await Promise.all(workers.map((each) => each.work()));
    await eventually(() => workers[0].listRuns()).toMatchObject({ runs: [{ output: YEARLY.input }] });
    await eventually(() => workers[1].listSchedules()).toMatchObject([
      { name: "once", input: YEARLY.input, nextAt: undefined },
    ]);
    await Promise.all(workers.map((each) => each.idle()));
    expect(body).toHaveBeenCalledOnce();
    expect([await workers[0].unschedule("once"), await workers[1].unschedule("once")]).toEqual([true, false]);
    expect(await (await worker({ graphs })).listSchedules()).toEqual([]);
  });
});

onOneRuntime("the ticks of a schedule", ({ open, client, worker }) => {
  const goTo = (time) => skip(Date.parse(time) - Date.now() + 50);
  const report = () => {
    const body = vi.fn();
    return { body, graphs: { report: entrypoint("report", body) } };
  };

  test.each([
    ["0 9 * * *", "2030-03-30T00:00Z", ["03-30T08:00", "03-31T07:00", "04-01T07:00"]],
    ["30 2 * * *", "2030-03-30T00:00Z", ["03-30T01:30", "03-31T01:00", "04-01T00:30"]],
    ["30 2 * * *", "2030-10-26T00:00Z", ["10-26T00:30", "10-27T00:30", "10-28T01:30"]],
  ])("follow %s in Paris from %s, once a day through the change of clocks", async (cron, from, ticks) => {
    goTo(from);
    const { body, graphs } = report();
    const runtime = await worker({ graphs });
    await runtime.schedule("daily", { ...YEARLY, cron, timeZone: "Europe/Paris" });
    for (const [at, tick] of ticks.entries()) {
      const [{ nextAt }] = await runtime.listSchedules();
      expect([nextAt, body.mock.calls.length]).toEqual([`2030-${tick}:00.000Z`, at]);
      goTo(nextAt);
      await runtime.idle();
    }
  });

  test("lie ahead also in the hour that is repeated", async () => {
    goTo("2030-10-27T01:10Z");
    const runtime = await client({ graphs: report().graphs });
    await runtime.schedule("often", { ...YEARLY, cron: "*/15 * * * *", timeZone: "Europe/Paris" });
    const [{ nextAt }] = await runtime.listSchedules();
    expect(Date.parse(nextAt)).toBeGreaterThan(Date.now());
  });

  test("start one run for all that were missed, though the schedule is stored again first", async () => {
    goTo("2030-01-01T12:00Z");
    const { body, graphs } = report();
    const runtime = await client({ graphs });
    for (let boot = 0; boot < 2; boot++) {
      await runtime.schedule("daily", { ...YEARLY, cron: "@daily", threadId: "reports" });
      skip(5 * DAY);
    }
    await runtime.work();
    await runtime.idle();
    expect(body).toHaveBeenCalledOnce();
    expect(await runtime.listSchedules()).toMatchObject([
      { timeZone: "UTC", threadId: "reports", nextAt: "2030-01-12T00:00:00.000Z" },
    ]);
  });

  test("start no second run after a crash that follows the first one's storing", async () => {
    const { body, graphs } = report();
    const [{ saver, crash }, crashed] = [crashable(await open()), gate()];
    const checkpointer = intercept(saver, (method, _, proceed) =>
      proceed().finally(() => method === "post" && crashed.open(crash())),
    );
    await (await client({ graphs })).schedule("yearly", YEARLY);
    skip(366 * DAY);
    await worker({ graphs, checkpointer, onError() {} });
    await crashed.opened;
    const runtime = await worker({ graphs });
    await runtime.idle();
    skip(5000);
    await runtime.idle();
    expect(body).toHaveBeenCalledOnce();
  });

  test.each([
    { cron: "often" },
    { cron: "0 0 30 2 *" },
    { timeZone: "Mars/Olympus" },
    { key: "k" },
    { delayMs: 1 },
    { timezone: "UTC" },
  ])("are refused for %o", async (bad) => {
    const runtime = await client({ graphs: report().graphs });
    expect(await rejection(runtime.schedule("bad", { ...YEARLY, ...bad }))).toMatchObject({
      code: "INVALID_OPTION",
    });
    expect(await runtime.listSchedules()).toEqual([]);
  });
});
