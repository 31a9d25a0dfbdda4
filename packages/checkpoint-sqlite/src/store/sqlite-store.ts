import { checkOptionNames, StoreError, type StoreOptions, TableStore } from "@perdure/checkpoint";
import type { Database } from "better-sqlite3";
import { Connection, connectionProblem } from "../database/connection.ts";
import type { SqliteSaverOptions } from "../sqlite-saver.ts";
import { SqliteTables } from "./sqlite-tables.ts";
import { STORE_LAYOUT } from "./store-schema.ts";

/** Settings of a `SqliteStore`. */
export interface SqliteStoreOptions extends StoreOptions, Pick<SqliteSaverOptions, "lockTimeoutMs"> {}

/**
 * Keeps items in a SQLite database, which a `SqliteSaver` and any number of processes on one machine may
 * share. It sets its tables up on first use.
 */
export class SqliteStore extends TableStore {
  /** A store in the file at `path`, which is created if need be, or in a private database for `":memory:"`. */
  static fromConnString(path: string, options?: SqliteStoreOptions): SqliteStore {
    return new SqliteStore(path, options);
  }

  /**
   * A store on your own `better-sqlite3` handle, which `stop()` leaves open. It switches the database to WAL
   * and adds tables named `perdure_store_*`. While you have a transaction open on the handle, its calls wait.
   */
  constructor(database: Database | string, options: SqliteStoreOptions = {}) {
    checkOptionNames("SqliteStore", options, ["index", "ttl", "lockTimeoutMs"]);
    const { lockTimeoutMs, ...storeOptions } = options;
    const problem = connectionProblem("SqliteStore", database, lockTimeoutMs);
    if (problem !== undefined) throw new StoreError("INVALID_OPTION", problem);
    super(new SqliteTables(new Connection(database, STORE_LAYOUT, lockTimeoutMs)), storeOptions);
  }
}
