import { setImmediate } from "node:timers";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as rules from "@perdure/checkpoint";
import type { Database } from "better-sqlite3";
import { Connection, type Durability } from "./database/connection.ts";
import type { Statements } from "./database/statements.ts";
import { MessagePoller } from "./message-poller.ts";
import { listThreads } from "./tables/list-query.ts";
import { insertMessage } from "./tables/message-table.ts";
import * as operations from "./thread-operations.ts";
import { type TransactionBody, transact } from "./user-transaction.ts";

/** Settings of a `SqliteSaver`. */
export interface SqliteSaverOptions {
  /**
   * How long a call waits while someone else has the database locked, before it fails with
   * `STORAGE_UNAVAILABLE`. The event loop keeps running meanwhile. By default a minute.
   */
  readonly lockTimeoutMs?: number | undefined;
}

type Operation<Request, Result> = (sql: Statements, request: Request, now: number) => Result;

/** A write that waits for the next group commit. */
interface Write {
  readonly durability: Durability;
  readonly run: (sql: Statements, now: number) => unknown;
}

/**
 * Keeps threads in a SQLite database, which any number of processes on one machine may share. It sets the
 * database up on first use.
 */
export class SqliteSaver implements rules.TransactionalSaver<Database> {
  readonly #connection: Connection;
  readonly #poller: MessagePoller;
  readonly #writes = new rules.GroupCommit<Write>({
    commit: (writes) => this.#commit(writes),
    schedule: (flush) => setImmediate(flush),
    // A batch blocks the event loop and holds the write lock, so it is kept to some milliseconds.
    maxCount: 1024,
    maxSize: 4 * 1024 * 1024,
  });
  #ended = false;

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
      throw new rules.SaverError("INVALID_SAVER_REQUEST", message);
    }
    if (typeof lockTimeoutMs !== "number" || !(lockTimeoutMs >= 0)) {
      throw new rules.SaverError(
        "INVALID_SAVER_REQUEST",
        "SqliteSaver's lockTimeoutMs must be a number, 0 or more.",
      );
    }
    this.#connection = new Connection(database, lockTimeoutMs);
    this.#poller = new MessagePoller(this.#connection);
  }

  /** Opens, checks and lays out the database now. Call it to hear of a bad file at start-up, not at first use. */
  async setup(): Promise<void> {
    this.#assertOpen();
    await this.#connection.read(() => {});
  }

  /** Commits the writes that are queued, ends subscriptions, and closes the database if this saver opened it. */
  async end(): Promise<void> {
    this.#ended = true;
    this.#poller.stop();
    await this.#writes.idle();
    this.#connection.close();
  }

  async claim(request: rules.ClaimRequest): Promise<rules.ClaimResult> {
    rules.checkClaim(request);
    return await this.#write("unsynced", operations.claim, request);
  }

  async append(request: rules.AppendRequest): Promise<rules.AppendResult> {
    rules.checkAppend(request);
    return await this.#write("synced", operations.append, request, rules.appendSize(request));
  }

  async release(request: rules.ReleaseRequest): Promise<void> {
    rules.checkRelease(request);
    await this.#write("synced", operations.release, request);
  }

  async renew(leases: readonly rules.LeaseRequest[]): Promise<rules.Renewal[]> {
    rules.checkRenew(leases);
    this.#assertOpen();
    // Outside group commit, so that no backlog holds it up.
    return await this.#connection.write("unsynced", (sql) => operations.renew(sql, leases, Date.now()));
  }

  async post(request: rules.PostRequest): Promise<rules.PostResult> {
    rules.checkPost(request);
    return await this.#write("synced", operations.post, request, request.value.length);
  }

  async read(request: rules.ReadRequest): Promise<rules.LogPage | undefined> {
    rules.checkRead(request);
    return await this.#read(operations.read, request);
  }

  async readEntries(request: rules.ReadEntriesRequest): Promise<rules.StoredEntry[]> {
    rules.checkReadEntries(request);
    return await this.#read(operations.readEntries, request);
  }

  async list(request: rules.ListRequest): Promise<rules.ThreadPage> {
    rules.checkList(request);
    return await this.#read(listThreads, request);
  }

  async setMetadata(request: rules.MetadataRequest): Promise<rules.ThreadHeader> {
    rules.checkSetMetadata(request);
    return await this.#write("synced", operations.setMetadata, request);
  }

  async compact(request: rules.CompactRequest): Promise<rules.ThreadHeader> {
    rules.checkCompact(request);
    const size = request.put.reduce((total, record) => total + record.data.length, 0);
    return await this.#write("synced", operations.compact, request, size);
  }

  async delete(request: rules.DeleteRequest): Promise<void> {
    rules.checkDelete(request);
    await this.#write("synced", operations.erase, request);
  }

  async publish(channel: string, message: string): Promise<void> {
    rules.checkPublish(channel, message);
    await this.#write(
      "unsynced",
      (sql, text, now) => insertMessage(sql, channel, text, now),
      message,
      message.length,
    );
    // Subscribers in this process need not wait for the timer.
    void this.#poller.poll();
  }

  /** As the contract says. Like a listening socket, a subscription keeps the process alive until it is ended. */
  async subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    rules.checkSubscribe(channel, listener);
    this.#assertOpen();
    return await this.#poller.subscribe(channel, listener);
  }

  /** Commits your own SQL together with one append. `body` must be synchronous. */
  async transact(body: TransactionBody): Promise<rules.AppendResult> {
    this.#assertOpen();
    // Without this, a loop of transactions would never let the timer that renews its lease run.
    await nextTurn();
    return await transact(this.#connection, body);
  }

  #assertOpen(): void {
    if (this.#ended) throw this.#connection.closedError();
  }

  #read<Request, Result>(operation: Operation<Request, Result>, request: Request): Promise<Result> {
    this.#assertOpen();
    return this.#connection.read((sql) => operation(sql, request, Date.now()));
  }

  #write<Request, Result>(
    durability: Durability,
    operation: Operation<Request, Result>,
    request: Request,
    size = 0,
  ): Promise<Result> {
    this.#assertOpen();
    return this.#writes.submit({ durability, run: (sql, now) => operation(sql, request, now) }, size);
  }

  #commit(writes: readonly Write[]): Promise<unknown[]> {
    const durability = writes.some((write) => write.durability === "synced") ? "synced" : "unsynced";
    return this.#connection.write(durability, (sql) => {
      // Read under the lock, so that no lease is granted from a time that passed while waiting for it.
      const now = Date.now();
      return writes.map((write) => {
        try {
          return write.run(sql, now);
        } catch (error) {
          // A refusal has written nothing. Any other error may have, and takes the transaction with it.
          if (error instanceof rules.SaverError) return error;
          throw error;
        }
      });
    });
  }
}
