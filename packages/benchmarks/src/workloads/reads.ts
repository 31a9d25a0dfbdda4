import assert from "node:assert/strict";
import { type Conversation, conversationGraph, type Graph } from "./graphs.ts";
import { messages } from "./messages.ts";
import { sampleMessages } from "./sample-data.ts";
import { onThread } from "./trials.ts";
import type { Bench, Check, GrowthWorkload, SpeedWorkload, Trial } from "./workload.ts";

/** Writes a conversation once. Each round reads it through a saver that is opened before the clock starts. */
async function readTrial(
  { library, store, size }: Bench,
  units: number,
  read: (graph: Graph<Conversation>) => Promise<Check>,
): Promise<Trial> {
  const open = async (): Promise<Graph<Conversation>> => conversationGraph(library, await store.open(), size);
  await (await open()).invoke({ messages: [] }, onThread());
  let graph = await open();
  return {
    units,
    run: () => read(graph),
    async reset() {
      graph = await open();
    },
  };
}

export const firstRead: SpeedWorkload = {
  name: "first-read",
  title: (size) => `First read of the ${size}-message thread`,
  unit: "read",
  size: messages.size,
  targets: { sqlite: 1, postgres: 2 },
  prepare: (bench) =>
    readTrial(bench, 1, async (graph) => {
      const { values } = await graph.getState(onThread());
      return () => assert.deepEqual(values, { messages: sampleMessages(bench.size) });
    }),
};

export const history: GrowthWorkload = {
  name: "history",
  title: (size) => `History of a ${size}-message thread`,
  unit: "checkpoint",
  size: 100,
  prepare(bench) {
    // Newest first: one for each step, then the state as given, then the checkpoint before the input.
    const expected = [...sampleMessages(bench.size).reverse(), undefined, undefined];
    return readTrial(bench, expected.length, async (graph) => {
      const latest: unknown[] = [];
      for await (const { values } of graph.getStateHistory(onThread())) latest.push(values.messages?.at(-1));
      return () => assert.deepEqual(latest, expected);
    });
  },
};
