import {
  type AppendRequest,
  type ClaimRequest,
  type ClaimResult,
  type HeaderFields,
  isPerdureError,
  MAX_RECORD_LENGTH,
  SaverError,
  type ThreadHeader,
} from "@perdure/checkpoint";
import { randomId } from "../engine/ids.ts";
import type { Stopper } from "../engine/stopper.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { LogReader } from "../log/log-reader.ts";
import type { LogEntry } from "../log/records.ts";
import { SnapshotPolicy, takeSnapshot } from "../log/snapshot.ts";
import { ThreadState } from "../log/thread-state.ts";
import { Encoder } from "../values/encoder.ts";
import type { LeaseKeeper } from "./lease-keeper.ts";
import { retryTransient } from "./retry-transient.ts";
import type { SaverState } from "./saver-state.ts";

/** A thread, and the terms on which this process takes it. */
export interface ThreadAddress {
  readonly shared: SaverState;
  readonly keeper: LeaseKeeper;
  readonly threadId: string;
  readonly leaseMs: number;
}

/** Takes the thread's lease and loads it, or gives its header if someone else has it. */
export async function claimThread(thread: ThreadAddress, stopper: Stopper): Promise<Session | ThreadHeader> {
  const { shared, threadId, leaseMs } = thread;
  const cached = shared.cache.take(threadId);
  const known = cached && { generation: cached.generation, head: cached.head };
  const lease: ClaimRequest = { threadId, token: randomId(), leaseMs, known };
  let claim: ClaimResult;
  try {
    claim = await shared.saver.claim(lease);
  } catch (error) {
    claim = await retryTransient(error, () => shared.saver.claim(lease), stopper);
  }
  const { header } = claim;
  if (!claim.claimed) return header;

  const session = new Session(thread, lease, header, stopper);
  try {
    if (cached?.generation === header.generation && cached.head === header.head) session.state = cached.state;
    else if (header.head > 0)
      await new LogReader(shared.saver, header, claim.records).replay(header.head, session.state);
  } catch (error) {
    await session.abandon(false);
    throw error;
  }
  session.state.pool.scratch = undefined;
  return session;
}

/** One tenure of a thread's lease. Records are written to it at once, and reach the saver on `commit`. */
export class Session {
  readonly thread: ThreadAddress;
  /** The header as it was claimed. */
  readonly claimed: ThreadHeader;
  readonly encoder: Encoder = new Encoder();
  /** Includes the records that are not committed yet. */
  state: ThreadState;
  /** Header fields to set with the next commit. */
  header: Partial<HeaderFields> | undefined = undefined;
  readonly #lease: ClaimRequest;
  readonly #stopper: Stopper;
  #records: string[] = [];
  #committedHead: number;
  #snapshot: number | undefined = undefined;
  readonly #snapshots = new SnapshotPolicy();
  /** A record was folded into `state` and then refused, so `state` is no longer what the log adds up to. */
  #astray = false;
  #failure: { readonly error: unknown } | undefined = undefined;
  #closed = false;

  constructor(thread: ThreadAddress, lease: ClaimRequest, claimed: ThreadHeader, stopper: Stopper) {
    this.thread = thread;
    this.state = new ThreadState(thread.threadId);
    this.#lease = lease;
    this.claimed = claimed;
    this.#stopper = stopper;
    this.#committedHead = claimed.head;
    thread.keeper.hold(lease, () => this.#fail(this.#leaseLost()));
  }

  /** Whether anything of this tenure has reached the saver. */
  get hasCommitted(): boolean {
    return this.#committedHead > this.claimed.head;
  }

  write(record: LogEntry): void {
    const { state } = this;
    if (this.#astray && record.t !== "end") return;
    const seq = this.#committedHead + this.#records.length + 1;
    state.pool.text = "";
    state.apply(record, seq);
    state.pool.withdrawOffers();
    const data = this.#serialize(record);
    state.charge(record, data.length);
    this.#records.push(data);
  }

  /** Appends what has been written, and with `release`, gives the thread up. One commit at a time. */
  async commit(release = false): Promise<void> {
    if (this.#failure) throw this.#failure.error;
    if (this.#records.length === 0) return;
    if (!this.#astray && this.#snapshots.isDue(this.state, release)) {
      this.write(takeSnapshot(this.state));
      this.#snapshot = this.state.head;
    }
    const { shared, keeper, threadId } = this.thread;
    const request: AppendRequest = {
      threadId,
      token: this.#lease.token,
      generation: this.claimed.generation,
      head: this.#committedHead,
      records: this.#records,
      snapshot: this.#snapshot,
      header: this.header,
      release: release ? { mailSeen: this.claimed.mailSeen } : undefined,
    };
    this.#records = [];
    this.#snapshot = this.header = undefined;
    this.#committedHead += request.records.length;
    if (release) keeper.drop(this.#lease);
    try {
      await shared.saver.append(request);
    } catch (error) {
      try {
        // On a first try the outcome is known: the thread was deleted or compacted by a later holder.
        if (isPerdureError(error, "APPEND_OUTCOME_UNKNOWN")) throw this.#leaseLost(error);
        await retryTransient(error, () => shared.saver.append(request), this.#stopper);
      } catch (final) {
        this.#committedHead = request.head;
        throw this.#fail(final);
      }
    }
    if (release) this.#close(!this.#astray);
  }

  /**
   * Gives the thread up with nothing more appended. It never rejects, as the caller has a better error to
   * report, and a lease that could not be released lapses. An unfinished run is left due, for a worker.
   */
  async abandon(stateIsCurrent: boolean = this.state.head === this.claimed.head): Promise<void> {
    if (this.#closed) return;
    const { shared, keeper, threadId } = this.thread;
    keeper.drop(this.#lease);
    const header = this.hasCommitted || this.claimed.status === "running" ? { wakeAt: 0 } : undefined;
    try {
      await shared.saver.release({
        threadId,
        token: this.#lease.token,
        mailSeen: this.claimed.mailSeen,
        header,
      });
    } catch {}
    this.#close(stateIsCurrent);
  }

  #close(stateIsCurrent: boolean): void {
    const { shared, threadId } = this.thread;
    this.#closed = true;
    if (stateIsCurrent) shared.cache.put(threadId, this.claimed.generation, this.state);
    shared.rooms.get(threadId)?.ring();
  }

  #fail(error: unknown): unknown {
    this.#failure ??= { error };
    this.#stopper.stop(error);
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
    let data: string | undefined;
    try {
      const { text } = this.state.pool;
      data = text === "" ? JSON.stringify(record) : `${JSON.stringify(record)}\n${text}`;
    } catch {
      // It is longer than a string can be.
    }
    if (data !== undefined && data.length <= MAX_RECORD_LENGTH) return data;
    this.#astray = true;
    throw new GraphError(
      "VALUE_TOO_LARGE",
      `One step of thread ${quote(this.thread.threadId)} wrote more than ${MAX_RECORD_LENGTH / 2 ** 20} MiB. ` +
        "Keep such data in files or a database, and its address in state.",
    );
  }
}
