import assert from "node:assert/strict";
import { chainGraph } from "./graphs.ts";
import { sampleMessage } from "./sample-data.ts";
import { invokeTrial, onThread } from "./trials.ts";
import type { GrowthWorkload } from "./workload.ts";

export const nestedSubgraphs: GrowthWorkload = {
  name: "nested-subgraphs",
  title: (size) => `Subgraphs nested ${size} deep`,
  unit: "level",
  size: 10,
  async prepare({ library, store, size }) {
    const { Annotation, START, StateGraph } = library;
    const checkpointer = await store.open();
    let graph = chainGraph(library, undefined, 1);
    for (let level = 1; level <= size; level++) {
      graph = new StateGraph(Annotation.Root({ count: Annotation<number> }))
        .addNode("inner", graph)
        .addEdge(START, "inner")
        .compile({ checkpointer: level === size ? checkpointer : undefined });
    }
    return invokeTrial(graph, { units: size, input: { count: 0 }, expected: { count: 1 } });
  },
};

export const subgraphTurns: GrowthWorkload = {
  name: "subgraph-turns",
  title: (size) => `${size} messages, each from a subgraph`,
  unit: "message",
  size: 100,
  async prepare({ library: { END, MessagesAnnotation, START, StateGraph }, store, size }) {
    const child = new StateGraph(MessagesAnnotation)
      .addNode("reply", async ({ messages }) => ({
        messages: [{ ...sampleMessage(messages.length), id: String(messages.length) }],
      }))
      .addEdge(START, "reply")
      .compile();
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("child", child)
      .addEdge(START, "child")
      .addConditionalEdges("child", ({ messages }) => (messages.length < size ? "child" : END), [
        "child",
        END,
      ])
      .compile({ checkpointer: await store.open() });
    return {
      units: size,
      async run() {
        const { messages } = await graph.invoke({ messages: [] }, onThread());
        return () =>
          assert.deepEqual(
            [messages.length, messages.at(-1)?.content],
            [size, sampleMessage(size - 1).content],
          );
      },
    };
  },
};
