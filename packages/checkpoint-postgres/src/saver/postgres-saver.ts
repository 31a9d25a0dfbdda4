import { type AppendResult, BackedSaver, type TransactionalSaver } from "@perdure/checkpoint";
import type { Pool, PoolClient } from "pg";
import { Database } from "../database/database.ts";
import { type PostgresOptions, readOptions } from "../database/options.ts";
import { setupSql } from "../database/setup-sql.ts";
import { PostgresBackend } from "./postgres-backend.ts";
import { SAVER_PART } from "./schema/saver-part.ts";
import { type TransactionBody, transact } from "./user-transaction.ts";

/** Keeps threads in a Postgres schema, which any number of machines may share. It sets the schema up on first use. */
export class PostgresSaver extends BackedSaver implements TransactionalSaver<PoolClient> {
  readonly #database: Database;

  /** A saver with a pool of its own. It connects on first use. */
  static fromConnString(url: string, options?: PostgresOptions): PostgresSaver {
    return new PostgresSaver(url, options);
  }

  /** The SQL that `setup()` runs, for your own migrations. It is one statement, and is safe to run again. */
  static setupSql(options: Pick<PostgresOptions, "schema"> = {}): string {
    return setupSql(SAVER_PART, readOptions(options).schema);
  }

  /**
   * A saver on your own `pg` pool, which `end()` leaves open. It opens up to three more connections with the
   * pool's settings, so that a pool that is used up cannot cost a run its lease.
   */
  constructor(pool: Pool | string, options: PostgresOptions = {}) {
    const database = new Database(pool, SAVER_PART, options);
    super(new PostgresBackend(database));
    this.#database = database;
  }

  /** Commits your own SQL together with one append. */
  transact(body: TransactionBody): Promise<AppendResult> {
    return this.call(() => transact(this.#database, body));
  }
}
