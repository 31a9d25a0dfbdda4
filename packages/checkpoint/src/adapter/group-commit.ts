import { isTransient } from "../saver-error.ts";
import type { AppendRequest } from "../saver-requests.ts";

/** How a `GroupCommit` reaches its storage. */
export interface GroupCommitOptions<Request> {
  /**
   * Commits the requests together, and gives an outcome for each, in order: its result, or the `Error` that
   * refused it. If this rejects with anything but a transient error, nothing may have been committed.
   */
  readonly commit: (requests: readonly Request[]) => Promise<readonly unknown[]>;
  /** Calls `flush` once the callers that are ready have had their turn, as `setImmediate` does. */
  readonly schedule: (flush: () => void) => void;
  /** The most requests in a batch. */
  readonly maxCount: number;
  /** The most that a batch's sizes add up to. A larger request goes alone. */
  readonly maxSize: number;
  /** How many batches may be under way at once. Only with 1, the default, do they commit in order. */
  readonly concurrency?: number;
}

interface Waiting<Request> {
  readonly request: Request;
  readonly size: number;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Commits the requests that are ready together as one batch, with no timer. */
export class GroupCommit<Request> {
  readonly #options: GroupCommitOptions<Request>;
  readonly #queue: Waiting<Request>[] = [];
  readonly #onIdle: (() => void)[] = [];
  #scheduled = false;
  #underWay = 0;

  constructor(options: GroupCommitOptions<Request>) {
    this.#options = options;
  }

  /** Queues a request, and settles with the outcome that `commit` gives for it. */
  submit<Result>(request: Request, size: number): Promise<Result> {
    return new Promise<Result>((resolve, reject) => {
      this.#queue.push({ request, size, resolve, reject });
      this.#schedule();
    });
  }

  /** Resolves once no request is queued or under way. */
  async idle(): Promise<void> {
    if (this.#scheduled || this.#underWay > 0)
      await new Promise<void>((resolve) => this.#onIdle.push(resolve));
  }

  get #mayStart(): boolean {
    return this.#queue.length > 0 && this.#underWay < (this.#options.concurrency ?? 1);
  }

  #schedule(): void {
    if (this.#scheduled || !this.#mayStart) return;
    this.#scheduled = true;
    this.#options.schedule(this.#flush);
  }

  readonly #flush = (): void => {
    this.#scheduled = false;
    while (this.#mayStart) void this.#commitNext();
  };

  async #commitNext(): Promise<void> {
    this.#underWay++;
    await this.#settle(this.#takeBatch());
    this.#underWay--;
    this.#schedule();
    if (!this.#scheduled && this.#underWay === 0) for (const resolve of this.#onIdle.splice(0)) resolve();
  }

  #takeBatch(): Waiting<Request>[] {
    const { maxCount, maxSize } = this.#options;
    let count = 0;
    let total = 0;
    for (const { size } of this.#queue) {
      total += size;
      if (count === maxCount || (count > 0 && total > maxSize)) break;
      count++;
    }
    return this.#queue.splice(0, count);
  }

  async #settle(batch: readonly Waiting<Request>[]): Promise<void> {
    try {
      const outcomes = await this.#options.commit(batch.map((waiting) => waiting.request));
      batch.forEach((waiting, index) => {
        const outcome = outcomes[index];
        if (outcome instanceof Error) waiting.reject(outcome);
        else waiting.resolve(outcome);
      });
    } catch (error) {
      if (batch.length === 1 || isTransient(error)) {
        for (const waiting of batch) waiting.reject(error);
        return;
      }
      // One request may have brought the batch down. Halving finds it, and the others still share commits.
      const half = batch.length >> 1;
      await this.#settle(batch.slice(0, half));
      await this.#settle(batch.slice(half));
    }
  }
}

/** How much text an append carries, in UTF-16 code units, as its size in a batch. */
export function appendSize(request: AppendRequest): number {
  let size = 0;
  for (const record of request.records) size += record.length;
  if (request.putEntries) for (const entry of request.putEntries) size += entry.value.length;
  return size;
}
