import assert from "node:assert/strict";
import { type Counter, chainGraph, counterGraph, type Graph } from "./graphs.ts";
import { range } from "./sample-data.ts";
import { assertStored, invokeTrial, onThread } from "./trials.ts";
import type { Check, GrowthWorkload, SpeedWorkload } from "./workload.ts";

const STEPS_PER_THREAD = 10;

/** Checks that every thread gave `count`, and that the last one stored it. */
function allCountedTo(count: number, graph: Graph<Counter>, outputs: readonly Counter[]): Check {
  return () => {
    for (const output of outputs) assert.deepEqual(output, { count });
    return assertStored(graph, { count }, outputs.length - 1);
  };
}

export const loop: SpeedWorkload = {
  name: "loop",
  title: (size) => `One node looping ${size} times`,
  unit: "step",
  size: 1000,
  targets: { none: 25, memory: 25, sqlite: 4, postgres: 2, redis: 5, "synced-redis": 5 },
  async prepare({ library, store, size }) {
    const graph = counterGraph(library, await store.open(), size);
    return invokeTrial(graph, { units: size, input: { count: 0 }, expected: { count: size } });
  },
};

export const chain: SpeedWorkload = {
  name: "chain",
  title: () => "Three-node chain, a new thread each time",
  unit: "run",
  size: 200,
  targets: { none: 25, memory: 20, sqlite: 3, postgres: 2 },
  async prepare({ library, store, size }) {
    const graph = chainGraph(library, await store.open(), 3);
    return {
      units: size,
      async run() {
        const outputs: Counter[] = [];
        for (let id = 0; id < size; id++) outputs.push(await graph.invoke({ count: 0 }, onThread(id)));
        return allCountedTo(3, graph, outputs);
      },
    };
  },
};

export const threads: SpeedWorkload = {
  name: "threads",
  title: (size) => `${size} threads at once, ${STEPS_PER_THREAD} steps each`,
  unit: "step",
  size: 200,
  targets: { none: 25, memory: 20, sqlite: 20, postgres: 20, redis: 20, "synced-redis": 20 },
  async prepare({ library, store, size }) {
    const graph = counterGraph(library, await store.open(), STEPS_PER_THREAD);
    return {
      units: size * STEPS_PER_THREAD,
      async run() {
        const outputs = await Promise.all(range(size).map((id) => graph.invoke({ count: 0 }, onThread(id))));
        return allCountedTo(STEPS_PER_THREAD, graph, outputs);
      },
    };
  },
};

export const longGraph: GrowthWorkload = {
  name: "long-graph",
  title: (size) => `Build, compile and run ${size} nodes`,
  unit: "node",
  size: 1000,
  slowOnLangGraph: true,
  async prepare({ library, store, size }) {
    const saver = await store.open();
    return {
      units: size,
      async run() {
        const graph = chainGraph(library, saver, size);
        return allCountedTo(size, graph, [await graph.invoke({ count: 0 }, onThread())]);
      },
    };
  },
};
