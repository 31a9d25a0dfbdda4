import {
  type AppendRequest,
  type AppendResult,
  type ClaimRequest,
  type HeaderFields,
  isPerdureError,
  isTransient,
  MAX_RECORD_LENGTH,
  type ReadEntriesRequest,
  SaverError,
  type StoredEntry,
  type ThreadHeader,
} from "@perdure/checkpoint";
import type { Stopper } from "../engine/stopper.ts";
import { abortError, GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { LogReader } from "../log/log-reader.ts";
import { FORMAT_VERSION, type LogEntry } from "../log/records.ts";
import { takeSnapshot } from "../log/snapshot.ts";
import { SnapshotPolicy } from "../log/snapshot-policy.ts";
import { ThreadState } from "../log/thread-state.ts";
import { Encoder } from "../values/encoder.ts";
import { cancelJobKey, stageReplaced } from "./job-entries.ts";
import type { LeaseKeeper } from "./lease-keeper.ts";
import { patiently, retryTransient } from "./retry-transient.ts";
import type { SaverState } from "./saver-state.ts";
import type { StoreClock } from "./store-clock.ts";

/** A thread, and the terms on which this process takes it. */
export interface ThreadAddress {
  readonly shared: SaverState;
  readonly keeper: LeaseKeeper;
  readonly threadId: string;
  readonly leaseMs: number;
}

export function dueIfUnfinished({
  status,
  wakeAt,
}: Pick<ThreadHeader, "status" | "wakeAt">): Partial<HeaderFields> | undefined {
  return status === "running" && wakeAt !== 0 ? { wakeAt: 0 } : undefined;
}

/** The key of the mail that cancels the run which began after this record. */
export function cancelKey(after: number): string {
  return `cancel/${after}`;
}

/** One tenure of a thread's lease. Records are written to it at once, and reach the saver on `commit`. */
export class Session {
  readonly thread: ThreadAddress;
  /** The header as it was claimed. */
  readonly claimed: ThreadHeader;
  readonly clock: StoreClock;
  readonly encoder: Encoder = new Encoder();
  /** Includes the records that are not committed yet. */
  state: ThreadState;
  /** Stops the run when the lease is lost, a commit fails or a cancel arrives. */
  stopper: Stopper;
  /** Header fields to set with the next commit. */
  header: Partial<HeaderFields> | undefined = undefined;
  /** The fields that this tenure has set. */
  lastHeader: Partial<HeaderFields> = {};
  /** Why an answer was not used, which the call reports once the thread has paused again. */
  refusedAnswer: { readonly error: unknown } | undefined = undefined;
  /** How many characters of records have not been sent yet. */
  buffered = 0;
  /** The mail that has been dealt with, which the release reports. Any more keeps the thread due, for a worker. */
  mailSeen: number;
  /** Whether a worker has more to do here, so that the run's end leaves the thread due. */
  workLeft = false;
  /** How many signals were taken, and undoable or transactional tasks begun. What comes of one may not be cached. */
  singleUses = 0;
  /** The mail counter as last heard of. */
  mail: number;
  readonly #lease: ClaimRequest;
  /** The entries to put, or with no value to remove, along with the next commit. */
  #staged: Map<string, string | undefined> | undefined = undefined;
  #records: string[] = [];
  /** The last record that has been sent, and the last that is known to have arrived. */
  #sent: number;
  #committed: number;
  #sending: Promise<void> | undefined = undefined;
  #nextSending: Promise<void> | undefined = undefined;
  #snapshot: number | undefined = undefined;
  readonly #snapshots = new SnapshotPolicy();
  #ownCancel: string | undefined = undefined;
  /** A record was folded into `state` and then refused, so `state` is no longer what the log adds up to. */
  #astray = false;
  #failure: { readonly error: unknown } | undefined = undefined;
  #releasing = false;
  #closed = false;

  constructor(
    thread: ThreadAddress,
    lease: ClaimRequest,
    claimed: ThreadHeader,
    clock: StoreClock,
    stopper: Stopper,
  ) {
    this.thread = thread;
    this.state = new ThreadState(thread.threadId);
    this.#lease = lease;
    this.claimed = claimed;
    this.clock = clock;
    this.mailSeen = claimed.mailSeen;
    this.stopper = stopper;
    this.#sent = this.#committed = claimed.head;
    this.mail = claimed.mail;
    thread.shared.sessions.set(thread.threadId, this);
    thread.keeper.hold(lease, (renewal) =>
      renewal.held ? this.#noteMail(renewal.mail) : this.#fail(this.#leaseLost()),
    );
  }

  /** The number that the next record will have. */
  get nextSeq(): number {
    return this.#sent + this.#records.length + 1;
  }

  get uncommitted(): number {
    return this.nextSeq - 1 - this.#committed;
  }

  /** Reads the log as it was claimed. */
  reader(): LogReader {
    return new LogReader(this.thread.shared.saver, this.claimed, []);
  }

  write(record: LogEntry): void {
    const { state } = this;
    if (this.#astray && record.t !== "end") return;
    state.pool.text = "";
    state.apply(record, this.nextSeq);
    state.pool.withdrawOffers();
    const data = this.#serialize(record);
    state.charge(record, data.length);
    this.buffered += data.length;
    this.#records.push(data);
  }

  get hasStaged(): boolean {
    return this.#staged !== undefined;
  }

  /** Has the next commit put an entry, or with no value remove it. That commit needs a record. */
  stage(key: string, value?: string): void {
    this.#staged ??= new Map();
    this.#staged.set(key, value);
  }

  /** Goes on from how the thread stood after the record `from`: as a fork, or with no `seed` as a rollback. */
  async fork(from: number, seed: string | undefined, frame?: number): Promise<void> {
    stageReplaced(this);
    this.state = await this.reader().replay(from);
    this.state.pool.scratch = undefined;
    // What lies between is on another branch, and need not be read to continue.
    this.#snapshot = this.nextSeq;
    this.write({ v: FORMAT_VERSION, t: "fork", in: frame || undefined, from, seed });
  }

  /** Resolves when all that has been written is committed. Calls that come during an append share the next. */
  commit(): Promise<void> {
    if (this.#sending === undefined) return this.#send(false);
    this.#nextSending ??= this.#sending.then(() => {
      this.#nextSending = undefined;
      return this.#releasing ? undefined : this.commit();
    });
    return this.#nextSending;
  }

  /**
   * Lets `transact` make the next commit, and holds all others back meanwhile. It calls `seal`, at most once, for
   * the append of all that has been written by then. A failure after that ends the tenure, as a crash would.
   */
  async commitThrough(transact: (seal: () => AppendRequest) => Promise<AppendResult>): Promise<void> {
    while (this.#sending) await this.#sending;
    if (this.#failure) throw this.#failure.error;
    this.singleUses++;
    let sealed = false;
    const seal = (): AppendRequest => {
      sealed = true;
      return this.#takeRequest(false);
    };
    // Until it is sealed nothing can have been committed, so it may begin again.
    const outcome = patiently(
      () => transact(seal),
      this.stopper,
      () => !sealed,
    );
    this.#sending = outcome.then(
      (result) => this.#noteCommit(result, false),
      (error: unknown) => {
        if (sealed || isTransient(error)) throw this.#fail(error);
        this.#sending = undefined;
      },
    );
    await this.#sending;
    await outcome;
  }

  /** Gives the thread up outside any run, with what has been written and staged, and with these header fields. */
  async leave(header: Partial<HeaderFields> | undefined): Promise<void> {
    if (this.#staged || this.#records.length > 0) {
      if (this.#records.length === 0) this.write({ v: FORMAT_VERSION, t: "upkeep" });
      this.header = header;
      return await this.release();
    }
    this.lastHeader = { ...this.lastHeader, ...header };
    await this.#releaseAlone(header, this.mailSeen);
    this.#close(true);
  }

  /** The last commit, which also gives the thread up. */
  release(): Promise<void> {
    this.#releasing = true;
    return this.#sending ? this.#sending.then(() => this.#send(true)) : this.#send(true);
  }

  /**
   * Gives the thread up with nothing more appended. It never rejects, as the caller has a better error to
   * report, and a lease that could not be released lapses. An unfinished run is left due, for a worker.
   */
  async abandon(stateIsCurrent: boolean = this.state.head === this.claimed.head): Promise<void> {
    if (this.#closed) return;
    this.#records = [];
    this.thread.keeper.drop(this.#lease);
    try {
      await this.#sending;
    } catch {}
    // What was committed under this tenure may have left work for a worker.
    const header = this.#committed > this.claimed.head ? { wakeAt: 0 } : dueIfUnfinished(this.claimed);
    await this.#releaseAlone(header, this.claimed.mailSeen).catch(() => {});
    this.#close(stateIsCurrent);
  }

  #releaseAlone(header: Partial<HeaderFields> | undefined, mailSeen: number): Promise<void> {
    const { shared, keeper, threadId } = this.thread;
    keeper.drop(this.#lease);
    return patiently(
      () => shared.saver.release({ threadId, token: this.#lease.token, mailSeen, header }),
      this.stopper,
    );
  }

  cancel(by = " by a later one"): void {
    this.stopper.stop(abortError(`The run on thread ${quote(this.thread.threadId)} was cancelled${by}.`));
  }

  /** Reads entries as they are committed. */
  entries(request: Omit<ReadEntriesRequest, "threadId">): Promise<StoredEntry[]> {
    const { shared, threadId } = this.thread;
    return patiently(() => shared.saver.readEntries({ threadId, ...request }), this.stopper);
  }

  /** Stops the run if there is mail that cancels it: from a later call, or by its id. */
  async obeyCancels(): Promise<void> {
    const { run } = this.state;
    if (run === undefined || run.end) return;
    const keys = [cancelKey(run.start.after), cancelJobKey(run.start.job ?? run.start.id)];
    const [byCall, byId] = await Promise.all(
      keys.map(async (key) => (await this.entries({ key, limit: 1 }))[0]),
    );
    if (this.#closed) return;
    if (byId) this.cancel("");
    else if (byCall && byCall.key !== this.#ownCancel) this.cancel();
  }

  /** Has the next commit remove the cancel that this call posted, when the mail counter became `mail`. */
  consumeMail(key: string, mail: number): void {
    this.#ownCancel = key;
    this.stage(key);
    if (mail === this.mailSeen + 1) this.mailSeen = mail;
  }

  #noteMail(mail: number): void {
    const checked = this.mail;
    if (mail <= checked) return;
    this.mail = mail;
    this.obeyCancels().catch(() => {
      this.mail = checked;
    });
  }

  #send(release: boolean): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure.error);
    if (this.#records.length === 0) return Promise.resolve();
    this.#sending = this.#append(this.#takeRequest(release));
    return this.#sending;
  }

  #takeRequest(release: boolean): AppendRequest {
    if (!this.#astray && this.state.frame && this.#snapshots.isDue(this.state, release)) {
      this.write(takeSnapshot(this.state));
      this.#snapshot = this.state.head;
    }
    const staged = this.#staged && [...this.#staged];
    const request: AppendRequest = {
      threadId: this.thread.threadId,
      token: this.#lease.token,
      generation: this.claimed.generation,
      head: this.#sent,
      records: this.#records,
      snapshot: this.#snapshot,
      header: this.header,
      putEntries: staged?.flatMap(([key, value]) => (value === undefined ? [] : { key, value })),
      removeEntries: staged?.flatMap(([key, value]) => (value === undefined ? key : [])),
      release: release ? { mailSeen: this.mailSeen } : undefined,
    };
    if (this.header) this.lastHeader = { ...this.lastHeader, ...this.header };
    this.#sent += request.records.length;
    this.#records = [];
    this.buffered = 0;
    this.#snapshot = this.header = this.#staged = undefined;
    if (release) this.thread.keeper.drop(this.#lease);
    return request;
  }

  async #append(request: AppendRequest): Promise<void> {
    const { saver } = this.thread.shared;
    let result: AppendResult;
    try {
      result = await saver.append(request);
    } catch (error) {
      try {
        // On a first try the outcome is known: the thread was deleted or compacted by a later holder.
        if (isPerdureError(error, "APPEND_OUTCOME_UNKNOWN")) throw this.#leaseLost(error);
        result = await retryTransient(error, () => saver.append(request), this.stopper);
      } catch (final) {
        throw this.#fail(final);
      }
    }
    this.#noteCommit(result, request.release !== undefined);
  }

  #noteCommit({ head, mail }: AppendResult, released: boolean): void {
    this.#committed = head;
    this.#sending = undefined;
    if (released) {
      this.mail = mail;
      this.#close(!this.#astray);
    } else this.#noteMail(mail);
  }

  #close(stateIsCurrent: boolean): void {
    const { shared, threadId } = this.thread;
    this.#closed = true;
    if (shared.sessions.get(threadId) === this) shared.sessions.delete(threadId);
    if (stateIsCurrent) shared.cache.put(threadId, this.claimed.generation, this.state);
    shared.rooms.get(threadId)?.ring();
  }

  #fail(error: unknown): unknown {
    this.#failure ??= { error };
    this.stopper.stop(error);
    return error;
  }

  #leaseLost(cause?: unknown): SaverError {
    return new SaverError(
      "LEASE_LOST",
      `Another process has taken over thread ${quote(this.thread.threadId)}, as this one did not renew its lease ` +
        `within ${this.thread.leaseMs} ms. Keep nodes from blocking the event loop, or raise leaseMs.`,
      cause === undefined ? {} : { cause },
    );
  }

  #serialize(record: LogEntry): string {
    const data = this.state.pool.serialize(record);
    if (data !== undefined) return data;
    this.#astray = true;
    throw new GraphError(
      "VALUE_TOO_LARGE",
      `One step of thread ${quote(this.thread.threadId)} wrote more than ${MAX_RECORD_LENGTH / 2 ** 20} MiB. ` +
        "Keep such data in files or a database, and its address in state.",
    );
  }
}
