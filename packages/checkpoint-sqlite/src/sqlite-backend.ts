import { setImmediate } from "node:timers";
import * as rules from "@perdure/checkpoint";
import type { Connection, Durability } from "./database/connection.ts";
import type { Statements } from "./database/statements.ts";
import { messageSource } from "./message-source.ts";
import { listThreads } from "./tables/list-query.ts";
import { insertMessage } from "./tables/message-table.ts";
import * as operations from "./thread-operations.ts";

type Operation<Request, Result> = (sql: Statements, request: Request, now: number) => Result;

/** A write that waits for the next group commit. */
interface Write {
  readonly durability: Durability;
  readonly run: (sql: Statements, now: number) => unknown;
}

/** Runs each of the saver's operations in a transaction: reads at once, and writes by group commit. */
export class SqliteBackend implements rules.SaverBackend {
  readonly #connection: Connection;
  readonly #poller: rules.MessagePoller;
  readonly #writes = new rules.GroupCommit<Write>({
    commit: (writes) => this.#commit(writes),
    schedule: (flush) => setImmediate(flush),
    // A batch blocks the event loop and holds the write lock, so it is kept to some milliseconds.
    maxCount: 1024,
    maxSize: 4 * 1024 * 1024,
  });

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#poller = new rules.MessagePoller(messageSource(connection));
  }

  setup(): Promise<void> {
    return this.#connection.read(() => {});
  }

  async end(): Promise<void> {
    await this.#poller.stop();
    this.#connection.close();
  }

  claim(request: rules.ClaimRequest): Promise<rules.ClaimResult> {
    return this.#write("unsynced", operations.claim, request);
  }

  append(request: rules.AppendRequest): Promise<rules.AppendResult> {
    return this.#write("synced", operations.append, request, rules.appendSize(request));
  }

  release(request: rules.ReleaseRequest): Promise<void> {
    return this.#write("synced", operations.release, request);
  }

  renew(leases: readonly rules.LeaseRequest[]): Promise<rules.Renewal[]> {
    // Outside group commit, so that no backlog holds it up.
    return this.#connection.write("unsynced", (sql) => operations.renew(sql, leases, Date.now()));
  }

  post(request: rules.PostRequest): Promise<rules.PostResult> {
    return this.#write("synced", operations.post, request, request.value.length);
  }

  read(request: rules.ReadRequest): Promise<rules.LogPage | undefined> {
    return this.#read(operations.read, request);
  }

  readEntries(request: rules.ReadEntriesRequest): Promise<rules.StoredEntry[]> {
    return this.#read(operations.readEntries, request);
  }

  list(request: rules.ListRequest): Promise<rules.ThreadPage> {
    return this.#read(listThreads, request);
  }

  setMetadata(request: rules.MetadataRequest): Promise<rules.ThreadHeader> {
    return this.#write("synced", operations.setMetadata, request);
  }

  compact(request: rules.CompactRequest): Promise<rules.ThreadHeader> {
    const size = request.put.reduce((total, record) => total + record.data.length, 0);
    return this.#write("synced", operations.compact, request, size);
  }

  delete(request: rules.DeleteRequest): Promise<void> {
    return this.#write("synced", operations.erase, request);
  }

  async publish(channel: string, message: string): Promise<void> {
    await this.#write(
      "unsynced",
      (sql, text, now) => insertMessage(sql, channel, text, now),
      message,
      message.length,
    );
    // Subscribers in this process need not wait for the timer.
    this.#poller.poll();
  }

  subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    return this.#poller.subscribe(channel, listener);
  }

  #read<Request, Result>(operation: Operation<Request, Result>, request: Request): Promise<Result> {
    return this.#connection.read((sql) => operation(sql, request, Date.now()));
  }

  #write<Request, Result>(
    durability: Durability,
    operation: Operation<Request, Result>,
    request: Request,
    size = 0,
  ): Promise<Result> {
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
