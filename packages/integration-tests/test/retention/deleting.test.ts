import {
  deleteThread,
  expireThreads,
  getThread,
  listThreads,
  setThreadMetadata,
} from "@perdure/core/retention";
import { expect, test } from "vitest";
import { rejection } from "../support/async.ts";
import { chain, logs, onThread, resume, THREAD_ID, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { headerOf, observe, rewriteRecord } from "../support/storage.ts";
import { asking, crashRun, dueIds, startHeldRun, untilIdle } from "./fixtures.ts";

const finishRun = (checkpointer, id = THREAD_ID, name = undefined) =>
  chain({ a: logs("a") }, { checkpointer, name }).invoke({}, onThread(id));

/** Does `action` once, just before the first call of `method`. */
function justBefore(saver, method, action) {
  let done = false;
  return intercept(saver, async (called, _request, proceed) => {
    if (called === method && !done) {
      done = true;
      await action();
    }
    return proceed();
  });
}

onEachSaver("deleting a thread", (open) => {
  test("leaves nothing, in the storage or in this process", async () => {
    const { saver, calls } = observe(await open());
    const graph = chain({ a: logs("long".repeat(1000)) }, { checkpointer: saver });
    const lastClaim = () => calls.findLast(({ method }) => method === "claim").request;
    for (const _ of [1, 2]) await graph.invoke({}, thread);
    expect(lastClaim().known).toBeDefined();
    await saver.post({ threadId: THREAD_ID, key: "mail", value: "v" });
    await setThreadMetadata(saver, THREAD_ID, { set: { user: "ann" } });

    expect([await deleteThread(saver, THREAD_ID), await deleteThread(saver, THREAD_ID)]).toEqual([
      true,
      false,
    ]);
    expect((await saver.list({ limit: 1 })).threads).toEqual([]);
    expect(await saver.readEntries({ threadId: THREAD_ID, limit: 1 })).toEqual([]);
    expect((await graph.invoke({}, thread)).log).toHaveLength(1);
    expect(lastClaim().known).toBeUndefined();
  });

  test("is refused while a run has it, from any process, or waits for the run", async () => {
    const [saver, other] = [await open(), observe(await open())];
    const { finish } = await startHeldRun(saver);
    for (const each of [saver, other.saver])
      expect(await rejection(deleteThread(each, THREAD_ID))).toMatchObject({ code: "THREAD_BUSY" });
    const turnedAway = other.turnedAway();
    const deleting = deleteThread(other.saver, THREAD_ID, { waitMs: 30_000 });
    await turnedAway;
    expect((await finish()).log).toEqual(["a", "b"]);
    expect(await deleting).toBe(true);
  });

  test("works on a damaged thread, a crashed one, and one that gets mail meanwhile", async () => {
    const saver = await open();
    await finishRun(saver);
    await rewriteRecord(saver, 2, "not a record");
    await crashRun(saver, "crashed");
    const mailed = justBefore(saver, "delete", () =>
      saver.post({ threadId: THREAD_ID, key: "k", value: "" }),
    );
    expect([await deleteThread(mailed, THREAD_ID), await deleteThread(saver, "crashed")]).toEqual([
      true,
      true,
    ]);
    expect((await saver.list({ limit: 1 })).threads).toEqual([]);
  });
});

onEachSaver("expiring threads", (open) => {
  test("spares all that wait, unless told not to, and never one that runs", async () => {
    const saver = await open();
    for (const id of ["done", "asleep", "mailed", "drained"]) await finishRun(saver, id);
    await chain({ a: () => Promise.reject(new Error("No.")) }, { checkpointer: saver })
      .invoke({}, onThread("failed"))
      .catch(() => {});
    await setThreadMetadata(saver, "new", { set: { a: 1 } });
    await asking(saver).invoke({}, onThread("paused"));
    await saver.post({ threadId: "mailed", key: "signal", value: "" });
    const headers = {
      asleep: { wakeAt: Date.now() + 86_400_000 },
      drained: { status: "drained", wakeAt: 0 },
    };
    for (const [threadId, header] of Object.entries(headers)) {
      await saver.claim({ threadId, token: "t", leaseMs: 10_000 });
      await saver.release({ threadId, token: "t", mailSeen: 0, header });
    }
    const { finish } = await startHeldRun(await open(), "running");
    await crashRun(saver, "crashed");
    await untilIdle(saver, "crashed");

    expect(await expireThreads(saver, { idleMs: 3_600_000, includeWaiting: true })).toEqual([]);
    expect((await expireThreads(saver, { idleMs: 1, dryRun: true })).sort()).toEqual([
      "done",
      "failed",
      "new",
    ]);
    expect((await expireThreads(saver, { idleMs: 1 })).sort()).toEqual(["done", "failed", "new"]);
    expect((await dueIds(saver)).sort()).toEqual(["crashed", "drained", "mailed"]);
    const waiting = await expireThreads(saver, { idleMs: 1, includeWaiting: true });
    expect(waiting.sort()).toEqual(["asleep", "crashed", "drained", "mailed", "paused"]);
    expect((await finish()).log).toEqual(["a", "b"]);
  });

  test.for([
    ["ran again", "claim", (saver) => finishRun(saver)],
    ["paused", "claim", (saver) => asking(saver).invoke({}, thread)],
    ["was labelled", "claim", (saver) => setThreadMetadata(saver, THREAD_ID, { set: { keep: true } })],
    ["got mail", "delete", (saver) => saver.post({ threadId: THREAD_ID, key: "k", value: "" })],
  ])("spares a thread that %s after it was listed", async ([, method, revive]) => {
    const saver = await open();
    await finishRun(saver);
    await untilIdle(saver);
    expect(
      await expireThreads(
        justBefore(saver, method, () => revive(saver)),
        { idleMs: 1 },
      ),
    ).toEqual([]);
    expect(await headerOf(saver)).toMatchObject({ leaseExpiresAt: null });
  });

  test("goes through many pages, within its filter and limit, and reads no waiting thread", async () => {
    const inner = await open();
    await Promise.all(
      Array.from({ length: 230 }, (_, id) => finishRun(inner, id, id < 220 ? "old" : "other")),
    );
    await asking(inner).invoke({}, thread);
    await untilIdle(inner);
    const { saver, calls } = observe(inner);
    expect(await expireThreads(saver, { idleMs: 1, graph: "old", limit: 5 })).toHaveLength(5);
    expect(await expireThreads(saver, { idleMs: 1, graph: "old" })).toHaveLength(215);
    expect((await listThreads(inner, { status: "done" })).threads).toHaveLength(10);
    calls.length = 0;
    expect(await expireThreads(saver, { idleMs: 1 })).toHaveLength(10);
    expect(calls.flatMap(({ result }) => result?.threads ?? [])).toHaveLength(10);
    expect(calls.flatMap(({ result }) => result?.records ?? [])).toEqual([]);
    expect(await getThread(inner, THREAD_ID)).toMatchObject({ status: "paused" });
    expect((await asking(inner).invoke(resume("yes"), thread)).log).toEqual(["a", "yes", "z"]);
  });
});
