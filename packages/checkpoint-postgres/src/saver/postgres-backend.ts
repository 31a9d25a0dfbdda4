import { nextTick } from "node:process";
import * as rules from "@perdure/checkpoint";
import type { Pool } from "pg";
import type { Database } from "../database/database.ts";
import { appendAll, judgeUnwritten } from "./appends.ts";
import { claimAll, release, renew } from "./leases.ts";
import { listThreads } from "./list-threads.ts";
import { MessageTable, type Publication } from "./message-table.ts";
import { postAll } from "./posts.ts";
import { findEntries, walkEntries } from "./read-entries.ts";
import { readLog } from "./read-log.ts";
import { compact, erase, setMetadata } from "./thread-changes.ts";

/** Runs the saver's operations. Claims, appends, posts, messages and reads of entries that are ready together each share a statement. */
export class PostgresBackend implements rules.SaverBackend {
  readonly #database: Database;
  readonly #renewals: Pool;
  readonly #poller: rules.MessagePoller;
  readonly #claims: rules.GroupCommit<rules.ClaimRequest>;
  readonly #appends: rules.GroupCommit<rules.AppendRequest>;
  readonly #posts: rules.GroupCommit<rules.PostRequest>;
  readonly #entryReads: rules.GroupCommit<rules.ReadEntriesRequest>;
  readonly #publications: rules.GroupCommit<Publication>;

  constructor(database: Database) {
    const messages = new MessageTable(database);
    this.#database = database;
    // With two, a renewal on a connection that has gone silent does not hold up the next.
    this.#renewals = database.sidePool(2);
    this.#poller = new rules.MessagePoller(messages);
    this.#claims = inGroups((requests) => claimAll(database, requests));
    this.#appends = inGroups((requests) => appendAll(database, requests));
    this.#posts = inGroups((requests) => postAll(database, requests));
    this.#entryReads = inGroups((requests) => findEntries(database, requests));
    this.#publications = inGroups((publications) => messages.publishAll(publications), 1);
  }

  setup(): Promise<void> {
    return this.#database.setup();
  }

  async end(): Promise<void> {
    await this.#poller.stop();
    await this.#database.end();
  }

  async claim(request: rules.ClaimRequest): Promise<rules.ClaimResult> {
    return (await this.#claims.submit<rules.ClaimResult | undefined>(request, 0)) ?? this.claim(request);
  }

  async append(request: rules.AppendRequest): Promise<rules.AppendResult> {
    const result = await this.#appends.submit<rules.AppendResult | undefined>(
      request,
      rules.appendSize(request),
    );
    return result ?? (await judgeUnwritten(this.#database, request)) ?? this.append(request);
  }

  release(request: rules.ReleaseRequest): Promise<void> {
    return release(this.#database, request);
  }

  renew(leases: readonly rules.LeaseRequest[]): Promise<rules.Renewal[]> {
    return renew(this.#database, this.#renewals, leases);
  }

  post(request: rules.PostRequest): Promise<rules.PostResult> {
    return this.#posts.submit(request, request.value.length);
  }

  read(request: rules.ReadRequest): Promise<rules.LogPage | undefined> {
    return readLog(this.#database, request);
  }

  async readEntries(request: rules.ReadEntriesRequest): Promise<rules.StoredEntry[]> {
    return (
      (await this.#entryReads.submit<rules.StoredEntry[] | undefined>(request, 0)) ??
      walkEntries(this.#database, request)
    );
  }

  list(request: rules.ListRequest): Promise<rules.ThreadPage> {
    return listThreads(this.#database, request);
  }

  setMetadata(request: rules.MetadataRequest): Promise<rules.ThreadHeader> {
    return setMetadata(this.#database, request);
  }

  compact(request: rules.CompactRequest): Promise<rules.ThreadHeader> {
    return compact(this.#database, request);
  }

  delete(request: rules.DeleteRequest): Promise<void> {
    return erase(this.#database, request);
  }

  publish(channel: string, message: string): Promise<void> {
    return this.#publications.submit([channel, message], message.length);
  }

  subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>> {
    return this.#poller.subscribe(channel, listener);
  }
}

/** With two batches under way, this process prepares one while the server works on the other. */
function inGroups<Request>(
  commit: rules.GroupCommitOptions<Request>["commit"],
  concurrency = 2,
): rules.GroupCommit<Request> {
  const limits = { concurrency, maxCount: 100, maxSize: 4 * 1024 * 1024 };
  return new rules.GroupCommit({ commit, schedule: afterMicrotasks, ...limits });
}

/**
 * Sends what one reply has set going before the next reply is read. Waiting for the end of the event loop's turn
 * would put the two batches in step, with the server idle while this process works on both.
 */
function afterMicrotasks(flush: () => void): void {
  void Promise.resolve().then(() => nextTick(flush));
}
