import type { Consumer, Dispatcher, DispatchJob } from "@perdure/durable";
import { addJobs } from "./add-jobs.ts";
import { Connector } from "./connector.ts";
import { Intake, type Source } from "./intake.ts";
import {
  type BullMQDispatcherOptions,
  checkDispatcherOptions,
  type QueueServer,
  readServer,
} from "./options.ts";
import { Outbox } from "./outbox.ts";
import type { QueueError } from "./queue-error.ts";
import { RecentThreads } from "./recent-threads.ts";

/**
 * Spreads background runs over many machines with BullMQ, on Redis or Postgres. It connects at its first use.
 *
 * @example
 * createRuntime({ graphs, checkpointer, dispatcher: new BullMQDispatcher("redis://localhost:6379") });
 */
export class BullMQDispatcher implements Dispatcher {
  readonly #source: Source;
  readonly #outboxes = new Map<string | null, Outbox>();
  readonly #intakes = new Set<Intake>();
  /** The error of an outage, until one call of `dispatch` has rejected with it. */
  #untold: QueueError | undefined;

  constructor(server: QueueServer, options: BullMQDispatcherOptions = {}) {
    checkDispatcherOptions(options);
    this.#source = {
      connector: new Connector(readServer(server), options.prefix ?? "perdure-queue"),
      recent: new RecentThreads(),
      rateLimit: options.rateLimit,
      putBack: (job) => this.#outbox(job.graph).add(job),
    };
  }

  /** While the queue is down, jobs are dropped, and at most one call rejects. */
  async dispatch(job: DispatchJob): Promise<void> {
    if (job.swept && (job.abandoned || job.graph === null) && this.#intakes.size > 0) {
      // A takeover must not wait behind a backlog. And if the sweeping worker does not know the thread's graph, the queue
      // that all share would take this job to one that does, ahead of that graph's priorities and rate limit.
      for (const intake of this.#intakes) void intake.look(job.threadId);
      return;
    }
    await this.#outbox(job.graph).add(job);
    const error = this.#untold;
    this.#untold = undefined;
    if (error) throw error;
  }

  /** Also resolves if the queue is down. The consumer hears of that, and gets jobs once it is back. */
  async consume(consumer: Consumer): Promise<() => Promise<void>> {
    const intake = new Intake(this.#source, consumer);
    this.#intakes.add(intake);
    await intake.started;
    return () => {
      this.#intakes.delete(intake);
      return intake.stop();
    };
  }

  /** Drops the jobs that it has not sent, and waits for no server. */
  async close(): Promise<void> {
    for (const outbox of this.#outboxes.values()) outbox.clear();
    this.#source.connector.close();
  }

  #outbox(graph: string | null): Outbox {
    const outbox = this.#outboxes.get(graph) ?? new Outbox((jobs) => this.#send(graph, jobs));
    this.#outboxes.set(graph, outbox);
    return outbox;
  }

  async #send(graph: string | null, jobs: readonly DispatchJob[]): Promise<void> {
    const { connector, recent } = this.#source;
    try {
      const link = await connector.link();
      await link.call(() => addJobs(link, graph, jobs, recent));
      connector.succeeded();
    } catch (reason) {
      this.#untold ??= connector.failed(reason);
    }
  }
}
