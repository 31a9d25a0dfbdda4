import { statSync } from "node:fs";
import type { ListRequest } from "@perdure/checkpoint";
import { Writer } from "@perdure/checkpoint-conformance";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openHandle, openSaver, scratchPath, tracedHandle } from "../test/scratch-files.ts";

describe("commits", () => {
  it("are shared, and synced unless they hold only claims", async () => {
    const { database, trace } = tracedHandle(scratchPath());
    const saver = openSaver(database);
    await saver.setup();
    const commits = (): string[] => {
      const statements = trace.splice(0);
      return statements.filter((_, index) => statements[index + 1] === "BEGIN IMMEDIATE");
    };
    commits();
    const writers = await Promise.all(
      Array.from({ length: 200 }, (_, index) => Writer.claim(saver, `${index}`)),
    );
    expect(commits()).toEqual(["PRAGMA synchronous = NORMAL"]);
    await Promise.all([Writer.claim(saver), ...writers.map((writer) => writer.append(["a"]))]);
    expect(commits()).toEqual(["PRAGMA synchronous = FULL"]);
  });

  it("of one small record write one page", async () => {
    const path = scratchPath();
    const writer = await Writer.claim(openSaver(path));
    const before = statSync(`${path}-wal`).size;
    await writer.append(["a"]);
    const frameHeader = 24;
    expect(statSync(`${path}-wal`).size - before).toBe(8192 + frameHeader);
  });
});

describe("space", () => {
  it.each([
    [1, 500],
    [10, 500],
    [1, 5000],
  ])("for %i threads of %i messages is under 1.6 times their size", async (threads, count) => {
    const path = scratchPath();
    const saver = openSaver(path);
    const writers = await Promise.all(
      Array.from({ length: threads }, (_, index) => Writer.claim(saver, `${index}`)),
    );
    const records = Array.from({ length: 10 }, () => "x".repeat(1250));
    for (let written = 0; written < count; written += 10)
      await Promise.all(writers.map((writer) => writer.append(records)));
    await saver.end();
    expect(statSync(path).size / (threads * count * 1250)).toBeLessThan(1.6);
  });

  it("holds no row of a deleted thread", async () => {
    const database = openHandle(":memory:");
    const saver = openSaver(database);
    const writer = await Writer.claim(saver);
    await writer.append(["a"], { putEntries: [{ key: "k", value: "v" }] });
    await saver.setMetadata({ threadId: "thread", set: { a: 1 } });
    await writer.delete();
    for (const table of ["threads", "records", "entries", "labels"]) {
      expect(database.prepare(`SELECT * FROM perdure_${table}`).all()).toEqual([]);
    }
  });

  it("holds no message older than a minute after a publish", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const database = openHandle(":memory:");
    const saver = openSaver(database);
    for (const message of ["old", "recent", "new"]) {
      await saver.publish("channel", message);
      vi.setSystemTime(Date.now() + 40_000);
    }
    expect(database.prepare("SELECT message FROM perdure_messages").pluck().all()).toEqual(["recent", "new"]);
  });

  it("in memory is bounded for a page of huge records", async () => {
    const saver = openSaver(":memory:");
    await (await Writer.claim(saver)).append(["x".repeat(33 * 1024 * 1024), "next"]);
    expect((await saver.read({ threadId: "thread", limit: 9 }))?.records.map(({ seq }) => seq)).toEqual([1]);
  });
});

describe("a later page of a listing starts from its cursor in an index, with no scan or sort", () => {
  it.each<[Partial<ListRequest>, string]>([
    [{}, "by_created_at (created_at>?)"],
    [{ orderBy: "updatedAt", updatedBefore: 5 }, "by_updated_at (updated_at>? AND updated_at<?)"],
    [{ status: "s", direction: "backward" }, "by_status_created_at (status=? AND created_at<?)"],
    [{ status: "s", orderBy: "updatedAt" }, "by_status_updated_at (status=? AND updated_at>?)"],
    [{ graph: "g", version: 1 }, "by_graph_created_at (graph=? AND created_at>?)"],
    [{ version: 1, orderBy: "updatedAt" }, "by_version_updated_at (version=? AND updated_at>?)"],
    [{ metadata: { a: 1, b: 2 }, status: "s" }, "PRIMARY KEY (label=? AND (created_at,thread)>(?,?))"],
    [{ due: true, graph: "g" }, "by_due_at (due_at>? AND due_at<?)"],
  ])("for %j", async (query, search) => {
    const { database, trace } = tracedHandle(":memory:");
    await openSaver(database).list({ ...query, cursor: "1_1", limit: 10 });
    const statement = trace.findLast((text) => text.startsWith("SELECT"));
    const steps = database.prepare<[], { detail: string }>(`EXPLAIN QUERY PLAN ${statement}`).all();
    const plan = steps.map(({ detail }) => detail).join("\n");
    expect(plan).toContain(search);
    expect(plan).not.toMatch(/SCAN (?!wanted)|TEMP B-TREE/);
  });
});
