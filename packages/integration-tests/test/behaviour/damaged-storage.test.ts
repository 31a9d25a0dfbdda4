import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { expect, onTestFinished, test, vi } from "vitest";
import { collect, rejection } from "../support/async.ts";
import { chain, logs, onThread, THREAD_ID, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { headerOf, recordsOf, rewriteRecord } from "../support/storage.ts";

const edit = (fields) => (record) => JSON.stringify({ ...JSON.parse(record), ...fields });

onEachSaver("a record that cannot be read", (open) => {
  test.for([
    ["is cut short", "LOG_DAMAGED", (record) => record.slice(0, -5)],
    ["is null", "LOG_DAMAGED", () => "null"],
    ["is another program's JSON", "LOG_DAMAGED", () => '{"hello":"world"}'],
    ["is missing", "LOG_DAMAGED", () => undefined],
    ["is of an unknown kind", "LOG_DAMAGED", edit({ t: "mystery" })],
    ["lacks its changes", "LOG_DAMAGED", edit({ set: undefined })],
    ["holds a value of an unknown type", "LOG_DAMAGED", (record) => record.replaceAll('"Date"', '"Dote"')],
    [
      "holds a value that its type cannot have",
      "LOG_DAMAGED",
      (record) => record.replaceAll("123456789", "12345678x"),
    ],
    ["has a newer format", "LOG_TOO_NEW", edit({ v: 2 })],
  ])("because it %s gives %s, and harms nothing else", async ([, code, damage]) => {
    const checkpointer = await open();
    const nodes = {
      a: vi.fn(() => ({ value: [new Date(0), { big: 123456789n }, "marker"] })),
      b: logs("b"),
    };
    // A big integer is stored as its digits, in quotes; a date under its class's name.
    await chain(nodes, { checkpointer }).invoke({}, thread);
    const records = await recordsOf(checkpointer);
    const at = records.findIndex((record) => record.includes("marker"));
    expect(damage(records[at])).not.toBe(records[at]);
    await rewriteRecord(checkpointer, at + 1, damage(records[at]));
    const before = await headerOf(checkpointer);

    const graph = chain(nodes, { checkpointer });
    for (const call of [
      () => graph.getState(thread),
      () => collect(graph.getStateHistory(thread)),
      () => graph.invoke({}, thread),
      () => graph.invoke(null, thread),
    ]) {
      const error = await rejection(call());
      expect(error.code).toBe(code);
      expect(error.message).toContain(`"${THREAD_ID}"`);
    }
    expect(nodes.a).toHaveBeenCalledTimes(1);
    expect(await headerOf(checkpointer)).toEqual(before);
    expect((await graph.invoke({}, onThread("other"))).log).toEqual(["b"]);
  });
});

test("a file that is no SQLite database is refused, and left as it was", async () => {
  const folder = await mkdtemp(join(tmpdir(), "perdure-test-"));
  const [path, content] = [join(folder, "notes.txt"), "These are not threads.\n".repeat(100)];
  await writeFile(path, content);
  const checkpointer = SqliteSaver.fromConnString(path);
  onTestFinished(() => checkpointer.end().then(() => rm(folder, { recursive: true })));
  const error = await rejection(chain({ a: logs("a") }, { checkpointer }).invoke({}, thread));
  expect(error.code).toBe("STORAGE_FOREIGN");
  expect(await readFile(path, "utf8")).toBe(content);
});
