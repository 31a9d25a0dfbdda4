import { getEventListeners } from "node:events";
import { InMemoryCache, MemorySaver } from "@perdure/checkpoint-memory";
import { getConfig, interrupt, RunControl } from "@perdure/core";
import { task } from "@perdure/functional";
import { describe, expect, test, vi } from "vitest";
import { rejection } from "../support/async.ts";
import { chain, failsOnce, logs, thread } from "../support/graphs.ts";
import { fastForward, never, single, turns, useVirtualTime } from "./fixtures.ts";

const HOUR = 3_600_000;
const timeout = { runTimeout: HOUR, idleTimeout: HOUR / 2 };
const fail = () => Promise.reject(new Error("Down."));

describe("no listener or timer outlives a run with policies", () => {
  useVirtualTime();

  const inTask = (body, options) => () => task({ name: "task", timeout, ...options }, body)();
  const inSubgraph = (node, policies) => single(node, { timeout, ...policies });
  const soon = (action) => void turns(2).then(action);

  test.for(
    Object.entries({
      finishes: [() => inSubgraph(inTask(logs("a"))), undefined],
      "is retried": [() => failsOnce(new Error("Down."), logs("a")), undefined, { retryPolicy: {} }],
      "is handled": [() => inTask(fail), undefined, { errorHandler: logs("handled") }],
      pauses: [() => inSubgraph(inTask(() => interrupt("?"))), undefined],
      fails: [() => inSubgraph(inTask(fail)), "Error"],
      "times out around a task": [() => inSubgraph(inTask(never)), "NodeTimeoutError", { timeout: 10 }],
      "runs out of budget": [() => inTask(() => getConfig().charge({ calls: 2 })), "BudgetExceededError"],
      "is drained": [
        ({ control }) => chain({ a: () => control.requestDrain(), b: logs("b") }),
        "GraphDrained",
      ],
      "is aborted in a task": [({ abort }) => inSubgraph(inTask(() => soon(abort) ?? never())), "AbortError"],
      "is aborted between a task's attempts": [
        ({ abort }) => inTask(() => soon(abort) ?? fail(), { retry: { initialInterval: HOUR / 4 } }),
        "AbortError",
      ],
      "leaves a subgraph that has its signal": [
        ({ signal }) =>
          () =>
            void inSubgraph(logs("a")).invoke({}, { signal }),
        undefined,
      ],
    }),
  )("when it %s", async ([, [makeNode, errorName, policies]]) => {
    const [controller, control] = [new AbortController(), new RunControl()];
    const { signal } = controller;
    const node = makeNode({ control, signal, abort: () => controller.abort() });
    const graph = single(
      node,
      { timeout, ...policies },
      { checkpointer: new MemorySaver(), cache: new InMemoryCache() },
    );
    const config = { ...thread, signal, control, deadline: Date.now() + 2 * HOUR, budget: { calls: 1 } };
    const outcome = await fastForward(
      graph.invoke({}, config).then(
        () => undefined,
        ({ name }) => name,
      ),
    );
    expect(outcome).toBe(errorName);
    expect([getEventListeners(signal, "abort").length, vi.getTimerCount()]).toEqual([0, 0]);
  });

  test("when its reader leaves during the wait for a retry", async () => {
    const node = (_, { writer }) => writer("trying") ?? fail();
    const graph = single(node, { timeout, retryPolicy: {} }, { checkpointer: new MemorySaver() });
    for await (const _ of await graph.stream({}, { ...thread, streamMode: "custom" })) {
      await turns();
      break;
    }
    expect(vi.getTimerCount()).toBe(0);
  });

  test("when it is refused, with a deadline", async () => {
    const graph = chain({ a: logs("a") }, { checkpointer: new MemorySaver() });
    await rejection(graph.invoke({ value: () => {} }, { ...thread, deadline: Date.now() + HOUR }));
    expect(vi.getTimerCount()).toBe(0);
  });
});
