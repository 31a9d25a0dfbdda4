import { setImmediate as nextTurn } from "node:timers/promises";
import { type AppendResult, BackedSaver, SaverError, type TransactionalSaver } from "@perdure/checkpoint";
import type { Database } from "better-sqlite3";
import { Connection, connectionProblem } from "./database/connection.ts";
import { SAVER_LAYOUT } from "./database/schema.ts";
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
  constructor(database: Database | string, { lockTimeoutMs }: SqliteSaverOptions = {}) {
    const problem = connectionProblem("SqliteSaver", database, lockTimeoutMs);
    if (problem !== undefined) throw new SaverError("INVALID_SAVER_REQUEST", problem);
    const connection = new Connection(database, SAVER_LAYOUT, lockTimeoutMs);
    super(new SqliteBackend(connection));
    this.#connection = connection;
  }

  /** Commits your own SQL together with one append. `body` must be synchronous. */
  transact(body: TransactionBody): Promise<AppendResult> {
    return this.call(async () => {
      // Without this, a loop of transactions would never let the timer that renews its lease run.
      await nextTurn();
      return await transact(this.#connection, body);
    });
  }
}
