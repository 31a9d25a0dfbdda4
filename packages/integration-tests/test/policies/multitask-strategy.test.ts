import { interrupt } from "@perdure/core";
import { expect, test } from "vitest";
import { collect, hold, rejection } from "../support/async.ts";
import { chain, logs, resume, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { crashable, observe, SHORT_LEASE_MS } from "../support/storage.ts";

const using = (multitaskStrategy) => ({ ...thread, multitaskStrategy });

/** Logs "a" and "b". An input whose `value` is "slow" waits at `busy` in between, and one with "ask" pauses. */
function build(busy, options) {
  const b = async ({ value }, { signal }) => {
    if (value === "slow") await busy.wait(signal);
    if (value === "ask") interrupt("Go on?");
    return { log: ["b"] };
  };
  return chain({ a: logs("a"), b }, options);
}

const input = (name, value = "quick") => ({ log: [name], value });

/** With a short `leaseMs`, a run on this saver hears of a cancel soon, and its lease still cannot lapse. */
function withLongLeases(saver) {
  return intercept(saver, (method, request, proceed) => {
    if (method === "claim") request.leaseMs = 60_000;
    return proceed();
  });
}

for (const [where, apart] of [
  ["on one saver", false],
  ["on two savers", true],
]) {
  onEachSaver(`a second input on a busy thread, ${where}`, (open) => {
    /** Starts a run that waits in its second node, on a thread that has had the inputs `earlier`. */
    async function busyThread({ earlier = [], durability } = {}) {
      const busy = hold();
      const own = observe(withLongLeases(await open()));
      const other = apart ? observe(withLongLeases(await open())) : own;
      const [graph, second] = [own, other].map(({ saver }) =>
        build(busy, { checkpointer: saver, leaseMs: 90 }),
      );
      for (const each of earlier) await graph.invoke(each, thread);
      const first = graph.invoke(input("first", "slow"), { ...thread, durability }).catch((error) => error);
      const signal = await busy.reached;
      return { first, second, signal, release: busy.release, turnedAway: other.turnedAway };
    }
    const stored = async () => build(undefined, { checkpointer: await open() });

    test("enqueue waits for the run", async () => {
      const { first, second, release, turnedAway } = await busyThread();
      const queued = second.invoke(input("second"), using("enqueue"));
      await turnedAway();
      release();
      expect((await first).log).toEqual(["first", "a", "b"]);
      expect((await queued).log).toEqual(["first", "a", "b", "second", "a", "b"]);
    });

    test("reject fails, and leaves the run alone", async () => {
      const { first, second, release } = await busyThread();
      expect((await rejection(second.invoke(input("second"), using("reject")))).code).toBe("THREAD_BUSY");
      release();
      expect((await first).log).toEqual(["first", "a", "b"]);
      expect((await second.invoke(input("third"), using("reject"))).log.slice(3)).toEqual([
        "third",
        "a",
        "b",
      ]);
    });

    test("interrupt aborts the run, and keeps what it had committed", async () => {
      const { first, second, signal } = await busyThread();
      const { log } = await second.invoke(input("second"), using("interrupt"));
      expect(log).toEqual(["first", "a", "second", "a", "b"]);
      expect(await first).toMatchObject({ name: "AbortError", code: "RUN_ABORTED" });
      expect(signal.aborted).toBe(true);
      expect(await (await stored()).getState(thread)).toMatchObject({ status: "done", values: { log } });
      expect((await (await open()).list({ due: true, limit: 1 })).threads).toEqual([]);
    });

    test.for([
      ["the thread's first", [], []],
      ["a later one", [input("old")], ["old", "a", "b"]],
    ])("rollback aborts the run and undoes it, when it is %s", async ([, earlier, kept]) => {
      const { first, second } = await busyThread({ earlier });
      const { log } = await second.invoke(input("second"), using("rollback"));
      expect(log).toEqual([...kept, "second", "a", "b"]);
      expect((await first).code).toBe("RUN_ABORTED");
      expect((await (await stored()).getState(thread)).values.log).toEqual(log);
    });

    test("rollback leaves nothing of the run in history", async () => {
      const { second } = await busyThread({ earlier: [input("old")] });
      await second.invoke(input("second"), using("rollback"));
      const history = await collect((await stored()).getStateHistory(thread));
      expect(history.filter(({ values }) => values.log.includes("first"))).toEqual([]);
    });

    test.for(["async", "exit"])("rollback stops a run whose durability is %s", async (durability) => {
      const { first, second } = await busyThread({ durability });
      const signal = AbortSignal.timeout(5000);
      const { log } = await second.invoke(input("second"), { ...using("rollback"), signal });
      expect(log).toEqual(["second", "a", "b"]);
      expect((await first).code).toBe("RUN_ABORTED");
    });

    test("an input that is refused cancels nothing", async () => {
      const { first, second, release } = await busyThread();
      expect((await rejection(second.invoke({ lgo: [] }, using("rollback")))).code).toBe("UNKNOWN_STATE_KEY");
      release();
      expect((await first).log).toEqual(["first", "a", "b"]);
    });

    test("interrupt passes a queued input, which runs afterwards", async () => {
      const { second, turnedAway } = await busyThread();
      const queued = second.invoke(input("queued"), thread);
      await turnedAway();
      await second.invoke(input("urgent"), using("interrupt"));
      const { log } = await queued;
      expect(log.filter((entry) => entry.length > 1)).toEqual(["first", "urgent", "queued"]);
    });
  });
}

onEachSaver("a thread that is not busy", (open) => {
  const fresh = async (busy) => build(busy, { checkpointer: await open() });

  test.for(["enqueue", "reject", "interrupt", "rollback"])(
    "%s keeps a finished and a paused run",
    async (strategy) => {
      await (await fresh()).invoke(input("done"), using(strategy));
      await (await fresh()).invoke(input("paused", "ask"), using(strategy));
      const { log } = await (await fresh()).invoke(input("new"), using(strategy));
      expect(log).toEqual(["done", "a", "b", "paused", "a", "new", "a", "b"]);
    },
  );

  test.for([
    ["interrupt", ["first", "a", "second", "a", "b"]],
    ["rollback", ["second", "a", "b"]],
  ])("%s does not finish a run that crashed", async ([strategy, log]) => {
    const { saver, crash } = crashable(await open());
    const dying = build({ wait: crash }, { checkpointer: saver, leaseMs: SHORT_LEASE_MS });
    await rejection(dying.invoke(input("first", "slow"), thread));
    expect((await (await fresh()).invoke(input("second"), using(strategy))).log).toEqual(log);
  });

  test("a cancel that was obeyed does not stop a later run", async () => {
    const busy = hold();
    const first = rejection(
      build(busy, { checkpointer: withLongLeases(await open()), leaseMs: 90 }).invoke(
        input("first", "slow"),
        thread,
      ),
    );
    await busy.reached;
    await (await fresh()).invoke(input("second", "ask"), using("rollback"));
    await first;
    expect((await (await fresh()).invoke(resume(true), thread)).log).toEqual(["second", "a", "b"]);
  });
});
