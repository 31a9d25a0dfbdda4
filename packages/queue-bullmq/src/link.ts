import { Stopper } from "@perdure/core/extend";
import { type BackendFactory, type IQueueBackend, Queue, type QueueOptions, Worker } from "bullmq";
import type { Backend } from "./backends/backend.ts";
import { type JobData, queueNameOf } from "./jobs.ts";
import type { RateLimit } from "./options.ts";

/** A server that has not answered a call in this time counts as down. */
const ANSWER_SECONDS = 10;
/** A job is active only between two calls. If its worker dies just there, it is put back after this long. */
const LOCK_MS = 3000;
/** How often workers look for such jobs. */
export const STALL_CHECK_MS = 1000;

export type GraphQueue = Queue<JobData, null, string, JobData, null, string, IQueueBackend, object>;
export type GraphWorker = Worker<JobData, null, string, IQueueBackend, number, object>;

/** The use of a server from connecting until the first failure, which ends every call under way. */
export class Link {
  readonly #stopper = new Stopper();
  readonly #backend: Backend;
  readonly #queues = new Map<string | null, GraphQueue>();
  readonly #workers = new Set<GraphWorker>();
  /** Settles when it can be used, or has ended. */
  readonly ready: Promise<unknown>;

  constructor(open: (onError: (error: unknown) => void) => Backend) {
    this.#backend = open(this.end);
    this.ready = this.call(() => this.#backend.ready());
  }

  get ended(): { readonly reason: unknown } | undefined {
    return this.#stopper.stopped;
  }

  get smallestBulk(): number {
    return this.#backend.smallestBulk;
  }

  /** Rejects if the link ends first, and ends the link if it fails. */
  async call<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#stopper.throwIfStopped();
    // Counted in ticks, so that a process that was frozen does not blame the server.
    let seconds = 0;
    const timer = setInterval(() => {
      if (++seconds >= ANSWER_SECONDS) this.end(new Error(`No answer in ${seconds} s`));
    }, 1000);
    try {
      return await this.#stopper.follower((own) => own.race(work()));
    } catch (error) {
      this.end(error);
      throw error;
    } finally {
      clearInterval(timer);
    }
  }

  queue(graph: string | null): GraphQueue {
    let queue = this.#queues.get(graph);
    if (!queue) {
      // Nothing reads the events, and BullMQ cannot do without them.
      const options: QueueOptions<object> = { connection: {}, streams: { events: { maxLen: 10 } } };
      queue = new Queue(queueNameOf(graph), options, this.#factory(false)) as GraphQueue;
      this.#queues.set(graph, queue.on("error", this.end));
    }
    return queue;
  }

  /** One that takes no job by itself. Give it to `dismiss` afterwards. */
  worker(graph: string | null, rateLimit: RateLimit | undefined): GraphWorker {
    this.#stopper.throwIfStopped();
    const options = {
      connection: {},
      lockDuration: LOCK_MS,
      stalledInterval: STALL_CHECK_MS,
      // The runtime counts a run's recoveries itself.
      maxStalledCount: 2 ** 31 - 1,
      ...(rateLimit && { limiter: { max: rateLimit.count, duration: rateLimit.perMs } }),
    };
    const worker: GraphWorker = new Worker(queueNameOf(graph), null, options, this.#factory(true));
    this.#workers.add(worker.on("error", this.end));
    return worker;
  }

  /** Resolves when the worker can wait for jobs. */
  listen(worker: GraphWorker): Promise<unknown> {
    return this.#backend.listen(worker.getBackend());
  }

  dismiss(worker: GraphWorker): void {
    if (!this.#workers.delete(worker)) return;
    // Closing does not end a wait on Postgres. What fails from here on concerns nobody.
    const ignore = (): void => {};
    worker.off("error", this.end).on("error", ignore);
    worker.getBackend().disconnectBlocking(false).catch(ignore);
    worker.close(true).catch(ignore);
  }

  readonly end = (reason: unknown): void => {
    if (this.ended) return;
    this.#stopper.stop(reason);
    for (const worker of this.#workers) this.dismiss(worker);
    this.#backend.close();
  };

  #factory(waits: boolean): BackendFactory<IQueueBackend, object> {
    return (name, options) => this.#backend.queue(name, options, waits);
  }
}
