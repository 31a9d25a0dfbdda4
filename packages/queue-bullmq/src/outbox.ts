import { setImmediate } from "node:timers/promises";
import type { DispatchJob } from "@perdure/durable";

const MOST_A_BATCH = 500;
/** Beyond this, threads wait in the saver, where a later sweep finds them. */
const MOST_WAITING = 20_000;

interface Batch {
  readonly jobs: DispatchJob[];
  readonly sent: Promise<void>;
}

/** Sends the jobs of one graph in order, and together those that come while a batch is on its way. */
export class Outbox {
  readonly #send: (jobs: readonly DispatchJob[]) => Promise<void>;
  /** The batch that still takes jobs. */
  #open: Batch | undefined;
  #last: Promise<void> = Promise.resolve();
  #waiting = 0;
  /** Counts the calls of `clear`, so that a batch can tell whether one came after it. */
  #clears = 0;

  /** `send` never rejects. */
  constructor(send: (jobs: readonly DispatchJob[]) => Promise<void>) {
    this.#send = send;
  }

  async add(job: DispatchJob): Promise<void> {
    if (this.#waiting >= MOST_WAITING) return;
    if (!this.#open || this.#open.jobs.length >= MOST_A_BATCH) this.#open = this.#nextBatch();
    this.#open.jobs.push(job);
    this.#waiting++;
    await this.#open.sent;
  }

  /** Drops the jobs that are not on their way yet. */
  clear(): void {
    this.#clears++;
    this.#open = undefined;
  }

  #nextBatch(): Batch {
    const [jobs, clears]: [DispatchJob[], number] = [[], this.#clears];
    this.#last = this.#last.then(async () => {
      await setImmediate();
      if (this.#open?.jobs === jobs) this.#open = undefined;
      if (clears === this.#clears) await this.#send(jobs);
      this.#waiting -= jobs.length;
    });
    return { jobs, sent: this.#last };
  }
}
