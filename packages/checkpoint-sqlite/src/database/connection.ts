import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { SaverError } from "@perdure/checkpoint";
import type { Database } from "better-sqlite3";
import type { Layout } from "./layout.ts";
import { openFile, setUp } from "./set-up.ts";
import { Statements } from "./statements.ts";
import { explain, isBusy, storageError } from "./storage-errors.ts";
import { PAUSE_MS, RETRY_MS, TurnTaking } from "./turn-taking.ts";

/** A `"synced"` write outlives a power cut. An `"unsynced"` one outlives the process, and saves the fsync. */
export type Durability = "synced" | "unsynced";

type Access = Durability | "read";
type Work<Result> = (sql: Statements) => Result;

const BUSY = Symbol("busy");

/**
 * Runs transactions on one handle, which it opens and sets up on first use. Each runs from start to end with
 * no await, so none can interleave with another or with the user's own statements.
 */
export class Connection {
  readonly #file: string;
  readonly #layout: Layout;
  readonly #owned: boolean;
  readonly #lockTimeoutMs: number;
  readonly #turns = new TurnTaking();
  #sql: Statements | undefined;
  #ready = false;
  #wal = false;
  #closed = false;

  constructor(source: Database | string, layout: Layout, lockTimeoutMs = 60_000) {
    this.#layout = layout;
    this.#owned = typeof source === "string";
    this.#lockTimeoutMs = lockTimeoutMs;
    if (typeof source === "string") {
      // The file is opened later, perhaps after a change of directory. The driver trims names too.
      this.#file = source.trim() === ":memory:" ? ":memory:" : resolve(source.trim());
    } else {
      this.#file = source.name;
      this.#sql = new Statements(source);
    }
  }

  /** Runs `work` on one consistent view of the database. */
  read<Result>(work: Work<Result>): Promise<Result> {
    return this.#run("read", work);
  }

  /** Runs `work` under the write lock and commits, unless it throws or rolls back. */
  write<Result>(durability: Durability, work: Work<Result>): Promise<Result> {
    return this.#run(durability, work);
  }

  /** Refuses all further work, and closes the handle unless it is the user's. */
  close(): void {
    this.#closed = true;
    if (this.#owned) this.#sql?.database.close();
  }

  closedError(): SaverError {
    return storageError(
      "STORAGE_CLOSED",
      this.#file,
      `was closed. Make a new ${this.#layout.owner} to use it again.`,
    );
  }

  async #run<Result>(access: Access, work: Work<Result>): Promise<Result> {
    const start = performance.now();
    if (access !== "read" && this.#wal && this.#turns.shouldPause(start, this.#readDataVersion)) {
      await sleep(PAUSE_MS);
    }
    for (;;) {
      const result = this.#attempt(access, work);
      if (result !== BUSY) return result;
      if (performance.now() - start >= this.#lockTimeoutMs) throw this.#timeoutError();
      await sleep(RETRY_MS);
    }
  }

  #attempt<Result>(access: Access, work: Work<Result>): Result | typeof BUSY {
    if (this.#closed || this.#sql?.database.open === false) throw this.closedError();
    try {
      this.#sql ??= new Statements(openFile(this.#file, this.#layout));
      const sql = this.#sql;
      // Joining the user's transaction would let their rollback undo what was reported as committed.
      if (sql.database.inTransaction) return BUSY;
      if (this.#owned) return this.#transaction(sql, access, work);
      return borrowing(sql, () => this.#transaction(sql, access, work));
    } catch (error) {
      if (this.#owned && !this.#ready) {
        // Hold on to no file that was refused, and find a mended one next time.
        this.#sql?.database.close();
        this.#sql = undefined;
      }
      if (isBusy(error)) return BUSY;
      throw explain(error, this.#file);
    }
  }

  #transaction<Result>(sql: Statements, access: Access, work: Work<Result>): Result {
    const { database } = sql;
    if (!this.#ready) {
      this.#wal = setUp(sql, this.#layout, this.#owned);
      this.#ready = true;
    }
    if (access !== "read") {
      // SQLite applies this pragma while preparing it. Without a WAL, less than FULL could corrupt the file.
      const skipSync = access === "unsynced" && this.#wal;
      database.exec(skipSync ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL");
    }
    sql.command(access === "read" ? "BEGIN" : "BEGIN IMMEDIATE").run();
    try {
      const result = work(sql);
      if (database.inTransaction) sql.command("COMMIT").run();
      return result;
    } finally {
      sql.rollBack();
      if (access !== "read") this.#turns.wrote(performance.now());
    }
  }

  readonly #readDataVersion = (): number | undefined => {
    try {
      return this.#sql?.values<number>("PRAGMA data_version").get();
    } catch {
      // It only guides the pauses. The write that follows meets the same trouble and reports it.
      return undefined;
    }
  };

  #timeoutError(): SaverError {
    const problem = this.#owned
      ? "Another connection has a transaction open: end it"
      : `A transaction or an iterator is open on this handle or another: end it before awaiting the ${this.#layout.owner}`;
    const message = `was in use for ${this.#lockTimeoutMs} ms. ${problem}, or raise lockTimeoutMs.`;
    return storageError("STORAGE_UNAVAILABLE", this.#file, message);
  }
}

/** What is wrong with the arguments of a `Connection`, if anything. `owner` is the class that was given them. */
export function connectionProblem(
  owner: string,
  source: Database | string,
  lockTimeoutMs: unknown = 0,
): string | undefined {
  // To the driver, an empty name means a temporary file, whose contents would vanish without a word.
  if (typeof source === "string" ? source.trim() === "" : typeof source?.prepare !== "function") {
    return `${owner} needs the path of a file, ":memory:" or a better-sqlite3 Database.`;
  }
  if (typeof lockTimeoutMs === "number" && lockTimeoutMs >= 0) return undefined;
  return `${owner}'s lockTimeoutMs must be a number, 0 or more.`;
}

/** Runs `work` on the user's handle without blocking on locks, and leaves its settings as they were. */
function borrowing<Result>(sql: Statements, work: () => Result): Result {
  const { database } = sql;
  const timeout = database.pragma("busy_timeout", { simple: true });
  database.exec("PRAGMA busy_timeout = 0");
  let restore = `PRAGMA busy_timeout = ${timeout}`;
  try {
    restore += `; PRAGMA synchronous = ${database.pragma("synchronous", { simple: true })}`;
    return work();
  } finally {
    database.exec(restore);
  }
}
