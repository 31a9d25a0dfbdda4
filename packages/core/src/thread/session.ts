import {
  type AppendRequest,
  type AppendResult,
  type ClaimRequest,
  type HeaderFields,
  isPerdureError,
  MAX_RECORD_LENGTH,
  SaverError,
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
import type { LeaseKeeper } from "./lease-keeper.ts";
import { patiently, retryTransient } from "./retry-transient.ts";
import type { SaverState } from "./saver-state.ts";

/** A thread, and the terms on which this process takes it. */
export interface ThreadAddress {
  readonly shared: SaverState;
  readonly keeper: LeaseKeeper;
  readonly threadId: string;
  readonly leaseMs: number;
}

export function dueIfUnfinished({ status }: Pick<ThreadHeader, "status">): Partial<HeaderFields> | undefined {
  return status === "running" ? { wakeAt: 0 } : undefined;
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
  readonly encoder: Encoder = new Encoder();
  /** Includes the records that are not committed yet. */
  state: ThreadState;
  /** Stops the run when the lease is lost, a commit fails or a cancel arrives. */
  stopper: Stopper;
  /** Header fields to set with the next commit. */
  header: Partial<HeaderFields> | undefined = undefined;
  /** Why an answer was not used, which the call reports once the thread has paused again. */
  refusedAnswer: { readonly error: unknown } | undefined = undefined;
  /** How many characters of records have not been sent yet. */
  buffered = 0;
  readonly #lease: ClaimRequest;
  #records: string[] = [];
  /** The last record that has been sent, and the last that is known to have arrived. */
  #sent: number;
  #committed: number;
  #sending: Promise<void> | undefined = undefined;
  #nextSending: Promise<void> | undefined = undefined;
  #snapshot: number | undefined = undefined;
  readonly #snapshots = new SnapshotPolicy();
  #mailChecked: number;
  #consumed: readonly [key: string, mail: number] | undefined = undefined;
  /** A record was folded into `state` and then refused, so `state` is no longer what the log adds up to. */
  #astray = false;
  #failure: { readonly error: unknown } | undefined = undefined;
  #releasing = false;
  #closed = false;

  constructor(thread: ThreadAddress, lease: ClaimRequest, claimed: ThreadHeader, stopper: Stopper) {
    this.thread = thread;
    this.state = new ThreadState(thread.threadId);
    this.#lease = lease;
    this.claimed = claimed;
    this.stopper = stopper;
    this.#sent = this.#committed = claimed.head;
    this.#mailChecked = claimed.mail;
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

  /** Goes on from how the thread stood after the record `from`: as a fork, or with no `seed` as a rollback. */
  async fork(from: number, seed: string | undefined, frame?: number): Promise<void> {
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
    const { shared, keeper, threadId } = this.thread;
    this.#records = [];
    keeper.drop(this.#lease);
    try {
      await this.#sending;
    } catch {}
    const header = dueIfUnfinished(
      this.#committed > this.claimed.head ? { status: "running" } : this.claimed,
    );
    const request = { threadId, token: this.#lease.token, mailSeen: this.claimed.mailSeen, header };
    await patiently(() => shared.saver.release(request), this.stopper).catch(() => {});
    this.#close(stateIsCurrent);
  }

  cancel(): void {
    this.stopper.stop(
      abortError(`The run on thread ${quote(this.thread.threadId)} was cancelled by a later one.`),
    );
  }

  /** Stops the run if there is mail that cancels it. */
  async obeyCancels(): Promise<void> {
    const { shared, threadId } = this.thread;
    const after = this.state.run?.start.after;
    if (after === undefined || this.#mailChecked <= this.claimed.mailSeen) return;
    const [cancel] = await patiently(
      () => shared.saver.readEntries({ threadId, key: cancelKey(after), limit: 1 }),
      this.stopper,
    );
    if (cancel && cancel.key !== this.#consumed?.[0] && !this.#closed) this.cancel();
  }

  /** Has the next commit remove an entry that this call posted, when the mail counter became `mail`. */
  consumeMail(key: string, mail: number): void {
    this.#consumed = [key, mail];
  }

  #noteMail(mail: number): void {
    const checked = this.#mailChecked;
    if (mail <= checked) return;
    this.#mailChecked = mail;
    this.obeyCancels().catch(() => {
      this.#mailChecked = checked;
    });
  }

  #send(release: boolean): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure.error);
    if (this.#records.length === 0) return Promise.resolve();
    if (!this.#astray && this.#snapshots.isDue(this.state, release)) {
      this.write(takeSnapshot(this.state));
      this.#snapshot = this.state.head;
    }
    const { generation, mailSeen } = this.claimed;
    const [consumed, mail] = this.#consumed ?? [];
    const request: AppendRequest = {
      threadId: this.thread.threadId,
      token: this.#lease.token,
      generation,
      head: this.#sent,
      records: this.#records,
      snapshot: this.#snapshot,
      header: this.header,
      removeEntries: consumed === undefined || this.#sent > this.claimed.head ? undefined : [consumed],
      // Any other mail is for a worker to deal with, and must keep the thread due.
      release: release ? { mailSeen: mail === mailSeen + 1 ? mail : mailSeen } : undefined,
    };
    this.#sent += request.records.length;
    this.#records = [];
    this.buffered = 0;
    this.#snapshot = this.header = undefined;
    if (release) this.thread.keeper.drop(this.#lease);
    this.#sending = this.#append(request);
    return this.#sending;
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
    this.#committed = result.head;
    this.#sending = undefined;
    if (request.release) this.#close(!this.#astray);
    else this.#noteMail(result.mail);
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
