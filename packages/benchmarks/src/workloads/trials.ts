import assert from "node:assert/strict";
import type { RunConfig, Saver } from "@perdure/core";
import type { Trial } from "./workload.ts";

/** The part of a compiled graph that runs a thread and reads it back. */
interface Graph<Input, State> {
  readonly checkpointer: Saver | boolean | undefined;
  invoke(input: Input, config: CallConfig): Promise<unknown>;
  getState(config: CallConfig): Promise<{ readonly values: State }>;
}

type CallConfig = Pick<RunConfig, "configurable" | "durability" | "recursionLimit">;

/** The config of every call, on both sides. */
export function onThread(id = 0): CallConfig {
  return { configurable: { thread_id: `thread-${id}` }, durability: "sync", recursionLimit: 1_000_000 };
}

/** Checks that the saver, if there is one, holds the state that is expected. */
export async function assertStored<Input, State>(
  graph: Graph<Input, State>,
  expected: State,
  thread = 0,
): Promise<void> {
  if (graph.checkpointer) assert.deepEqual((await graph.getState(onThread(thread))).values, expected);
}

/** Times one `invoke`, then checks its output and the stored state. */
export function invokeTrial<Input, State>(
  graph: Graph<Input, State>,
  { units, input, expected }: { units: number; input: NoInfer<Input>; expected: NoInfer<State> },
): Trial {
  return {
    units,
    async run() {
      const output = await graph.invoke(input, onThread());
      return () => {
        assert.deepEqual(output, expected);
        return assertStored(graph, expected);
      };
    },
  };
}
