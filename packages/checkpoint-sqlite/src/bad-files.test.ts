import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { SaverErrorCode } from "@perdure/checkpoint";
import { Writer } from "@perdure/checkpoint-conformance";
import { describe, expect, it } from "vitest";
import { openHandle, openSaver, scratchPath } from "../test/scratch-files.ts";

const LANGGRAPH = "CREATE TABLE checkpoints (thread_id, checkpoint_ns); CREATE TABLE writes (thread_id)";

function failure(code: SaverErrorCode, path: string, words: string) {
  return { code, message: expect.toSatisfy((text: string) => text.includes(path) && text.includes(words)) };
}

async function expectRefusedUntouched(path: string, code: SaverErrorCode, words: string): Promise<void> {
  const [bytes, files] = [readFileSync(path), readdirSync(dirname(path))];
  await expect(Writer.claim(openSaver(path))).rejects.toMatchObject(failure(code, path, words));
  expect(readFileSync(path).equals(bytes)).toBe(true);
  expect(readdirSync(dirname(path))).toEqual(files);
}

/** A closed file with a thread of 100 records, an entry and metadata, and a second thread. */
async function filledFile(): Promise<string> {
  const path = scratchPath();
  const saver = openSaver(path);
  const records = Array.from({ length: 100 }, (_, index) => `<record ${index + 1}>`.padEnd(1000));
  const changes = { putEntries: [{ key: "k", value: "<entry>" }], release: { mailSeen: 0 } };
  await (await Writer.claim(saver)).append(records, changes);
  await (await Writer.claim(saver, "other")).append(["a"], { release: { mailSeen: 0 } });
  await saver.setMetadata({ threadId: "thread", set: { label: 1 } });
  await saver.end();
  return path;
}

function overwrite(path: string, text: string): void {
  writeFileSync(path, readFileSync(path, "latin1").replaceAll(text, "#".repeat(text.length)), "latin1");
}

describe("a foreign file is refused and left as it was", () => {
  it("when it is not SQLite", async () => {
    const path = scratchPath();
    writeFileSync(path, "name,amount\nAda,12\n");
    await expectRefusedUntouched(path, "STORAGE_FOREIGN", "not a SQLite file");
  });

  it.each([
    ["LangGraph's", LANGGRAPH],
    ["LangGraph's", `PRAGMA journal_mode = WAL; ${LANGGRAPH}`],
    ["application_id 7", "PRAGMA application_id = 7"],
    ["perdure_threads", "CREATE TABLE Perdure_Threads (id)"],
    ["perdure_schema", "CREATE TABLE perdure_schema (name)"],
    ["UTF-16", "PRAGMA encoding = 'UTF-16'; CREATE TABLE notes (text)"],
  ])("naming %s, after %s", async (words, statements) => {
    const path = scratchPath();
    openHandle(path).exec(statements).close();
    await expectRefusedUntouched(path, "STORAGE_FOREIGN", words);
  });

  it("when its owner died and left a WAL", async () => {
    const [live, path] = [scratchPath(), scratchPath()];
    openHandle(live).exec(`PRAGMA journal_mode = WAL; ${LANGGRAPH}`);
    for (const suffix of ["", "-wal", "-shm"]) copyFileSync(live + suffix, path + suffix);
    await expectRefusedUntouched(path, "STORAGE_FOREIGN", "LangGraph's");
  });

  it("when a later release laid it out", async () => {
    const path = await filledFile();
    openHandle(path)
      .exec("UPDATE perdure_schema SET version = 2; ALTER TABLE perdure_threads ADD extra")
      .close();
    await expectRefusedUntouched(path, "STORAGE_TOO_NEW", "schema version 2");
  });

  it("unless the user hands over a handle on it", async () => {
    const database = openHandle(scratchPath()).exec(`${LANGGRAPH}; PRAGMA application_id = 7`);
    expect(await (await Writer.claim(openSaver(database))).append(["a"])).toMatchObject({ head: 1 });
    expect(database.pragma("application_id", { simple: true })).toBe(7);
  });
});

