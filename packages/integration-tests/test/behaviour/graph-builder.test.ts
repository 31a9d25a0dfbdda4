import { Annotation, Command, END, START, StateGraph, StateSchema } from "@perdure/core";
import { expect, test } from "vitest";
import { thrownBy } from "../support/async.ts";
import { list, logs, State } from "../support/graphs.ts";

const started = () => new StateGraph(State).addNode("draft", logs("draft")).addEdge(START, "draft");

test("setEntryPoint, addSequence and setFinishPoint make a chain", async () => {
  const graph = new StateGraph(State)
    .addSequence([
      ["b", logs("b")],
      ["a", logs("a")],
    ])
    .setEntryPoint("b")
    .setFinishPoint("a")
    .compile();
  expect(await graph.invoke({})).toEqual({ log: ["b", "a"] });
});

test("a graph can be built in a loop, with edges before their nodes", async () => {
  const builder = new StateGraph(State);
  for (let at = 0; at < 3; at++) {
    builder.addEdge(at === 0 ? START : `n${at - 1}`, `n${at}`);
    builder.addNode(`n${at}`, logs(at));
  }
  expect(await builder.compile().invoke({})).toEqual({ log: [0, 1, 2] });
});

test("changes after compile() do not reach the compiled graph", async () => {
  const builder = started();
  const graph = builder.compile();
  builder.addNode("late", logs("late")).addEdge("draft", "late");
  expect(await graph.invoke({})).toEqual({ log: ["draft"] });
});

test.for([
  ["an edge's end", () => started().addEdge("draft", "drafts").compile()],
  ["an edge's start", () => started().addEdge("drafts", END).compile()],
  [
    "a router's source",
    () =>
      started()
        .addConditionalEdges("drafts", () => END)
        .compile(),
  ],
  [
    "a path map",
    () =>
      started()
        .addConditionalEdges("draft", () => "again", { again: "drafts" })
        .compile(),
  ],
  [
    "ends",
    () =>
      started()
        .addNode("b", logs("b"), { ends: ["drafts"] })
        .addEdge("draft", "b")
        .compile(),
  ],
  ["a breakpoint", () => started().compile({ interruptBefore: ["drafts"] })],
])("an unknown node in %s is reported with the nearest one", ([, build]) => {
  const error = thrownBy(build);
  expect(error).toMatchObject({ code: "UNKNOWN_NODE", node: "drafts" });
  expect(error.message).toContain('"draft"');
});

test("a node that nothing leads to is reported", () => {
  const error = thrownBy(() => started().addNode("orphan", logs("orphan")).compile());
  expect(error).toMatchObject({ name: "UnreachableNodeError", code: "UNREACHABLE_NODE", node: "orphan" });
});

test("ends, or a router with no path map, makes a node reachable", () => {
  const jump = () => new Command({ goto: "far" });
  const builder = () => started().addNode("far", logs("far"));
  expect(() =>
    builder()
      .addNode("jump", jump, { ends: ["far"] })
      .addEdge("draft", "jump")
      .compile(),
  ).not.toThrow();
  expect(() =>
    builder()
      .addConditionalEdges("draft", () => END)
      .compile(),
  ).not.toThrow();
});

test.for([
  ["a second node of one name", () => started().addNode("draft", logs("again"))],
  ["a node named START", () => started().addNode(START, logs("start"))],
  ["a node named END", () => started().addNode(END, logs("end"))],
  ["a node name with a colon", () => started().addNode("a:b", logs("a"))],
  ["a node that is no function", () => started().addNode("b", {})],
  ["an edge from END", () => started().addEdge(END, "draft")],
  ["an edge to START", () => started().addEdge("draft", START)],
  ["an empty sequence", () => started().addSequence([])],
  ["a graph with no entry", () => new StateGraph(State).compile()],
  ["a graph with no state", () => new StateGraph()],
  ["a key that is no annotation", () => Annotation.Root({ count: 0 })],
  ["a key that is no schema", () => new StateSchema({ count: 0 })],
  [
    "a key with two reducers",
    () => new StateGraph(State, { output: Annotation.Root({ log: list() }) }).addEdge(START, END).compile(),
  ],
])("%s is refused", ([, build]) => {
  expect(thrownBy(build).code).toBe("INVALID_GRAPH");
});

test.for([
  ["interruptBefore", () => started().compile({ interrupt_before: ["draft"] })],
  ["checkpointer", () => started().compile({ checkpoint: undefined })],
  ["reducer", () => Annotation({ reduce: (a) => a })],
  ["ends", () => started().addNode("b", logs("b"), { end: [] })],
  ["goto", () => new Command({ goTo: "draft" })],
  ["output", () => new StateGraph({ state: State, output_schema: State })],
])("a misspelling of the option %s names it", ([right, build]) => {
  const error = thrownBy(build);
  expect(error.code).toBe("INVALID_OPTION");
  expect(error.message).toContain(`"${right}"`);
});
