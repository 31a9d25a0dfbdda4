import { expect, test } from "vitest";
import { chain, logs, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { asks } from "./nesting.ts";

const textOf = async (graph, options) =>
  new Response(await graph.stream({}, { ...thread, ...options, encoding: "text/event-stream" })).text();

/** The stream as `[name, data]` pairs, having checked that each event is just those two lines. */
async function eventsOf(graph, options) {
  return (await textOf(graph, options))
    .split("\n\n")
    .slice(0, -1)
    .map((event) => {
      const [, name, data] = /^event: ([^\r\n]*)\ndata: ([^\r\n]*)$/.exec(event);
      return [name, JSON.parse(data)];
    });
}

const writing = (...chunks) => chain({ a: (_, { writer }) => void chunks.map((chunk) => writer(chunk)) });

test("each chunk is an event that is named after its mode", async () => {
  expect(await textOf(chain({ a: logs("é") }))).toBe('event: updates\ndata: {"a":{"log":["é"]}}\n\n');
  expect(await eventsOf(chain({ a: logs("a") }), { streamMode: ["values", "updates"] })).toEqual([
    ["updates", { a: { log: ["a"] } }],
    ["values", { log: ["a"] }],
  ]);
});

test("a subgraph's events have its namespace in their names", async () => {
  const events = await eventsOf(chain({ x: chain({ y: chain({ a: logs("a") }) }) }), { subgraphs: true });
  expect(events.map(([name]) => name.replace(/:[\w-]+/g, ":ID"))).toEqual([
    "updates|x:ID|y:ID",
    "updates|x:ID",
    "updates",
  ]);
});

test("line breaks in data and in node names stay inside their event", async () => {
  const graph = chain({ "two\r\nlines": writing("one\n\ntwo") });
  expect(await eventsOf(graph, { streamMode: "custom", subgraphs: true })).toEqual([
    [expect.stringMatching(/^custom\|two%0D%0Alines:/), "one\n\ntwo"],
  ]);
});

test("values that JSON lacks are sent in a plain form", async () => {
  const graph = writing(
    undefined,
    1n,
    new Set([1]),
    new Map([["k", 2n]]),
    new Date(0),
    new RangeError("Far."),
  );
  expect((await eventsOf(graph, { streamMode: "custom" })).map(([, data]) => data)).toEqual([
    null,
    "1",
    [1],
    [["k", "2"]],
    "1970-01-01T00:00:00.000Z",
    { name: "RangeError", message: "Far." },
  ]);
});

test("a failure is the last event", async () => {
  const graph = chain({ a: logs("a"), b: () => ({ lgo: [] }) });
  expect(await eventsOf(graph)).toEqual([
    ["updates", { a: { log: ["a"] } }],
    [
      "error",
      { error: "InvalidUpdateError", code: "UNKNOWN_STATE_KEY", message: expect.stringContaining("lgo") },
    ],
  ]);
});

test("a chunk that has no JSON form ends the stream with an error event", async () => {
  const cycle = {};
  cycle.self = cycle;
  expect((await eventsOf(writing(cycle), { streamMode: "custom" })).map(([name]) => name)).toEqual(["error"]);
});

onEachSaver("server-sent events on a thread", (open) => {
  test("every mode has them, and a pause ends the stream", async () => {
    const a = (_, { writer, streamMessage, streamTool }) => {
      writer(1);
      streamMessage("token");
      streamTool({ event: "on_tool_start", name: "search", input: 1 });
    };
    const graph = chain({ a, ask: asks("ok") }, { checkpointer: await open() });
    const streamMode = ["checkpoints", "custom", "debug", "messages", "tasks", "tools", "updates", "values"];
    const events = await eventsOf(graph, { streamMode });
    expect([...new Set(events.map(([name]) => name))].sort()).toEqual(streamMode);
    expect(events.at(-1)).toEqual(["values", { __interrupt__: (await graph.getState(thread)).interrupts }]);
  });
});
