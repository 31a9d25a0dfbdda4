import { MemorySaver } from "@perdure/checkpoint-memory";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { interrupt, type Saver } from "@perdure/core";
import { createRuntime, sleep, waitForSignal } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { describe, expect, onTestFinished, test } from "vitest";
import { withVirtualClock } from "../src/index.ts";
import { DAY } from "./bank.ts";

async function working(checkpointer: Saver, body: (input: string) => unknown) {
  const runtime = createRuntime({ graphs: { flow: entrypoint("flow", body) }, checkpointer });
  onTestFinished(() => runtime.stop());
  await runtime.work();
  return runtime;
}

function sqlite(): Saver {
  const saver = SqliteSaver.fromConnString(":memory:");
  onTestFinished(() => saver.end());
  return saver;
}

describe.each([
  ["memory", () => new MemorySaver()],
  ["sqlite", sqlite],
])("on %s", (_, newSaver) => {
  test("skips thirty days, whole or one by one, and ends no wait early", async () => {
    const checkpointer = newSaver();
    const runtime = await working(checkpointer, async (naps) => {
      for (let nap = 0; nap < Number(naps); nap++) await sleep((30 * DAY) / Number(naps));
    });
    await withVirtualClock({ runtime, checkpointer }, async (clock) => {
      const [whole, daily] = [await runtime.start("flow", "1"), await runtime.start("flow", "30")];
      await clock.advance(30 * DAY - 60_000);
      expect([(await whole.status()).status, (await daily.status()).status]).toEqual([
        "sleeping",
        "sleeping",
      ]);
      await clock.advance(60_000);
      expect([(await whole.status()).status, (await daily.status()).status]).toEqual(["done", "done"]);
    });
  });

  test("fires every kind of wait in order, each at its time", async () => {
    const checkpointer = newSaver();
    const fired: string[] = [];
    let [start, tries] = [0, 0];
    const retry = { initialInterval: 4 * DAY, maxInterval: 4 * DAY, jitter: false, retryOn: () => true };
    const flaky = task({ name: "flaky", retry }, () => {
      if (tries++ === 0) throw new Error("busy");
    });
    const runtime = await working(checkpointer, async (kind) => {
      if (kind === "sleep") await sleep(7 * DAY);
      if (kind === "signal") await waitForSignal("never", { timeout: 2 * DAY });
      if (kind === "question") interrupt("?", { timeout: 6 * DAY, onTimeout: null });
      if (kind === "retry") await flaky();
      fired.push(`${kind} ${Math.round((Date.parse(new Date().toISOString()) - start) / DAY)}`);
    });
    await withVirtualClock({ runtime, checkpointer }, async (clock) => {
      // To noon on a Sunday: day 0 of the epoch was a Thursday.
      await clock.jump(7 * DAY - (Date.now() % (7 * DAY)) + 3.5 * DAY);
      start = Date.now();
      for (const kind of ["sleep", "signal", "question", "retry"]) await runtime.start("flow", kind);
      await runtime.start("flow", "delayed", { delayMs: 3 * DAY });
      await runtime.schedule("ticks", { cron: "0 12 * * MON,FRI", graph: "flow", input: "tick" });
      await clock.advance(9 * DAY);
    });
    expect(fired).toEqual([
      "tick 1",
      "signal 2",
      "delayed 3",
      "retry 4",
      "tick 5",
      "question 6",
      "sleep 7",
      "tick 8",
    ]);
  });

  test("a running node keeps its lease, and counts its next wait from the new time", async () => {
    const checkpointer = newSaver();
    let [entered, open] = [() => {}, () => {}];
    const running = new Promise<void>((resolve) => (entered = resolve));
    const gate = new Promise<void>((resolve) => (open = resolve));
    const runtime = await working(checkpointer, async () => {
      entered();
      await gate;
      await sleep(DAY);
    });
    await withVirtualClock({ runtime, checkpointer }, async (clock) => {
      const run = await runtime.start("flow", "");
      await running;
      const jumping = clock.jump(30 * DAY);
      const rival = await checkpointer.claim({ threadId: run.threadId, token: "rival", leaseMs: 1000 });
      await jumping;
      open();
      expect(rival.claimed).toBe(false);
      await clock.advance(DAY / 2);
      expect((await run.status()).status).toBe("sleeping");
      await clock.advance(DAY / 2);
      expect((await run.status()).status).toBe("done");
    });
    expect((await checkpointer.list({ limit: 10 })).threads).toHaveLength(1);
  });
});

test("leaves nothing patched, after a failure and after calls that overlap", async () => {
  const [before, checkpointer] = [[Date, Date.now], new MemorySaver()];
  const [failed, kept] = await Promise.allSettled([
    withVirtualClock({ checkpointer }, async (clock) => {
      await clock.advance(DAY);
      await withVirtualClock({ checkpointer }, () => {});
    }),
    withVirtualClock({ checkpointer }, (clock) => clock),
  ]);
  expect(failed).toMatchObject({ reason: { code: "CLOCK_UNAVAILABLE" } });
  expect([Date, Date.now]).toEqual(before);
  await expect(kept.status === "fulfilled" && kept.value.advance(1)).rejects.toThrow("had ended");
});

test("dates stay storable", async () => {
  const checkpointer = new MemorySaver();
  const runtime = await working(checkpointer, () => new Date(5));
  await withVirtualClock({ runtime, checkpointer }, async () => {
    expect(await (await runtime.start("flow", "")).result()).toEqual(new Date(5));
  });
});

test("refuses a saver with a clock of its own, and a time that is none", async () => {
  const { now } = Date;
  class Remote extends MemorySaver {
    override async claim(request: Parameters<Saver["claim"]>[0]) {
      return { ...(await super.claim(request)), now: now() };
    }
  }
  await expect(withVirtualClock({ checkpointer: new Remote() }, () => {})).rejects.toThrow("server's clock");
  await expect(
    withVirtualClock({ checkpointer: new MemorySaver() }, (clock) => clock.advance(-1)),
  ).rejects.toMatchObject({
    code: "INVALID_OPTION",
  });
});
