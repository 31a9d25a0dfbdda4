import { setImmediate as nextTurn } from "node:timers/promises";
import { type AppendResult, BackedSaver, SaverError, type TransactionalSaver } from "@perdure/checkpoint";
import type { Database } from "better-sqlite3";
import { Connection } from "./database/connection.ts";
import { SqliteBackend } from "./sqlite-backend.ts";
import { type TransactionBody, transact } from "./user-transaction.ts";

/** Settings of a `SqliteSaver`. */
export interface SqliteSaverOptions {
  /**
   * How long a call waits while someone else has the database locked, before it fails with
   * `STORAGE_UNAVAILABLE`. The event loop keeps running meanwhile. By default a minute.
   */
  readonly lockTimeoutMs?: number | undefined;
}

/**
 * Keeps threads in a SQLite database, which any number of processes on one machine may share. It sets the
 * database up on first use.
 */
export class SqliteSaver extends BackedSaver implements TransactionalSaver<Database> {
  readonly #connection: Connection;

  /** A saver on the file at `path`, which is created if need be, or on a private database for `":memory:"`. */
  static fromConnString(path: string, options?: SqliteSaverOptions): SqliteSaver {
    return new SqliteSaver(path, options);
  }

  /**
   * A saver on your own `better-sqlite3` handle, beside your own tables. It switches the database to WAL and
   * adds tables named `perdure_*`. While you have a transaction open on the handle, its calls wait.
   */
  constructor(database: Database | string, { lockTimeoutMs = 60_000 }: SqliteSaverOptions = {}) {
    // To the driver, an empty name means a temporary file, whose threads would vanish without a word.
    if (typeof database === "string" ? database.trim() === "" : typeof database?.prepare !== "function") {
      const message = 'SqliteSaver needs the path of a file, ":memory:" or a better-sqlite3 Database.';
      throw new SaverError("INVALID_SAVER_REQUEST", message);
    }
    if (typeof lockTimeoutMs !== "number" || !(lockTimeoutMs >= 0)) {
      throw new SaverError(
        "INVALID_SAVER_REQUEST",
        "SqliteSaver's lockTimeoutMs must be a number, 0 or more.",
      );
    }
    const connection = new Connection(database, lockTimeoutMs);
    super(new SqliteBackend(connection));
    this.#connection = connection;
  }

  /** Commits your own SQL together with one append. `body` must be synchronous. */
  async transact(body: TransactionBody): Promise<AppendResult> {
    this.assertOpen();
    // Without this, a loop of transactions would never let the timer that renews its lease run.
    await nextTurn();
    return await transact(this.#connection, body);
  }
}
