import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Writer } from "@perdure/checkpoint-conformance";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openHandle, openSaver, openStore, scratchPath, tracedHandle } from "../../test/scratch-files.ts";
import { SqliteStore } from "../index.ts";

const SCRIPT = fileURLToPath(new URL("../../test/store-process.js", import.meta.url));
const failure = (code: string) => ({ name: "StoreError", code });
const numbers = (length: number) => Array.from({ length }, (_, n) => n);

describe("a file", () => {
  it.each(["saver", "store"])("is shared with a saver when the %s comes first", async (first) => {
    const path = scratchPath();
    const [saver, store] = [openSaver(path), openStore(path)];
    await (first === "saver" ? saver : store).setup();
    await Promise.all([store.put(["n"], "k", { a: 1 }), (await Writer.claim(saver)).append(["record"])]);
    await Promise.all([store.stop(), saver.end()]);
    expect(await openStore(path).get(["n"], "k")).toMatchObject({ value: { a: 1 } });
    expect((await openSaver(path).read({ threadId: "thread", limit: 9 }))?.records).toHaveLength(1);
  });

  it("gets only the tables of what uses it, each with its own version", async () => {
    const path = scratchPath();
    await openSaver(path).setup();
    const database = openHandle(path);
    expect(database.prepare("SELECT * FROM sqlite_schema WHERE name LIKE '%store%'").all()).toEqual([]);
    await openStore(path).start();
    database.exec("UPDATE perdure_store_schema SET version = 2");
    await expect(openStore(path).start()).rejects.toMatchObject(failure("STORAGE_TOO_NEW"));
    await openSaver(path).setup();
  });

  it("is set up and written by stores and savers of several processes at once", async () => {
    const path = scratchPath();
    await Promise.all(numbers(4).map((n) => promisify(execFile)(process.execPath, [SCRIPT, path, `${n}`])));
    expect(await openStore(path).search(["own"], { limit: Infinity })).toHaveLength(200);
    expect(await openStore(path).search(["shared"], { limit: Infinity })).toHaveLength(50);
    expect((await openSaver(path).list({ limit: 9 })).threads).toHaveLength(4);
  });

  it("is refused if it is not SQLite's, and an item if it was altered", async () => {
    const [text, path] = [scratchPath(), scratchPath()];
    writeFileSync(text, "Some notes. ".repeat(99));
    await expect(openStore(text).put(["n"], "k", {})).rejects.toMatchObject(failure("STORAGE_FOREIGN"));
    const store = openStore(path);
    await store.put(["n"], "k", { a: 1 });
    openHandle(path).exec(`UPDATE perdure_store_items SET value = '{"a":2}'`);
    await expect(store.get(["n"], "k")).rejects.toMatchObject(failure("STORAGE_DAMAGED"));
    await store.delete(["n"], "k");
    expect(await store.search([])).toEqual([]);
  });

  it("that stays locked fails a write, but no later one", async () => {
    const path = scratchPath();
    const store = openStore(path, { lockTimeoutMs: 5 });
    await store.start();
    const rival = openHandle(path).exec("BEGIN IMMEDIATE");
    await expect(store.put(["n"], "refused", {})).rejects.toMatchObject(failure("STORAGE_UNAVAILABLE"));
    rival.exec("COMMIT");
    await store.put(["n"], "kept", {});
    expect(await store.search([])).toMatchObject([{ key: "kept" }]);
  });
});

it("finishes the calls under way when stopped, refuses later ones, and leaves the user's handle open", async () => {
  const database = openHandle(":memory:");
  const embeddings = () => new Promise<number[][]>((resolve) => setTimeout(resolve, 5, [[1]]));
  const store = openStore(database, { index: { dims: 1, embeddings } });
  await Promise.all([store.put(["n"], "k", {}), store.stop()]);
  await expect(store.get(["n"], "k")).rejects.toMatchObject(failure("STORAGE_CLOSED"));
  expect(await openStore(database).search([])).toHaveLength(1);
});

it.each([[""], [undefined], [":memory:", { lockTimeoutMs: -1 }], [":memory:", { lockTimeout: 1 }]])(
  "refuses the arguments %j, %j",
  (source, options = undefined) => {
    expect(() => new SqliteStore(source as string, options as object)).toThrow(
      expect.objectContaining(failure("INVALID_OPTION")),
    );
  },
);

describe("costs", () => {
  it("concurrent writes share one synced commit, and apply in order", async () => {
    const { database, trace } = tracedHandle(scratchPath());
    const store = openStore(database);
    await store.start();
    trace.length = 0;
    const puts = numbers(200).map((n) => store.put(["n"], `${n % 2}`, { n }));
    await Promise.all([...puts, store.delete(["n"], "0"), store.put(["n"], "0", { n: "again" })]);
    expect(trace.filter((_, at) => trace[at + 1] === "BEGIN IMMEDIATE")).toEqual([
      "PRAGMA synchronous = FULL",
    ]);
    expect((await store.search([])).map(({ value }) => value.n)).toEqual([199, "again"]);
  });

  it("every statement walks an index, and a listing takes one for each namespace", async () => {
    const { database, trace } = tracedHandle(":memory:");
    const store = openStore(database);
    await store.batch(
      numbers(300).map((n) => ({ namespace: ["n", `${n % 3}`, `${n}`], key: "k", value: { n } })),
    );
    trace.length = 0;
    await store.listNamespaces({ maxDepth: 2 });
    expect(trace.filter((text) => text.startsWith("SELECT"))).toHaveLength(4);
    await store.search(["n"], { filter: { n: 7 }, refreshTtl: true });
    await store.delete(["n", "0", "0"], "k");
    for (const statement of trace.splice(0).filter((text) => text.includes("perdure_store"))) {
      const steps = database.prepare<[], { detail: string }>(`EXPLAIN QUERY PLAN ${statement}`).all();
      expect(steps.map(({ detail }) => detail).join()).not.toMatch(/SCAN|TEMP B-TREE/);
    }
  });

  it("writes free expired items, and leave no row of them", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const database = openHandle(":memory:");
    const store = openStore(database, { ttl: { defaultTtl: 1 } });
    await Promise.all(numbers(10).map((n) => store.put(["a", `${n}`], "k", {})));
    vi.setSystemTime(Date.now() + 60_000);
    await store.delete(["other"], "k");
    for (const table of ["items", "scopes"]) {
      expect(database.prepare(`SELECT * FROM perdure_store_${table}`).all()).toEqual([]);
    }
  });
});
