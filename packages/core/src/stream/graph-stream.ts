import { execute, type Order } from "../engine/execute.ts";

import type { RunObserver } from "../engine/run-events.ts";
import { ChunkQueue } from "./chunk-queue.ts";
import { ChunkFormat } from "./chunks.ts";

/** A run's chunks. Read it with `for await`, or pipe it as any web stream. Leaving it stops the run. */
export type GraphStream<Chunk> = ReadableStream<Chunk> & AsyncIterableIterator<Chunk>;

export async function openStream(order: Order, input: unknown): Promise<GraphStream<unknown>> {
  const queue = new ChunkQueue(new ChunkFormat(order.config), order.config.streamIdleTimeout);
  await queue.open(() => execute(order, input, { observer: queue, stopper: queue.stopper }));
  const stream = new ReadableStream<unknown>(
    {
      async pull(controller) {
        const { done, value } = await queue.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: async () => void (await queue.leave()),
    },
    { highWaterMark: 0 },
  );
  // Iteration reads the queue directly: a web stream's own machinery costs more per chunk than a step does.
  const iterator: AsyncIterableIterator<unknown> = {
    next: () => queue.next(),
    return: () => queue.leave(),
    [Symbol.asyncIterator]: () => iterator,
  };
  return Object.assign(stream, iterator) as GraphStream<unknown>;
}

/** Runs to the end, and gives the chunks that a stream would have. */
export async function collectChunks(order: Order, input: unknown): Promise<unknown[]> {
  const format = new ChunkFormat(order.config);
  const chunks: unknown[] = [];
  const observer: RunObserver = {
    wants: format.wants,
    subgraphs: format.subgraphs,
    notify: (event, namespace) => format.write(event, namespace, chunks),
    whenReady: () => undefined,
  };
  await execute(order, input, { observer });
  return chunks;
}
