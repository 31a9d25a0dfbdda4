import assert from "node:assert/strict";
import type { StreamMode } from "@perdure/core";
import { conversationGraph } from "./graphs.ts";
import { type ChatMessage, sampleMessages } from "./sample-data.ts";
import { onThread } from "./trials.ts";
import type { GrowthWorkload } from "./workload.ts";

/** Streams a conversation in one mode. `chunksOf` gives the chunks that the mode owes for its messages. */
function streaming(streamMode: StreamMode, chunksOf: (messages: ChatMessage[]) => unknown[]): GrowthWorkload {
  return {
    name: `stream-${streamMode}`,
    title: (size) => `${size} messages, streamed as ${streamMode}`,
    unit: "step",
    size: 100,
    async prepare({ library, store, size }) {
      const graph = conversationGraph(library, await store.open(), size);
      const expected = chunksOf(sampleMessages(size));
      return {
        units: size,
        async run() {
          // Like a real reader, this one lets go of each chunk.
          let count = 0;
          let last: unknown;
          for await (last of await graph.stream({ messages: [] }, { ...onThread(), streamMode })) count++;
          return () => assert.deepEqual({ count, last }, { count: expected.length, last: expected.at(-1) });
        },
      };
    },
  };
}

export const streamValues: GrowthWorkload = streaming("values", (messages) => [
  { messages: [] },
  ...messages.map((_, at) => ({ messages: messages.slice(0, at + 1) })),
]);

export const streamUpdates: GrowthWorkload = streaming("updates", (messages) =>
  messages.map((message) => ({ work: { messages: [message] } })),
);
