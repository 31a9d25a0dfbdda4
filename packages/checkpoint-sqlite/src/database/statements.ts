import type { Database, Statement } from "better-sqlite3";

/** Prepares each statement on first use, so that opening a file to read one thread prepares few. */
export class Statements {
  readonly database: Database;
  readonly #prepared = new Map<string, Statement>();

  constructor(database: Database) {
    this.database = database;
  }

  /** A statement that returns nothing. */
  command(sql: string): Statement {
    return this.#prepared.get(sql) ?? this.#prepare(sql);
  }

  /** A query whose rows come as arrays, which the driver builds much faster than objects. */
  rows<Row extends unknown[]>(sql: string): Statement<unknown[], Row> {
    return (this.#prepared.get(sql) ?? this.#prepare(sql).raw()) as Statement<unknown[], Row>;
  }

  /** As `rows`, for a query that is not worth keeping. */
  rowsOnce<Row extends unknown[]>(sql: string): Statement<unknown[], Row> {
    return this.#compile(sql).raw() as Statement<unknown[], Row>;
  }

  /** A query of one column. */
  values<Value>(sql: string): Statement<unknown[], Value> {
    return (this.#prepared.get(sql) ?? this.#prepare(sql).pluck()) as Statement<unknown[], Value>;
  }

  /** Undoes the open transaction. After some errors, such as a full disk, SQLite has done so by itself. */
  rollBack(): void {
    if (this.database.inTransaction) this.command("ROLLBACK").run();
  }

  #prepare(sql: string): Statement {
    const statement = this.#compile(sql);
    this.#prepared.set(sql, statement);
    return statement;
  }

  #compile(sql: string): Statement {
    // The user's handle may default to BigInts.
    return this.database.prepare(sql).safeIntegers(false);
  }
}

/** The argument of `LIMIT`, which takes -1 for none. */
export function sqlLimit(limit: number): number {
  return limit === Infinity ? -1 : limit;
}
