import { existsSync } from "node:fs";
import Database from "better-sqlite3";
import type { Layout } from "./layout.ts";
import { hasSchema } from "./schema-check.ts";
import { Statements } from "./statements.ts";

/**
 * A sync that makes the WAL longer must also sync the file system's own records, which doubles its cost. So the
 * WAL starts over from its top after this many pages, not after SQLite's default.
 */
const WAL_PAGES = 128;
const SQLITE_WAL_PAGES = 1000;

/** Records of about 1 KB fill such pages well and are read in fewer calls. Only a new file takes the setting. */
const PAGE_BYTES = 8192;

/** Opens or creates a file. The handle never waits for a lock, since that would block the event loop. */
export function openFile(path: string, layout: Layout): Database.Database {
  // Closing the last writable handle folds a left-over WAL into the file, which a foreign file must be spared.
  if (existsSync(`${path}-wal`) && existsSync(path)) {
    const reader = new Database(path, { readonly: true, timeout: 0 });
    try {
      reader.transaction(() => hasSchema(new Statements(reader), layout, true))();
    } finally {
      reader.close();
    }
  }
  return new Database(path, { timeout: 0 });
}

/**
 * Checks the database, and only then switches it to WAL and lays it out. Safe to repeat when it meets a lock,
 * and from many processes at once. Returns whether the database is in WAL mode, which one in memory never is.
 */
export function setUp(sql: Statements, layout: Layout, byPath: boolean): boolean {
  const { database } = sql;
  const laidOut = database.transaction(() => hasSchema(sql, layout, byPath))();
  if (byPath && !laidOut) database.pragma(`page_size = ${PAGE_BYTES}`);
  const mode = database.pragma(database.readonly ? "journal_mode" : "journal_mode = WAL", { simple: true });
  if (database.pragma("wal_autocheckpoint", { simple: true }) === SQLITE_WAL_PAGES) {
    database.pragma(`wal_autocheckpoint = ${WAL_PAGES}`);
  }
  if (!laidOut) database.transaction(() => layOut(sql, layout, byPath)).immediate();
  return mode === "wal";
}

function layOut(sql: Statements, layout: Layout, byPath: boolean): void {
  // Another process may have got the write lock first.
  if (hasSchema(sql, layout, byPath)) return;
  sql.database.exec(
    `${layout.statements.join(";")}; INSERT INTO ${layout.versionTable} VALUES (${layout.version})`,
  );
}
