import assert from "node:assert/strict";
import { setImmediate as nextTurn } from "node:timers/promises";
import { loadLibrary } from "../libraries/library.ts";
import { sqlite } from "../storage/sqlite.ts";
import { chainGraph } from "../workloads/graphs.ts";
import { range } from "../workloads/sample-data.ts";
import { onThread } from "../workloads/trials.ts";

const AT_ONCE = 500;

export interface HeapRequest {
  /** The counts of finished runs at which to look, in rising order. */
  readonly marks: readonly number[];
  readonly directory: string;
}

/** Runs Perdure's three-node chain on ever new threads of one SQLite saver, and gives the live heap at each mark. */
export async function measureHeap({ marks, directory }: HeapRequest): Promise<number[]> {
  const store = await sqlite.create("perdure", directory);
  const graph = chainGraph(await loadLibrary("perdure"), await store.open(), 3);
  const heaps: number[] = [];
  let started = 0;
  for (const mark of marks) {
    const keepRunning = async (): Promise<void> => {
      while (started < mark) assert.equal((await graph.invoke({ count: 0 }, onThread(started++))).count, 3);
    };
    await Promise.all(range(AT_ONCE).map(keepRunning));
    heaps.push(await liveHeap());
  }
  await store.destroy();
  return heaps;
}

export async function liveHeap(): Promise<number> {
  assert(globalThis.gc, "Measuring the heap needs --expose-gc");
  // The second pass collects what the finalizers of the first let go.
  for (let pass = 0; pass < 2; pass++) {
    await nextTurn();
    globalThis.gc();
  }
  return process.memoryUsage().heapUsed;
}
