import type {
  AppendRequest,
  AppendResult,
  ClaimRequest,
  ClaimResult,
  CompactRequest,
  DeleteRequest,
  LeaseRequest,
  ListRequest,
  LogPage,
  MetadataRequest,
  PostRequest,
  PostResult,
  ReadEntriesRequest,
  ReadRequest,
  ReleaseRequest,
  Renewal,
  StoredEntry,
  ThreadPage,
} from "./saver-requests.ts";
import type { ThreadHeader } from "./thread-header.ts";

/**
 * Storage for threads. A saver knows nothing of graphs: for each thread it keeps a log of opaque records,
 * keyed entries and a header.
 *
 * **The caller guarantees** that records, entry values and messages are well-formed Unicode without NUL, and
 * that it changes neither a request nor a result. Thread ids, entry keys, channels, header fields and
 * metadata may hold any text, NUL and lone surrogates included.
 *
 * **The saver owes** that each call is atomic, is durable once it resolves, stores all text exactly, and
 * fails by rejecting with a `SaverError`. One thread's refusal or bad request fails no other's call. Only what
 * `claim`, `renew` and `publish` write need not outlive a power cut: it may be lost, together with a thread that
 * has nothing but a claim, until the next durable write.
 */
export interface Saver {
  /**
   * Takes the thread's lease if it is free or has lapsed by the store's clock, creating the thread if need
   * be, and returns what is needed to continue it. A repeat under the holder's token gets the lease again,
   * with the same `takeover`. A lease has lapsed from the millisecond of `leaseExpiresAt` on.
   */
  claim(request: ClaimRequest): Promise<ClaimResult>;

  /**
   * Adds records, and with them makes the other changes that are asked for. A lapsed lease that nobody took
   * still commits. An append does not extend the lease.
   *
   * The caller has one append under way per thread, and repeats it unchanged if the reply is lost. In order:
   * 1. The thread is gone or its generation differs: `APPEND_OUTCOME_UNKNOWN`.
   * 2. This token wrote these records at these numbers: success, changing nothing, whoever has the lease now.
   * 3. The token does not hold the lease: `LEASE_LOST`.
   * 4. The head differs: `HEAD_MISMATCH`.
   */
  append(request: AppendRequest): Promise<AppendResult>;

  /**
   * Gives the lease up without a record. Does nothing if the token does not hold it. A thread that never had
   * a record, a post or a `setMetadata` is removed, so that a claim alone leaves no trace.
   */
  release(request: ReleaseRequest): Promise<void>;

  /**
   * Extends each lease that its token still holds, lapsed or not, and answers in the order asked. It must not
   * wait behind a backlog of appends.
   */
  renew(leases: readonly LeaseRequest[]): Promise<Renewal[]>;

  /**
   * Adds an entry without the lease, creating the thread if need be, and raises the mail counter. Does
   * nothing while an entry with that key exists.
   */
  post(request: PostRequest): Promise<PostResult>;

  /**
   * Reads the header and a page of the log; `undefined` if there is no such thread. A reader that finds
   * another generation on its next page starts again.
   */
  read(request: ReadRequest): Promise<LogPage | undefined>;

  /** Reads a page of a thread's entries, by position. */
  readEntries(request: ReadEntriesRequest): Promise<StoredEntry[]>;

  /** Finds threads. A saver on disk answers from an index, so that the cost follows the page, not the table. */
  list(request: ListRequest): Promise<ThreadPage>;

  /** Changes metadata without the lease, creating the thread if need be. */
  setMetadata(request: MetadataRequest): Promise<ThreadHeader>;

  /**
   * Rewrites part of the log and gives the thread a new generation. The lease is kept. Refused, in this
   * order, with `LEASE_LOST`, `HEAD_MISMATCH` (head or generation) or `MAIL_ARRIVED`.
   */
  compact(request: CompactRequest): Promise<ThreadHeader>;

  /**
   * Removes all trace of a thread. Refused with `LEASE_LOST` or `MAIL_ARRIVED`; succeeds if the thread is
   * gone already.
   */
  delete(request: DeleteRequest): Promise<void>;

  /** Sends a message to a channel's subscribers in every process. Best effort: nothing correct depends on it. */
  publish(channel: string, message: string): Promise<void>;

  /**
   * Hears the messages published after the promise resolves, each publisher's in order. A listener that
   * throws affects nobody else. Resolves with the function that unsubscribes.
   */
  subscribe(channel: string, listener: (message: string) => void): Promise<() => Promise<void>>;
}

/** A saver whose database can also hold the user's own tables. */
export interface TransactionalSaver<Connection> extends Saver {
  /**
   * Runs `body` in a transaction of its own, outside group commit, then makes the append that it returns,
   * under `append`'s rules. Both commit or neither does. If that append turns out to be a repeat, the body's
   * writes are rolled back, as they were committed the first time. An error that `body` throws is passed on
   * as it is. A saver on a synchronous driver refuses a body that returns a promise.
   */
  transact(body: (connection: Connection) => AppendRequest | Promise<AppendRequest>): Promise<AppendResult>;
}
