import { execute, type Program } from "../engine/execute.ts";
import { checkConfig, type RunConfig } from "../engine/run-config.ts";
import type { RunObserver } from "../engine/run-events.ts";
import { ChunkQueue } from "./chunk-queue.ts";
import { ChunkFormat } from "./chunks.ts";

/** A run's chunks. Read it with `for await`, or pipe it as any web stream. Leaving it stops the run. */
export type GraphStream<Chunk> = ReadableStream<Chunk> & AsyncIterableIterator<Chunk>;

export async function openStream(
  program: Program,
  input: unknown,
  config: RunConfig,
): Promise<GraphStream<unknown>> {
  checkConfig(config);
  const queue = new ChunkQueue(new ChunkFormat(config.streamMode ?? "updates"), config.streamIdleTimeout);
  await queue.open(() => execute(program, input, config, queue, queue.stopper));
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
export async function collectChunks(program: Program, input: unknown, config: RunConfig): Promise<unknown[]> {
  const format = new ChunkFormat(config.streamMode ?? "updates");
  const chunks: unknown[] = [];
  const observer: RunObserver = {
    wantsValues: format.wantsValues,
    wantsUpdates: format.wantsUpdates,
    notify: (event) => format.write(event, chunks),
    whenReady: () => undefined,
  };
  await execute(program, input, config, observer);
  return chunks;
}
