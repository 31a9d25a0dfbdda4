import assert from "node:assert/strict";
import { z } from "zod";
import { type Conversation, conversationGraph } from "./graphs.ts";
import { type ChatMessage, sampleMessage, sampleMessages } from "./sample-data.ts";
import { assertStored, invokeTrial, onThread } from "./trials.ts";
import type { Bench, GrowthWorkload, SpeedWorkload, Trial } from "./workload.ts";

async function appendTrial({ library, store, size }: Bench, state?: { State: Conversation }): Promise<Trial> {
  return invokeTrial(conversationGraph(library, await store.open(), size, state), {
    units: size,
    input: { messages: [] },
    expected: { messages: sampleMessages(size) },
  });
}

export const messages: SpeedWorkload = {
  name: "messages",
  title: (size) => `${size} steps, each appending a 1 KB message`,
  unit: "step",
  size: 500,
  targets: { none: 15, memory: 25, sqlite: 10, postgres: 7 },
  prepare: appendTrial,
};

export const deltaMessages: SpeedWorkload = {
  name: "delta-messages",
  title: (size) => `${size} messages, against DeltaValue`,
  unit: "step",
  size: messages.size,
  targets: { sqlite: 3, postgres: 3 },
  prepare(bench) {
    const { DeltaValue, ReducedValue, StateSchema } = bench.library;
    // DeltaValue needs a schema, so both sides check each write against this one.
    const schema = z.array(z.object({ role: z.string(), content: z.string() })).default(() => []);
    const list = DeltaValue
      ? new DeltaValue<ChatMessage[]>(schema, { reducer: (all, writes) => all.concat(...writes) })
      : new ReducedValue<ChatMessage[]>(schema, { reducer: (all, more) => all.concat(more) });
    return appendTrial(bench, new StateSchema({ messages: list }));
  },
};

export const addMessages: GrowthWorkload = {
  name: "add-messages",
  title: (size) => `${size} messages through addMessages`,
  unit: "step",
  size: 100,
  async prepare({ library, store, size }) {
    const state = library.MessagesAnnotation as { State: unknown } as { State: Conversation };
    const graph = conversationGraph(library, await store.open(), size, state);
    // Both sides add ids, and LangGraph.js makes instances of its own classes, so only the text can be compared.
    const textOf = (list: ChatMessage[]): string[] => list.map(({ content }) => content);
    const expected = textOf(sampleMessages(size));
    return {
      units: size,
      async run() {
        const output = await graph.invoke({ messages: [] }, onThread());
        return async () => {
          assert.deepEqual(textOf(output.messages), expected);
          assert.deepEqual(textOf((await graph.getState(onThread())).values.messages), expected);
        };
      },
    };
  },
};

export const turns: GrowthWorkload = {
  name: "turns",
  title: (size) => `${size} turns on one thread`,
  unit: "turn",
  size: 50,
  async prepare({ library, store, size }) {
    const graph = conversationGraph(library, await store.open(), 1);
    const expected = { messages: sampleMessages(size * 2) };
    return {
      units: size,
      async run() {
        let output: Conversation | undefined;
        for (let turn = 0; turn < size; turn++) {
          output = await graph.invoke({ messages: [sampleMessage(turn * 2)] }, onThread());
        }
        return () => {
          assert.deepEqual(output, expected);
          return assertStored(graph, expected);
        };
      },
    };
  },
};
