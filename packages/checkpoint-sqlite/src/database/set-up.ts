import { existsSync } from "node:fs";
import Database from "better-sqlite3";
import { SCHEMA, SCHEMA_VERSION } from "./schema.ts";
import { hasSchema } from "./schema-check.ts";
import { Statements } from "./statements.ts";

/** Opens or creates a file. The handle never waits for a lock, since that would block the event loop. */
export function openFile(path: string): Database.Database {
  // Closing the last writable handle folds a left-over WAL into the file, which a foreign file must be spared.
  if (existsSync(`${path}-wal`) && existsSync(path)) {
    const reader = new Database(path, { readonly: true, timeout: 0 });
    try {
      reader.transaction(() => hasSchema(new Statements(reader), true))();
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
export function setUp(sql: Statements, byPath: boolean): boolean {
  const { database } = sql;
  const laidOut = database.transaction(() => hasSchema(sql, byPath))();
  const mode = database.pragma(database.readonly ? "journal_mode" : "journal_mode = WAL", { simple: true });
  if (!laidOut) database.transaction(() => layOut(sql, byPath)).immediate();
  return mode === "wal";
}

function layOut(sql: Statements, byPath: boolean): void {
  // Another process may have got the write lock first.
  if (hasSchema(sql, byPath)) return;
  sql.database.exec(`${SCHEMA.join(";")}; INSERT INTO perdure_schema VALUES (${SCHEMA_VERSION})`);
}
