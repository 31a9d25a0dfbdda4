import { END, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { thrownBy } from "../support/async.ts";
import { chain, State } from "../support/graphs.ts";

const idle = () => {};
const idsOf = (drawing) => drawing.toJSON().nodes.map(({ id }) => id);
const edgesOf = ({ edges }) =>
  edges.map(
    ({ source, target, conditional, data }) => `${source} ${conditional ? "?" : "-"}${data ?? ""}> ${target}`,
  );
const nested = chain({ outer: chain({ inner: chain({ a: idle }), b: idle }) });

test("the JSON has every node and edge", async () => {
  const graph = new StateGraph(State)
    .addNode("a", idle, { metadata: { team: "x" }, defer: true })
    .addEdge(START, "a")
    .addEdge("a", END)
    .compile();
  expect(JSON.parse(JSON.stringify(graph.getGraph()))).toEqual({
    nodes: [
      { id: START, name: START, metadata: {} },
      { id: "a", name: "a", metadata: { team: "x", defer: true } },
      { id: END, name: END, metadata: {} },
    ],
    edges: [
      { source: START, target: "a", conditional: false },
      { source: "a", target: END, conditional: false },
    ],
  });
  expect(await graph.getGraphAsync()).toEqual(graph.getGraph());
});

test("routers, Commands and joins are drawn, each edge once", () => {
  const graph = new StateGraph(State)
    .addNode({ a: idle, b: idle, c: idle })
    .addNode("d", idle, { ends: ["a", END] })
    .addConditionalEdges(START, idle, { left: "a", b: "b" })
    .addEdge(["a", "b"], "c")
    .addEdge("a", "c")
    .addConditionalEdges("c", idle)
    .compile();
  expect(edgesOf(graph.getGraph())).toEqual([
    "__start__ ?left> a",
    "__start__ ?> b",
    "a -> c",
    "b -> c",
    "c ?> a",
    "c ?> b",
    "c ?> d",
    "c ?> __end__",
    "d ?> a",
    "d ?> __end__",
  ]);
});

test.for([
  [undefined, ["outer"]],
  [0, ["outer"]],
  [1, ["outer:inner", "outer:b"]],
  [true, ["outer:inner:a", "outer:b"]],
])("xray: %s expands subgraphs that far, and leaves no edge loose", ([xray, expected]) => {
  const drawing = nested.getGraph({ xray });
  const ids = idsOf(drawing);
  expect(ids.filter((id) => !id.endsWith("__"))).toEqual(expected);
  expect(new Set(drawing.edges.flatMap(({ source, target }) => [source, target]))).toEqual(new Set(ids));
  expect(drawing.edges).toHaveLength(ids.length - 1);
});

test("xray shows a graph that is used twice, has defaults, or is listed in subgraphs", () => {
  const child = chain({ a: idle });
  const graph = new StateGraph(State)
    .addSequence([
      ["x", child],
      ["y", child.withConfig({ tags: ["y"] })],
      ["z", idle, { subgraphs: [child] }],
    ])
    .addEdge(START, "x")
    .compile();
  expect(idsOf(graph.getGraph({ xray: true })).filter((id) => id.endsWith("a"))).toEqual([
    "x:a",
    "y:a",
    "z:a",
  ]);
});

test("xray shows every graph that a node lists", () => {
  const graph = new StateGraph(State)
    .addNode("call", idle, { subgraphs: [chain({ first: idle }), chain({ second: idle })] })
    .addEdge(START, "call")
    .compile();
  expect(
    graph
      .getGraph({ xray: true })
      .toJSON()
      .nodes.map(({ name }) => name),
  ).toEqual(expect.arrayContaining(["first", "second"]));
});

test.for([[{ xray: -1 }], [{ xray: "all" }], [{ xRay: true }]])("%j is refused", ([options]) => {
  expect(thrownBy(() => nested.getGraph(options)).code).toBe("INVALID_OPTION");
});

test("Mermaid shows subgraphs as groups, and conditional edges dotted, with their labels", () => {
  const graph = new StateGraph(State)
    .addNode("sub", chain({ a: idle }))
    .addConditionalEdges(START, idle, { go: "sub" })
    .compile();
  expect(graph.getGraph({ xray: true }).drawMermaid().split("\n")).toEqual([
    "flowchart TD",
    '  n0(["start"])',
    '  subgraph g2["sub"]',
    '    n1(["start"])',
    '    n2("a")',
    '    n3(["end"])',
    "  end",
    '  n4(["end"])',
    '  n0 -.->|"go"| n1',
    "  n1 --> n2",
    "  n2 --> n3",
    "  n3 --> n4",
    "",
  ]);
});

test.for([
  "end",
  'say "hi"',
  "a --> b",
  "<b>x</b>",
  "`code`",
  "two\nlines",
  "%% note",
  "#35;",
  "direction LR",
  "日本語 🎉",
  "__proto__",
  "constructor",
  "7",
])("the name %j stays text, for a node, a group and an edge", (name) => {
  const named = (action) =>
    new StateGraph(State)
      .addNode(name, action)
      .addNode("other", idle)
      .addEdge(START, name)
      .addConditionalEdges(name, idle, { [name]: "other" })
      .compile();
  expect(idsOf(named(idle).getGraph()).sort()).toEqual([START, name, "other", END].sort());
  const mermaid = named(named(idle)).getGraph({ xray: true }).drawMermaid();
  const labels = [...mermaid.matchAll(/(?:\(|\d\[|\|)"([^"]*)"/g)].map(([, label]) => label);
  for (const label of labels) expect(label).toMatch(/^([\p{L}\p{N} ]|#\d+;)+$/u);
  const shown = labels.map((label) => label.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code)));
  expect(shown.filter((text) => text === name)).toHaveLength(4);
});
