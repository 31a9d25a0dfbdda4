import { InMemoryCache } from "@perdure/checkpoint-memory";
import { START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { collect, rejection, thrownBy } from "../support/async.ts";
import { chain, logs, State } from "../support/graphs.ts";
import { fastForward, never, useVirtualTime } from "./fixtures.ts";

useVirtualTime();

const failing = () => vi.fn(() => Promise.reject(new Error("Down.")));
const withDefaults = (defaults, node, own) =>
  new StateGraph(State)
    .addNode("node", node, own)
    .addEdge(START, "node")
    .setNodeDefaults(defaults)
    .compile({ cache: new InMemoryCache() });

test.for([
  [undefined, 4],
  [{ retryPolicy: { maxAttempts: 2 } }, 2],
])("a default retry policy, on a node with %j, makes %i attempts", async ([own, attempts]) => {
  const node = failing();
  await rejection(fastForward(withDefaults({ retryPolicy: { maxAttempts: 4 } }, node, own).invoke({})));
  expect(node).toHaveBeenCalledTimes(attempts);
});

test.for([
  [undefined, 100],
  [{ timeout: 300 }, 300],
])("a default timeout, on a node with %j, ends it after %i ms", async ([own, elapsed]) => {
  const error = await rejection(fastForward(withDefaults({ timeout: 100 }, never, own).invoke({})));
  expect(error).toMatchObject({ code: "NODE_TIMEOUT", elapsed });
});

test.for([
  [undefined, 1],
  [{ cachePolicy: false }, 2],
])("a default cache policy, on a node with %j, lets it run %i times", async ([own, runs]) => {
  const node = vi.fn();
  const graph = withDefaults({ cachePolicy: true }, node, own);
  await graph.invoke({});
  await graph.invoke({});
  expect(node).toHaveBeenCalledTimes(runs);
});

test.for([
  [undefined, { __default_error_handler__: { log: ["default"] } }],
  [{ errorHandler: logs("own") }, { __error_handler__node: { log: ["own"] } }],
])(
  "a default error handler yields to a node's own, and each streams under its name: %#",
  async ([own, chunk]) => {
    const graph = withDefaults({ errorHandler: logs("default") }, failing(), own);
    expect(await collect(graph.stream({}))).toEqual([chunk]);
  },
);

test("defaults add up, reach later nodes, and leave a compiled graph alone", async () => {
  const node = failing();
  const builder = new StateGraph(State)
    .setNodeDefaults({ retryPolicy: {} })
    .addNode({ node })
    .addEdge(START, "node");
  const earlier = builder.compile();
  const later = builder.setNodeDefaults({ errorHandler: logs("handled") }).compile();
  expect(await fastForward(later.invoke({}))).toEqual({ log: ["handled"] });
  expect(node).toHaveBeenCalledTimes(3);
  expect((await rejection(fastForward(earlier.invoke({})))).message).toBe("Down.");
});

test("defaults do not reach into a subgraph", async () => {
  const errorHandler = (_, { node }) => ({ log: [node] });
  expect(await withDefaults({ errorHandler }, chain({ inner: failing() })).invoke({})).toEqual({
    log: ["node"],
  });
});

test("a misspelt default is refused, naming the right one", () => {
  const error = thrownBy(() => withDefaults({ retry_policy: {} }, logs("a")));
  expect(error).toMatchObject({ code: "INVALID_OPTION", message: expect.stringContaining("retryPolicy") });
});
