import type { IQueueBackend, QueueBaseOptions } from "bullmq";

/** Connections to one server, which the queues of all graphs share. They are not used again after a failure. */
export interface Backend {
  /** Fewer jobs than this are cheaper to add one by one. */
  readonly smallestBulk: number;
  ready(): Promise<unknown>;
  /** BullMQ's access to one queue. `waits` tells that it will wait for jobs. */
  queue(name: string, options: QueueBaseOptions<object>, waits: boolean): IQueueBackend;
  /** Resolves when such a queue can wait for jobs. */
  listen(queue: IQueueBackend): Promise<unknown>;
  /** Cuts the shared connections, without waiting for the server. */
  close(): void;
}
