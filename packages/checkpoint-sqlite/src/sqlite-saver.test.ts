import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Writer } from "@perdure/checkpoint-conformance";
import type { Database } from "better-sqlite3";
import { describe, expect, it } from "vitest";
import { openHandle, openSaver, scratchPath } from "../test/scratch-files.ts";
import { SqliteSaver } from "./sqlite-saver.ts";

const notes = (database: Database) => database.prepare("SELECT text FROM notes").pluck().all();

async function sharedHandle() {
  const path = scratchPath();
  // A wait inside SQLite would outlast the test, and so fail it.
  const database = openHandle(path, { timeout: 70_000 }).exec("CREATE TABLE notes (text)");
  const saver = openSaver(database);
  return { path, database, saver, writer: await Writer.claim(saver) };
}

describe("opening and ending", () => {
  it.each(["", undefined, {}])("refuses %j as a database", (source) => {
    expect(() => SqliteSaver.fromConnString(source as string)).toThrow("needs the path of a file");
  });

  it("commits what is queued, closes its file and refuses further calls", async () => {
    const path = scratchPath();
    const saver = SqliteSaver.fromConnString(path);
    const writer = await Writer.claim(saver);
    await Promise.all([writer.append(["queued"]), saver.end(), saver.end()]);
    expect(existsSync(`${path}-wal`)).toBe(false);
    for (const call of [writer.append(["late"]), saver.list({ limit: 1 }), saver.subscribe("c", () => {})]) {
      await expect(call).rejects.toMatchObject({ code: "STORAGE_CLOSED" });
    }
    expect((await openSaver(path).read({ threadId: "thread", limit: 9 }))?.header.head).toBe(1);
  });

  it("leaves the user's handle open, with its settings", async () => {
    const { database, saver, writer } = await sharedHandle();
    database.pragma("synchronous = OFF");
    await writer.append(["a"]);
    await saver.end();
    const settings = ["synchronous", "busy_timeout", "user_version", "journal_mode"];
    expect(settings.map((name) => database.pragma(name, { simple: true }))).toEqual([0, 70_000, 0, "wal"]);
  });

  it("says so when the user has closed the handle", async () => {
    const { database, writer } = await sharedHandle();
    database.close();
    await expect(writer.append(["a"])).rejects.toMatchObject({ code: "STORAGE_CLOSED" });
  });
});

describe("waiting", () => {
  it("for another connection's lock leaves the event loop and reads running", async () => {
    const { path, saver, writer } = await sharedHandle();
    const other = openHandle(path).exec("BEGIN IMMEDIATE");
    const append = writer.append(["a"]);
    await sleep(20);
    expect((await saver.read({ threadId: "thread", limit: 0 }))?.header.head).toBe(0);
    other.exec("COMMIT");
    expect(await append).toMatchObject({ head: 1 });
  });

  it("keeps an append out of the user's transaction, and so out of its rollback", async () => {
    const { database, saver, writer } = await sharedHandle();
    database.exec("BEGIN; INSERT INTO notes VALUES ('undone')");
    const append = writer.append(["a"]);
    await sleep(20);
    database.exec("ROLLBACK");
    await append;
    expect(notes(database)).toEqual([]);
    expect((await saver.read({ threadId: "thread", limit: 0 }))?.header.head).toBe(1);
  });

  it("lasts until the user's iterator is done", async () => {
    const { database, writer } = await sharedHandle();
    const rows = database.prepare("VALUES (1), (2)").iterate();
    rows.next();
    const append = writer.append(["a"]);
    await sleep(20);
    expect([...rows]).toHaveLength(1);
    expect(await append).toMatchObject({ head: 1 });
  });

  it("ends in a transient error at the time limit", async () => {
    const path = scratchPath();
    const other = openHandle(path).exec("BEGIN EXCLUSIVE");
    const saver = openSaver(path, { lockTimeoutMs: 10 });
    await expect(saver.setup()).rejects.toMatchObject({ code: "STORAGE_UNAVAILABLE" });
    other.exec("COMMIT");
    await saver.setup();
  });
});

describe("transact", () => {
  const insert = (database: Database) => database.exec("INSERT INTO notes VALUES ('written')");

  it("refuses a body that is async, returns a promise or ends the transaction", async () => {
    const { database, saver, writer } = await sharedHandle();
    const request = writer.request(["a"]);
    const bodies = [
      async () => {
        await undefined;
        insert(database);
        return request;
      },
      () => insert(database) && Promise.reject(new Error("later")),
      () => insert(database).exec("ROLLBACK") && request,
    ];
    for (const body of bodies)
      await expect(saver.transact(body)).rejects.toMatchObject({ code: "INVALID_SAVER_REQUEST" });
    expect(notes(database)).toEqual([]);
    expect((await saver.read({ threadId: "thread", limit: 0 }))?.header.head).toBe(0);
  });

  it("passes the driver's error for the body's own SQL on", async () => {
    const { saver, writer } = await sharedHandle();
    const transaction = saver.transact(
      (database) => database.exec("DELETE FROM absent") && writer.request(["a"]),
    );
    await expect(transaction).rejects.toMatchObject({ code: "SQLITE_ERROR" });
  });

  it("lets the body use the driver's own transaction function", async () => {
    const { database, saver, writer } = await sharedHandle();
    await saver.transact(() => database.transaction(insert)(database) && writer.request(["a"]));
    expect(notes(database)).toEqual(["written"]);
  });
});
