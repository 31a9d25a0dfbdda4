import { randomUUID } from "node:crypto";
import { decodeText } from "@perdure/checkpoint";
import { Stopper } from "@perdure/core/extend";
import type { Consumer, DispatchJob } from "@perdure/durable";
import { Job } from "bullmq";
import { type Connector, RECONNECT_MS } from "./connector.ts";
import type { JobData } from "./jobs.ts";
import { type GraphWorker, type Link, STALL_CHECK_MS } from "./link.ts";
import type { RateLimit } from "./options.ts";
import type { RecentThreads } from "./recent-threads.ts";
import { Slots } from "./slots.ts";

/** The most jobs that one queue is asked for at a time. */
const MOST_A_ROUND = 32;
/** Beyond this, threads wait in the saver, where a later sweep finds them. */
const MOST_LOOKS = 2000;
/** How long stopping waits for jobs that are half taken. */
const PARTING_MS = 1000;

/** What an intake needs of its dispatcher. */
export interface Source {
  readonly connector: Connector;
  readonly recent: RecentThreads;
  readonly rateLimit: RateLimit | undefined;
  putBack(job: DispatchJob): Promise<void>;
}

interface Lane {
  readonly graph: string | null;
  readonly link: Link;
  readonly worker: GraphWorker;
}

/**
 * Takes jobs for one consumer, from the queue of each of its graphs.
 *
 * A job is finished before its thread is handled, since the lease in the saver is what guards a run. So a job that
 * BullMQ drops as a double always has a visit still to come, and a worker that dies in a run holds no job.
 */
export class Intake {
  readonly #source: Source;
  readonly #consumer: Consumer;
  readonly #slots: Slots;
  readonly #stopper = new Stopper();
  readonly #taking = new Set<Promise<unknown>>();
  readonly #looks = new Set<string>();
  /** Resolves when each queue has been asked once, with whatever outcome. */
  readonly started: Promise<unknown>;

  constructor(source: Source, consumer: Consumer) {
    this.#source = source;
    this.#consumer = consumer;
    this.#slots = new Slots(consumer.concurrency);
    this.started = Promise.all(
      [...new Set([...consumer.graphs, null])].map(
        (graph) => new Promise<void>((started) => void this.#keepServing(graph, started)),
      ),
    );
  }

  /** Hands a thread to the consumer when it has room, past the queues. */
  async look(threadId: string): Promise<void> {
    if (this.#looks.has(threadId) || this.#looks.size >= MOST_LOOKS) return;
    this.#looks.add(threadId);
    await this.#slots.take(1);
    this.#looks.delete(threadId);
    if (!this.#stopper.stopped) await this.#consumer.handle(threadId);
    this.#slots.release();
  }

  async stop(): Promise<void> {
    this.#stopper.stop(undefined);
    const patience = new Stopper();
    void Promise.allSettled(this.#taking).then(() => patience.stop(undefined));
    await patience.wait(PARTING_MS);
  }

  async #keepServing(graph: string | null, started: () => void): Promise<void> {
    const { connector, rateLimit } = this.#source;
    while (!this.#stopper.stopped) {
      try {
        const link = await connector.link();
        const worker = link.worker(graph, rateLimit);
        // A wait that outlived the consumer would use up the wake-up meant for another worker.
        const ignore = this.#stopper.listen(() => link.dismiss(worker));
        await this.#serve({ graph, link, worker }, started).finally(ignore);
      } catch (reason) {
        const error = this.#stopper.stopped ? undefined : connector.failed(reason);
        if (error) this.#consumer.onError(error);
      }
      started();
      await this.#stopper.wait(RECONNECT_MS);
    }
  }

  async #serve(lane: Lane, started: () => void): Promise<void> {
    const backend = lane.worker.getBackend();
    // Dismissing the worker breaks these calls, which is no failure of the link.
    const call = (work: () => Promise<unknown>): Promise<unknown> =>
      lane.link.call(() =>
        this.#stopper
          .follower((own) => own.race(work()))
          .catch((error: unknown) => {
            if (!this.#stopper.stopped) throw error;
          }),
      );
    let [streak, checkedAt] = [0, -Infinity];
    if (!this.#stopper.stopped) await call(() => lane.link.listen(lane.worker));
    while (!this.#stopper.stopped) {
      if (performance.now() - checkedAt >= STALL_CHECK_MS) {
        await call(() => backend.moveStalledJobsToWait());
        checkedAt = performance.now();
        started();
      }
      const room = await this.#slots.take(Math.min(Math.max(streak, 1), MOST_A_ROUND));
      const answers = await Promise.all(Array.from({ length: room }, () => this.#take(lane)));
      this.#source.connector.succeeded();
      const limitedMs = Math.max(...answers.map((answer) => answer.limitedMs));
      streak = answers.every((answer) => answer.taken) ? streak + room : 0;
      if (limitedMs > 0) await this.#stopper.wait(Math.min(limitedMs, STALL_CHECK_MS));
      else if (streak === 0 && !this.#stopper.stopped)
        await call(() => backend.waitForJob(STALL_CHECK_MS / 1000));
    }
  }

  /** Uses one slot, and releases it in the end. Resolves as soon as the queue has answered. */
  #take({ graph, link, worker }: Lane): Promise<{ taken: boolean; limitedMs: number }> {
    const token = randomUUID();
    const asking = this.#stopper.stopped
      ? Promise.resolve([])
      : link.call(() => worker.getBackend().moveToActive(token));
    let handling: Promise<void> | undefined;
    const taking = asking.then(async ([json, id]) => {
      if (!json) return;
      const job = Job.fromJSON<JobData, null>(worker, json, id);
      const threadId = decodeText(job.data.threadId);
      this.#source.recent.add(threadId);
      await link.call(() => finish(worker, job, token));
      if (!this.#stopper.stopped) handling = this.#consumer.handle(threadId);
      else await this.#source.putBack({ threadId, graph, priority: job.priority });
    });
    this.#taking.add(taking);
    // A failure has ended the link, and the lane hears of that.
    void taking
      .catch(link.end)
      .finally(() => this.#taking.delete(taking))
      .then(() => handling)
      .finally(() => this.#slots.release());
    return asking.then(([json, , limitedMs]) => ({ taken: Boolean(json), limitedMs: limitedMs || 0 }));
  }
}

async function finish(worker: GraphWorker, job: Job<JobData, null>, token: string): Promise<void> {
  try {
    await worker.getBackend().moveToCompleted(job, null, true, token, false);
  } catch (error) {
    // BullMQ's own refusals have negative codes: the queue was emptied, or the lock ran out. The hint holds anyway.
    if (!(Number((error as { code?: unknown }).code) < 0)) throw error;
  }
}
