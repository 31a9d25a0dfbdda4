import { MemorySaver } from "@perdure/checkpoint-memory";
import { SaverError } from "@perdure/core";
import { encryptSaver, generateSecret, reencryptThreads } from "@perdure/core/encryption";
import { copyThread, getThread, listThreads, pruneThread, setThreadMetadata } from "@perdure/core/retention";
import { expect, test } from "vitest";
import { rejection } from "../support/async.ts";
import { chain, logs, loop, onThread, resume, THREAD_ID, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { headerOf, refusal, rewriteRecord } from "../support/storage.ts";
import { asking, crashRun, dueIds, historyOf, startHeldRun, storedRecords } from "./fixtures.ts";

const copy = onThread("copy");
const story = (history) =>
  history.map(({ config, values, next }) => [config.configurable.checkpoint_id, values, next]);

/** Continues a thread that `startHeldRun` began, and gives the idempotency key of its second node. */
async function keyOnContinuing(checkpointer, config) {
  const b = (_state, { idempotencyKey }) => ({ value: idempotencyKey });
  return (await chain({ a: logs("a"), b }, { checkpointer }).invoke(null, config)).value;
}

/** A saver whose process dies at its first call of `fatal`. Its leases lapse at once. */
function dyingAt(fatal, inner) {
  let dead = false;
  return intercept(inner, (method, request, proceed) => {
    dead ||= method === fatal;
    if (dead) throw new SaverError("STORAGE_CLOSED", "The process has crashed.");
    return method === "claim" ? inner.claim({ ...request, leaseMs: 0 }) : proceed();
  });
}

onEachSaver("copying a thread", (open) => {
  test.for(["in the root", "in a subgraph", "after an update"])(
    "a copy of a pause %s has the history, can be resumed once, and has keys of its own",
    async (where) => {
      const [checkpointer, keys] = [await open(), []];
      const graph =
        where === "in a subgraph"
          ? chain({ child: asking(undefined, keys) }, { checkpointer })
          : asking(checkpointer, keys);
      const [question] = (await graph.invoke({}, thread)).__interrupt__;
      if (where === "after an update") await graph.updateState(thread, { value: 1 });
      await setThreadMetadata(checkpointer, THREAD_ID, { set: { user: "ann", n: 1 } });
      const info = await copyThread(checkpointer, THREAD_ID, { threadId: "copy", metadata: { n: 2 } });
      expect([info.status, (await headerOf(checkpointer, "copy")).metadata]).toEqual([
        "paused",
        { user: "ann", n: 2 },
      ]);
      expect(story(await historyOf(graph, "copy"))).toEqual(story(await historyOf(graph)));

      const { config } = await graph.getState(copy);
      expect((await graph.invoke(resume({ [question.id]: "no" }), config)).log).toEqual(["a", "no", "z"]);
      expect(await rejection(graph.invoke(resume({ [question.id]: "no" }), config))).toMatchObject({
        code: "NOTHING_TO_RESUME",
      });
      expect((await graph.invoke(resume("yes"), thread)).log).toEqual(["a", "yes", "z"]);
      expect(keys[2]).toBe(keys[0]);
      expect(keys[1]).not.toBe(keys[0]);
    },
  );

  test("a copy of a running thread stands still until it is continued", async () => {
    const saver = await open();
    const { key, finish } = await startHeldRun(saver);
    const { threadId, status } = await copyThread(saver, THREAD_ID);
    expect([status, await dueIds(saver)]).toEqual(["aborted", []]);
    const moving = copyThread(saver, THREAD_ID, { threadId: "copy", identical: true });
    expect(await rejection(moving)).toMatchObject({ code: "THREAD_BUSY" });
    expect((await finish()).log).toEqual(["a", "b"]);
    expect(await keyOnContinuing(saver, onThread(threadId))).toEqual(expect.not.stringContaining(key));
  });

  test("an identical copy on another saver keeps its keys, its mail and its being due", async () => {
    const [source, saver] = [new MemorySaver(), await open()];
    const key = await crashRun(source);
    await asking(source).invoke({}, onThread("mailed"));
    for (const threadId of ["mailed", "only mail"])
      for (const name of ["b", "a"]) await source.post({ threadId, key: name, value: `${name}!` });
    for (const { threadId } of (await listThreads(source)).threads)
      await copyThread(source, threadId, { saver, identical: true });

    for (const each of [source, saver])
      expect((await dueIds(each)).sort()).toEqual(["mailed", "only mail", THREAD_ID]);
    for (const threadId of ["mailed", "only mail"])
      expect(await saver.readEntries({ threadId, limit: 9 })).toMatchObject([
        { value: "b!" },
        { value: "a!" },
      ]);
    expect(await keyOnContinuing(saver, thread)).toBe(key);
  });

  test("an identical copy of a thread that has never run keeps its header, and its read mail stays read", async () => {
    const saver = await open();
    const create = { graph: "refund", version: 2, wakeAt: Date.now() + 86_400_000 };
    const lease = { threadId: THREAD_ID, token: "t" };
    await saver.post({ threadId: THREAD_ID, key: "k", value: "v", create });
    await saver.claim({ ...lease, leaseMs: 10_000 });
    await saver.release({ ...lease, mailSeen: 1 });
    await copyThread(saver, THREAD_ID, { threadId: "copy", identical: true });
    expect(await headerOf(saver, "copy")).toMatchObject({ ...create, status: "new" });
    expect(await saver.readEntries({ threadId: "copy", limit: 9 })).toMatchObject([{ key: "k", value: "v" }]);
    expect(await dueIds(saver)).toEqual([]);
    expect(await historyOf(asking(saver), "copy")).toEqual([]);
    expect((await asking(saver).invoke({}, copy)).log).toEqual(["a"]);
  });

  test("a copy inherits no mail from one that crashed under the same id", async () => {
    const saver = await open();
    for (const config of [thread, onThread("other")]) await asking(saver).invoke({}, config);
    await saver.post({ threadId: THREAD_ID, key: "k", value: "v" });
    await rejection(
      copyThread(saver, THREAD_ID, { threadId: "copy", identical: true, saver: dyingAt("append", saver) }),
    );
    await copyThread(saver, "other", { threadId: "copy" });
    expect(await saver.readEntries({ threadId: "copy", limit: 9 })).toEqual([]);
    expect(await dueIds(saver)).toEqual([THREAD_ID]);
  });

  test("a move that crashed is still absent after a change of key, and can be made again", async () => {
    const [source, inner] = [new MemorySaver(), await open()];
    const [old, next] = ["old", "next"].map((id) => ({ id, secret: generateSecret() }));
    await asking(source).invoke({}, thread);
    await source.post({ threadId: THREAD_ID, key: "k", value: "v" });
    const dying = encryptSaver(dyingAt("append", inner), { keys: [old] });
    await rejection(copyThread(source, THREAD_ID, { saver: dying, identical: true }));
    expect(await reencryptThreads(encryptSaver(inner, { keys: [next, old] }))).toMatchObject({
      busy: [],
      failed: [],
    });

    const saver = encryptSaver(inner, { keys: [next] });
    expect(await getThread(saver, THREAD_ID)).toBeUndefined();
    await copyThread(source, THREAD_ID, { saver, identical: true });
    expect(await saver.readEntries({ threadId: THREAD_ID, limit: 9 })).toMatchObject([{ value: "v" }]);
    expect((await asking(saver).invoke(resume("yes"), thread)).log).toEqual(["a", "yes", "z"]);
  });

  test("pruning removes the fillers that a crash left in the copy of a pruned thread", async () => {
    const checkpointer = await open();
    const graph = loop(50, undefined, { checkpointer });
    await graph.invoke({}, { ...thread, recursionLimit: 1000 });
    await pruneThread(checkpointer, THREAD_ID, { keep: 2 });
    await rejection(
      copyThread(checkpointer, THREAD_ID, { threadId: "copy", saver: dyingAt("compact", checkpointer) }),
    );
    expect(await pruneThread(checkpointer, "copy", { keep: 2 })).toBe(true);
    expect(story(await historyOf(graph, "copy"))).toEqual(story(await historyOf(graph)));
    expect((await storedRecords(checkpointer, "copy")).length).toBeLessThan(10);
  });

  test("overwrites nothing, and of two copies to one id, one wins", async () => {
    const saver = await open();
    await asking(saver).invoke({}, thread);
    await setThreadMetadata(saver, "labelled", { set: { user: "bob" } });
    for (const threadId of [THREAD_ID, "labelled"]) {
      const error = await refusal(saver, () => copyThread(saver, THREAD_ID, { threadId }), threadId);
      expect(error.code).toBe("THREAD_EXISTS");
    }
    const racing = [saver, await open()].map((each) =>
      copyThread(each, THREAD_ID, { threadId: "copy", waitMs: 30_000 }),
    );
    const outcomes = await Promise.all(
      racing.map((call) =>
        call.then(
          ({ status }) => status,
          ({ code }) => code,
        ),
      ),
    );
    expect(outcomes.sort()).toEqual(["THREAD_EXISTS", "paused"]);
  });

  test("is whole or absent after a crash at any call, and can then be made again", async () => {
    const inner = await open();
    const graph = asking(inner);
    await graph.invoke({}, thread);
    await pruneThread(inner, THREAD_ID, { keep: 2 });
    await setThreadMetadata(inner, THREAD_ID, { set: { user: "ann" } });
    const outcomes = new Set();
    for (let at = 0, crashed = true; crashed; at++) {
      const threadId = `copy ${at}`;
      let calls = 0;
      // The lease lapses at once, so that the next try need not wait.
      const saver = intercept(inner, (method, request, proceed) => {
        if (calls++ >= at) throw new SaverError("STORAGE_CLOSED", "The process has crashed.");
        return method === "claim" ? inner.claim({ ...request, leaseMs: 0 }) : proceed();
      });
      await copyThread(inner, THREAD_ID, { threadId, saver }).catch(() => {});
      crashed = calls > at;
      const listed = (await listThreads(inner)).threads.some((info) => info.threadId === threadId);
      outcomes.add(listed);
      if (!listed) {
        expect(await historyOf(graph, threadId)).toEqual([]);
        await copyThread(inner, THREAD_ID, { threadId });
      }
      expect((await getThread(inner, threadId)).metadata).toEqual({ user: "ann" });
      expect(story(await historyOf(graph, threadId))).toEqual(story(await historyOf(graph)));
      expect((await graph.invoke(resume("yes"), onThread(threadId))).log).toEqual(["a", "yes", "z"]);
    }
    expect(outcomes).toEqual(new Set([false, true]));
  });

  test("a copy that fails leaves nothing, and a damaged thread is not copied", async () => {
    const inner = await open();
    await asking(inner).invoke({}, thread);
    const full = intercept(inner, (method, _request, proceed) => {
      if (method === "append") throw new SaverError("STORAGE_FULL", "The disk is full.");
      return proceed();
    });
    expect(await rejection(copyThread(full, THREAD_ID))).toMatchObject({ code: "STORAGE_FULL" });
    await rewriteRecord(inner, 2, undefined);
    expect(await rejection(copyThread(inner, THREAD_ID))).toMatchObject({ code: "LOG_DAMAGED" });
    expect((await inner.list({ limit: 9 })).threads).toHaveLength(1);
  });

  test("starts again if the original is pruned between two pages, and is as small as that", async () => {
    const checkpointer = await open();
    const graph = loop(400, undefined, { checkpointer });
    await graph.invoke({}, { ...thread, recursionLimit: 1000 });
    let pages = 0;
    const racing = intercept(checkpointer, async (method, request, proceed) => {
      if (method === "read" && request.limit > 0 && ++pages === 2)
        await pruneThread(checkpointer, THREAD_ID, { keep: 3 });
      return proceed();
    });
    await copyThread(racing, THREAD_ID, { threadId: "copy" });
    expect(story(await historyOf(graph, "copy"))).toEqual(story(await historyOf(graph)));
    expect((await storedRecords(checkpointer, "copy")).length).toBeLessThan(10);
  });
});

test.for([
  ["listThreads()", (url) => listThreads(url)],
  ["encryptSaver()", async (url) => encryptSaver(url, { keys: [] })],
  ["copyThread()", (saver) => copyThread(new MemorySaver(), THREAD_ID, { saver })],
  ["compile()", async (checkpointer) => asking(checkpointer)],
])("%s does not show a connection string that it was given for a saver", async ([, call]) => {
  const { code, message } = await rejection(call("postgres://ann:hunter2@localhost/threads"));
  expect([code, message]).toEqual(["INVALID_OPTION", expect.stringContaining("not a string")]);
  expect(message).not.toContain("hunter2");
});
