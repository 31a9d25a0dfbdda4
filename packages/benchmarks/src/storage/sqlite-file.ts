import assert from "node:assert/strict";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";

const FULL = 2;

/** A path in a folder of its own, which will also hold the database's WAL. */
export function newDatabasePath(directory: string): string {
  return join(mkdtempSync(join(directory, "sqlite-")), "threads.db");
}

/** Opens a database that syncs every commit. In WAL mode, better-sqlite3 by default does not. */
export function openSynced(path: string): Database.Database {
  const database = new Database(path);
  database.pragma("journal_mode = WAL");
  database.pragma("synchronous = FULL");
  return database;
}

export function assertSynced(database: Database.Database): void {
  assert.equal(
    database.pragma("synchronous", { simple: true }),
    FULL,
    "SQLite must run with synchronous=FULL",
  );
}

/** Deletes a closed database, and gives the size that it had after a WAL checkpoint. */
export function removeDatabase(path: string): number {
  const database = new Database(path);
  database.pragma("wal_checkpoint(TRUNCATE)");
  database.close();
  const { size } = statSync(path);
  rmSync(dirname(path), { recursive: true });
  return size;
}
