import {
  checkOptionNames,
  isPerdureError,
  StoreError,
  type StoreOptions,
  TableStore,
} from "@perdure/checkpoint";
import type { Pool } from "pg";
import { Database } from "../database/database.ts";
import { type PostgresOptions, readOptions } from "../database/options.ts";
import { setupSql } from "../database/setup-sql.ts";
import { PostgresTables } from "./postgres-tables.ts";
import { STORE_PART } from "./store-schema.ts";

/** Settings of a `PostgresStore`. */
export interface PostgresStoreOptions extends StoreOptions, PostgresOptions {}

/**
 * Keeps items in Postgres, in a schema that a `PostgresSaver` may share. It sets its tables up on first use,
 * and searches by meaning through pgvector if the database has that extension.
 */
export class PostgresStore extends TableStore {
  /** A store with a pool of its own, which `stop()` closes. */
  static fromConnString(url: string, options?: PostgresStoreOptions): PostgresStore {
    return new PostgresStore(url, options);
  }

  /** The SQL that `setup()` runs, for your own migrations. It is safe to run again, also after an upgrade. */
  static setupSql(options: Pick<PostgresOptions, "schema"> = {}): string {
    return setupSql(STORE_PART, checkingOptions(() => readOptions(options)).schema);
  }

  /** A store on your own `pg` pool, which `stop()` leaves open. */
  constructor(pool: Pool | string, options: PostgresStoreOptions = {}) {
    checkOptionNames("PostgresStore", options, ["schema", "queryTimeoutMs", "index", "ttl"]);
    const { index, ttl, ...databaseOptions } = options;
    const database = checkingOptions(() => new Database(pool, STORE_PART, databaseOptions));
    super(new PostgresTables(database), { index, ttl });
  }
}

/** Gives the checks that are shared with the saver a store's class and code. */
function checkingOptions<Result>(check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    throw isPerdureError(error, "INVALID_SAVER_REQUEST")
      ? new StoreError("INVALID_OPTION", error.message)
      : error;
  }
}
