import { expect, test } from "vitest";
import { rejection } from "../support/async.ts";
import { chain, onThread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";

const nodes = { idle: () => {} };

onEachSaver("thread ids", (open) => {
  test("are stored exactly, so that ids which look alike stay apart", async () => {
    const ids = [
      ["a", "A", "a ", " ", "a\0", "a\0b", "%", "a'\"", "a/b:c|d", "__proto__"],
      ["\u00e9", "e\u0301", "\ud800", "\ud801", "\ufffd", "1", "01", "1.0"],
      ["x".repeat(512), `${"x".repeat(511)}y`, "😀".repeat(256)],
    ].flat();
    const writer = chain(nodes, { checkpointer: await open() });
    await Promise.all(ids.map((id) => writer.invoke({ log: [id] }, onThread(id))));
    const reader = chain(nodes, { checkpointer: await open() });
    for (const id of ids) {
      const { values, config } = await reader.getState(onThread(id));
      expect([values.log, config.configurable.thread_id]).toEqual([[id], id]);
    }
  });

  test("an integer means its digits", async () => {
    const graph = chain(nodes, { checkpointer: await open() });
    for (const id of [0, "0", 0n]) await graph.invoke({ log: [typeof id] }, onThread(id));
    expect((await graph.getState(onThread("0"))).values.log).toEqual(["number", "string", "bigint"]);
  });

  test("anything else is refused", async () => {
    const checkpointer = await open();
    const graph = chain(nodes, { checkpointer });
    for (const id of ["", "x".repeat(513), 1.5, Number.NaN, 2 ** 53, null, true, {}, ["a"], Symbol("a")]) {
      expect((await rejection(graph.invoke({}, onThread(id)))).code).toBe("INVALID_THREAD_ID");
      expect((await rejection(graph.getState(onThread(id)))).code).toBe("INVALID_THREAD_ID");
    }
    expect((await checkpointer.list({ limit: 1 })).threads).toEqual([]);
  });

  test.for([
    [undefined, "MISSING_THREAD_ID"],
    [{ configurable: {} }, "MISSING_THREAD_ID"],
    [{ configurable: { threadId: "a" } }, "MISSING_THREAD_ID"],
    [{ thread_id: "a" }, "INVALID_OPTION"],
  ])("the config %j is refused with the right form", async ([config, code]) => {
    const graph = chain(nodes, { checkpointer: await open() });
    for (const method of ["invoke", "stream"]) {
      const error = await rejection(graph[method]({}, config));
      expect(error.code).toBe(code);
      expect(error.message).toContain("{ configurable: { thread_id } }");
    }
  });
});
