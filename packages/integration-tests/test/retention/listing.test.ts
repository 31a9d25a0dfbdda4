import { MemorySaver } from "@perdure/checkpoint-memory";
import * as retention from "@perdure/core/retention";
import { expect, test } from "vitest";
import { rejection } from "../support/async.ts";
import { chain, logs, onThread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { asking, startHeldRun, untilIdle } from "./fixtures.ts";

const { getThread, listThreads, setThreadMetadata } = retention;
const idsOf = async (saver, options) =>
  (await listThreads(saver, options)).threads.map(({ threadId }) => threadId);

onEachSaver("listing threads", (open) => {
  test("finds them by status, graph, version, age and metadata", async () => {
    const checkpointer = await open();
    await chain({ a: logs("a") }, { checkpointer, name: "plain", version: 3 }).invoke({}, onThread("done"));
    await untilIdle(checkpointer, "done");
    await asking(checkpointer).invoke({}, onThread("paused"));
    const odd = { "o'%{*}\0": ["名", { a: null }] };
    await setThreadMetadata(checkpointer, "paused", { set: { user: "ann", ...odd } });
    await untilIdle(checkpointer, "paused");

    expect(await idsOf(checkpointer)).toEqual(["paused", "done"]);
    expect(await idsOf(checkpointer, { order: "oldest" })).toEqual(["done", "paused"]);
    expect(await idsOf(checkpointer, { status: "paused" })).toEqual(["paused"]);
    expect(await idsOf(checkpointer, { graph: "plain", version: 3 })).toEqual(["done"]);
    expect(await idsOf(checkpointer, { metadata: odd, idleMs: 1 })).toEqual(["paused"]);
    expect(await idsOf(checkpointer, { metadata: { user: "an" } })).toEqual([]);
    expect(await idsOf(checkpointer, { idleMs: 3_600_000 })).toEqual([]);
    await setThreadMetadata(checkpointer, "done", { set: { seen: true } });
    expect(await idsOf(checkpointer, { orderBy: "updatedAt" })).toEqual(["done", "paused"]);
    expect(await getThread(checkpointer, "paused")).toEqual({
      threadId: "paused",
      status: "paused",
      graph: "asking",
      version: 1,
      metadata: { user: "ann", ...odd },
      createdAt: expect.stringMatching(/Z$/),
      updatedAt: expect.stringMatching(/Z$/),
      waiting: true,
    });
    expect(await getThread(checkpointer, "other")).toBeUndefined();
  });

  test("pages through each thread once", async () => {
    const saver = await open();
    for (let id = 0; id < 7; id++) await setThreadMetadata(saver, id, {});
    const pages = [];
    for (let page = {}; pages.length === 0 || page.cursor; ) {
      page = await listThreads(saver, { limit: 3, cursor: page.cursor });
      pages.push(page.threads.map(({ threadId }) => threadId));
    }
    expect(pages.map((page) => page.length)).toEqual([3, 3, 1]);
    expect(pages.flat().sort().join("")).toBe("0123456");
  });

  test("metadata can be set before a thread's first run and during one", async () => {
    const saver = await open();
    expect(await setThreadMetadata(saver, "thread", { set: { a: 1, b: 2 } })).toMatchObject({
      status: "new",
    });
    const { finish } = await startHeldRun(saver);
    const during = await setThreadMetadata(saver, "thread", { set: { c: 3 }, remove: ["a"] });
    expect([during.status, during.metadata]).toEqual(["running", { b: 2, c: 3 }]);
    expect((await finish()).log).toEqual(["a", "b"]);
  });
});

test.for([
  ["listThreads", [{ stauts: "done" }], "INVALID_OPTION", '"status"'],
  ["listThreads", [{ status: "finished" }], "INVALID_OPTION", '"done"'],
  ["listThreads", [{ cursor: "mine" }], "INVALID_SAVER_REQUEST", "cursor"],
  ["setThreadMetadata", ["t", { user: "ann" }], "INVALID_OPTION", '"set"'],
  ["setThreadMetadata", ["t", { set: { at: new Date(0) } }], "INVALID_SAVER_REQUEST", '"at"'],
  ["deleteThread", [undefined], "INVALID_THREAD_ID", "1 to 512"],
  ["pruneThread", ["t", { keep: 0 }], "INVALID_OPTION", '"keep"'],
  ["pruneThreads", [{}], "INVALID_OPTION", '"keep"'],
  ["copyThread", ["t", { thread_id: "u" }], "INVALID_OPTION", '"threadId"'],
  ["copyThread", ["t"], "UNKNOWN_THREAD", '"t"'],
  ["expireThreads", [{}], "INVALID_OPTION", '"idleMs"'],
  ["expireThreads", [{ idleMs: 0 }], "INVALID_OPTION", '"idleMs"'],
  ["expireThreads", [{ idleMs: 1, status: "paused" }], "INVALID_OPTION", "includeWaiting"],
])("%s refuses %j", async ([name, args, code, hint]) => {
  const [saver, call] = [new MemorySaver(), { ...retention }[name]];
  expect(await rejection(call(saver, ...args))).toMatchObject({
    code,
    message: expect.stringContaining(hint),
  });
  expect(await rejection(call("thread", ...args))).toMatchObject({ code: "INVALID_OPTION" });
  expect((await saver.list({ limit: 1 })).threads).toEqual([]);
});
