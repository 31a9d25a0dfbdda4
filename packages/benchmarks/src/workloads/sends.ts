import { concatenated } from "./graphs.ts";
import { range, sampleText } from "./sample-data.ts";
import { invokeTrial } from "./trials.ts";
import type { GrowthWorkload, SpeedWorkload } from "./workload.ts";

const ITEM_BYTES = 100;

export const sends: SpeedWorkload = {
  name: "sends",
  title: (size) => `${size} Sends into a list`,
  unit: "task",
  size: 1000,
  targets: { none: 25, memory: 15, sqlite: 12, postgres: 10 },
  async prepare({ library, store, size }) {
    const { Annotation, Send, START, StateGraph } = library;
    const State = Annotation.Root({ count: Annotation<number>, results: concatenated<number>(library) });
    const graph = new StateGraph(State)
      .addNode("double", async ({ item }: { item: number }) => ({ results: [item * 2] }))
      .addConditionalEdges(START, ({ count }) => range(count).map((item) => new Send("double", { item })))
      .compile({ checkpointer: await store.open() });
    return invokeTrial(graph, {
      units: size,
      input: { count: size },
      expected: { count: size, results: range(size).map((item) => item * 2) },
    });
  },
};

export const sendsWithState: GrowthWorkload = {
  name: "sends-with-state",
  title: (size) => `${size} Sends, each with a state of as many items`,
  unit: "task",
  size: 100,
  async prepare({ library, store, size }) {
    const { Annotation, Send, START, StateGraph } = library;
    const State = Annotation.Root({ items: Annotation<string[]>, results: concatenated<string>(library) });
    const graph = new StateGraph(State)
      .addNode("abridge", async ({ items, at }: typeof State.State & { at: number }) => ({
        results: [items[at]?.slice(0, 8) ?? ""],
      }))
      .addConditionalEdges(START, (state) =>
        state.items.map((_, at) => new Send("abridge", { ...state, at })),
      )
      .compile({ checkpointer: await store.open() });
    const items = range(size).map((at) => sampleText(at, ITEM_BYTES));
    return invokeTrial(graph, {
      units: size,
      input: { items },
      expected: { items: [...items], results: items.map((item) => item.slice(0, 8)) },
    });
  },
};
