import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import { onTestFinished } from "vitest";
import { SqliteSaver, type SqliteSaverOptions, SqliteStore, type SqliteStoreOptions } from "../src/index.ts";

/** A path in a new folder, which is removed after the test. */
export function scratchPath(): string {
  const folder = mkdtempSync(join(tmpdir(), "perdure-sqlite-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "threads.db");
}

/** A saver that is ended after the test. */
export function openSaver(source: string | Database.Database, options?: SqliteSaverOptions): SqliteSaver {
  const saver = new SqliteSaver(source, options);
  onTestFinished(() => saver.end());
  return saver;
}

/** A store that is stopped after the test. */
export function openStore(source: string | Database.Database, options?: SqliteStoreOptions): SqliteStore {
  const store = new SqliteStore(source, options);
  onTestFinished(() => store.stop());
  return store;
}

/** A handle that is closed after the test. */
export function openHandle(path: string, options?: Database.Options): Database.Database {
  const database = new Database(path, options);
  onTestFinished(() => void database.close());
  return database;
}

/** A handle with the list of the statements that were run on it. */
export function tracedHandle(path: string): { database: Database.Database; trace: string[] } {
  const trace: string[] = [];
  return { database: openHandle(path, { verbose: (statement) => trace.push(String(statement)) }), trace };
}
