import type {
  AppendRequest,
  AppendResult,
  ClaimResult,
  CompactRequest,
  Fence,
  ReleaseRequest,
  Saver,
  ThreadHeader,
} from "@perdure/checkpoint";

/** A lease that outlasts any test. One of 0 ms has lapsed at once, so no test waits for a lease. */
export const LONG_LEASE_MS = 600_000;

/** Holds a thread's lease and keeps track of its head, as the engine does. Also for an adapter's own tests. */
export class Writer {
  readonly #saver: Saver;
  readonly fence: Fence;
  /** What the claim returned. */
  readonly claim: Extract<ClaimResult, { claimed: true }>;
  generation: string;
  head: number;

  /** Claims the thread under a new token, and throws if it is held. */
  static async claim(saver: Saver, threadId = "thread", leaseMs: number = LONG_LEASE_MS): Promise<Writer> {
    const fence = { threadId, token: crypto.randomUUID() };
    const claim = await saver.claim({ ...fence, leaseMs });
    if (!claim.claimed) throw new Error(`The claim of thread ${JSON.stringify(threadId)} was refused.`);
    return new Writer(saver, fence, claim);
  }

  private constructor(saver: Saver, fence: Fence, claim: Writer["claim"]) {
    this.#saver = saver;
    this.fence = fence;
    this.claim = claim;
    this.generation = claim.header.generation;
    this.head = claim.header.head;
  }

  /** The next append, unsent. */
  request(records: readonly string[], changes?: Partial<AppendRequest>): AppendRequest {
    return { ...this.fence, generation: this.generation, head: this.head, records, ...changes };
  }

  /** Sends the next append. */
  async append(records: readonly string[], changes?: Partial<AppendRequest>): Promise<AppendResult> {
    const result = await this.#saver.append(this.request(records, changes));
    this.head = result.head;
    return result;
  }

  /** Gives the lease up, by default having seen no mail. */
  release(changes?: Partial<ReleaseRequest>): Promise<void> {
    return this.#saver.release({ ...this.fence, mailSeen: 0, ...changes });
  }

  /** Compacts, by default changing no record and having seen no mail. */
  async compact(changes?: Partial<CompactRequest>): Promise<ThreadHeader> {
    const position = { ...this.fence, generation: this.generation, head: this.head };
    const header = await this.#saver.compact({
      ...position,
      mail: 0,
      remove: [],
      put: [],
      snapshot: 0,
      ...changes,
    });
    this.generation = header.generation;
    return header;
  }

  /** Deletes the thread. */
  delete(mail = 0): Promise<void> {
    return this.#saver.delete({ ...this.fence, mail });
  }
}