describe("damage is reported", () => {
  it("in a file that was cut short", async () => {
    const path = await filledFile();
    truncateSync(path, 100_000);
    await expectRefusedUntouched(path, "STORAGE_DAMAGED", "cut short");
  });

  it("for a table that was dropped", async () => {
    const path = await filledFile();
    openHandle(path).exec("DROP TABLE perdure_records").close();
    await expectRefusedUntouched(path, "STORAGE_DAMAGED", "perdure_records is missing");
  });

  it("for a page of zeros, without failing the rest of the batch", async () => {
    const path = await filledFile();
    const bytes = readFileSync(path);
    const page = bytes.indexOf("<record 50>") & ~4095;
    writeFileSync(path, bytes.fill(0, page, page + 4096));
    const saver = openSaver(path);
    expect(await Promise.allSettled([Writer.claim(saver, "other"), Writer.claim(saver)])).toMatchObject([
      { status: "fulfilled" },
      { reason: failure("STORAGE_DAMAGED", path, "backup") },
    ]);
  });

  it("for an overwritten record, whose thread can still be deleted", async () => {
    const path = await filledFile();
    overwrite(path, "<record 50>");
    const saver = openSaver(path);
    const expected = failure("STORAGE_DAMAGED", path, 'record 50 of thread "thread"');
    await expect(saver.read({ threadId: "thread", limit: 99 })).rejects.toMatchObject(expected);
    await expect(Writer.claim(saver)).rejects.toMatchObject(expected);
    const fence = { threadId: "thread", token: "cleaner" };
    const known = (await saver.read({ threadId: "thread", limit: 49 }))?.header;
    expect(await saver.claim({ ...fence, leaseMs: 60_000, known })).toMatchObject({ claimed: true });
    await saver.delete({ ...fence, mail: 0 });
  });

  it.each([
    ["<entry>", "entry 1"],
    ['{"label"', "the metadata"],
  ])("for an overwritten %s", async (text, words) => {
    const path = await filledFile();
    overwrite(path, text);
    const reading = openSaver(path).readEntries({ threadId: "thread", limit: 1 });
    await expect(reading).rejects.toMatchObject(failure("STORAGE_DAMAGED", path, words));
  });
});

describe("a file that cannot be written", () => {
  it("for lack of room refuses only what does not fit, and works again with more", async () => {
    const path = scratchPath();
    const database = openHandle(path);
    const saver = openSaver(database);
    const [large, small] = [await Writer.claim(saver), await Writer.claim(saver, "small")];
    database.pragma(`max_page_count = ${Number(database.pragma("page_count", { simple: true })) + 2}`);
    const append = () => large.append(["fits", "x".repeat(100_000)], { header: { status: "done" } });
    expect(await Promise.allSettled([small.append(["a"]), append()])).toMatchObject([
      { value: { head: 1 } },
      { reason: failure("STORAGE_FULL", path, "disk space") },
    ]);
    expect(await saver.read({ threadId: "thread", limit: 9 })).toEqual({
      header: large.claim.header,
      records: [],
    });
    expect(await saver.read({ threadId: "small", limit: 9 })).toMatchObject({ records: [{ data: "a" }] });
    database.pragma("max_page_count = 1000");
    expect(await append()).toMatchObject({ head: 2 });
  });

  it("for lack of a folder works once that is made", async () => {
    const path = join(scratchPath(), "nested.db");
    const saver = openSaver(path);
    await expect(saver.setup()).rejects.toMatchObject(failure("STORAGE_FAILED", path, "Create the folder"));
    mkdirSync(dirname(path));
    await saver.setup();
  });

  it("because it is a folder says so", async () => {
    const path = dirname(scratchPath());
    await expect(openSaver(path).setup()).rejects.toMatchObject(
      failure("STORAGE_FAILED", path, "names a file"),
    );
  });

  it("through a read-only handle can still be read", async () => {
    const path = await filledFile();
    const saver = openSaver(openHandle(path, { readonly: true }));
    expect(await saver.read({ threadId: "other", limit: 1 })).toMatchObject({ records: [{ data: "a" }] });
    await expect(Writer.claim(saver)).rejects.toMatchObject(failure("STORAGE_FAILED", path, "read-only"));
  });

  it("for lack of permission says so", async () => {
    const path = await filledFile();
    chmodSync(path, 0o444);
    chmodSync(dirname(path), 0o777);
    // Permissions do not hold for root.
    const root = process.geteuid?.() === 0;
    if (root) process.seteuid?.(65534);
    try {
      await expect(Writer.claim(openSaver(path))).rejects.toMatchObject(
        failure("STORAGE_FAILED", path, "read-only"),
      );
    } finally {
      if (root) process.seteuid?.(0);
    }
  });
});
