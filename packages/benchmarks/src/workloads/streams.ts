import assert from "node:assert/strict";
import type { Runtime, StreamMode } from "@perdure/core";
import { concatenated, loopGraph } from "./graphs.ts";
import { type ChatMessage, sampleMessage } from "./sample-data.ts";
import { onThread } from "./trials.ts";
import type { GrowthWorkload } from "./workload.ts";

interface Streaming {
  /** How many chunks the mode owes for so many steps. */
  readonly chunks: (steps: number) => number;
  /** What the node does to feed the mode. */
  readonly emit?: (runtime: Runtime, message: ChatMessage) => void;
  /** LangGraph.js feeds the mode only from LangChain's models and tools. */
  readonly perdureOnly?: true;
}

/** Streams a conversation in one mode. The last chunk must hold the last message. */
function streaming(streamMode: StreamMode, { chunks, emit, perdureOnly }: Streaming): GrowthWorkload {
  return {
    name: `stream-${streamMode}`,
    title: (size) => `${size} messages, streamed as ${streamMode}`,
    unit: "step",
    size: 100,
    perdureOnly,
    async prepare({ library, store, size }) {
      const graph = loopGraph(library, await store.open(), {
        state: library.Annotation.Root({ messages: concatenated<ChatMessage>(library) }),
        async node({ messages }, runtime) {
          const message = sampleMessage(messages.length);
          emit?.(runtime, message);
          return { messages: [message] };
        },
        until: ({ messages }) => messages.length >= size,
      });
      return {
        units: size,
        async run() {
          // Like a real reader, this one lets go of each chunk.
          let count = 0;
          let last: unknown;
          for await (last of await graph.stream({ messages: [] }, { ...onThread(), streamMode })) count++;
          return () => {
            assert.equal(count, chunks(size));
            assert(JSON.stringify(last).includes(sampleMessage(size - 1).content));
          };
        },
      };
    },
  };
}

const oneEach = (steps: number): number => steps;

export const STREAM_WORKLOADS: readonly GrowthWorkload[] = [
  streaming("values", { chunks: (steps) => steps + 1 }),
  streaming("updates", { chunks: oneEach }),
  streaming("messages", {
    chunks: oneEach,
    emit: (runtime, { content }) => runtime.streamMessage(content),
    perdureOnly: true,
  }),
  streaming("custom", { chunks: oneEach, emit: (runtime, message) => runtime.writer(message) }),
  streaming("tools", {
    chunks: oneEach,
    emit: (runtime, output) => runtime.streamTool({ event: "on_tool_end", name: "write", output }),
    perdureOnly: true,
  }),
  streaming("tasks", { chunks: (steps) => steps * 2 }),
  streaming("checkpoints", { chunks: (steps) => steps + 2 }),
  streaming("debug", { chunks: (steps) => steps * 3 + 2 }),
];
