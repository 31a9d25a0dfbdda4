import { Annotation, type ConditionalEdgeRouter, END, Send, START, StateGraph } from "@perdure/core";

const State = Annotation.Root({ count: Annotation<number> });
const step = (state: typeof State.State) => ({ count: state.count + 1 });
const chained = new StateGraph(State).addNode("draft", step).addNode("review", step);

chained
  .addEdge(START, "draft")
  .addEdge("review", END)
  .setEntryPoint("draft")
  .addConditionalEdges("draft", (state) => (state.count > 1 ? END : "review"))
  .addConditionalEdges("draft", async (state) => (state.count > 1 ? ["draft", "review"] : END))
  .addConditionalEdges(START, (state) => [1, 2].map((n) => new Send("review", { count: state.count + n })))
  .addConditionalEdges("draft", () => "review", ["review", END])
  .addConditionalEdges("draft", () => [new Send("review", {})], ["review"])
  .addConditionalEdges("draft", (state) => (state.count ? "again" : "stop"), { again: "draft", stop: END })
  .addConditionalEdges("draft", (state) => state.count > 1, { true: "draft", false: END })
  .compile({ interruptBefore: ["review"], interruptAfter: "*" });

// @ts-expect-error a misspelt target
chained.addEdge("draft", "reveiw");
// @ts-expect-error a misspelt source
chained.addEdge("darft", "review");
// @ts-expect-error END as a source
chained.addEdge(END, "review");
// @ts-expect-error a misspelt entry
chained.setEntryPoint("darft");
// @ts-expect-error a misspelt router source
chained.addConditionalEdges("darft", () => END);
// @ts-expect-error a misspelt route
chained.addConditionalEdges("draft", () => "reveiw");
// @ts-expect-error a misspelt route in one branch
chained.addConditionalEdges("draft", async (state) => (state.count ? END : "reveiw"));
// @ts-expect-error a misspelt route in a list
chained.addConditionalEdges("draft", () => ["draft", "reveiw"]);
// @ts-expect-error a misspelt Send
chained.addConditionalEdges("draft", () => [new Send("reveiw", {})]);
// @ts-expect-error a misspelt destination
chained.addConditionalEdges("draft", () => "draft", ["draft", "reveiw"]);
// @ts-expect-error a route that is not among the destinations
chained.addConditionalEdges("draft", () => "review", ["draft"]);
// @ts-expect-error a misspelt label
chained.addConditionalEdges("draft", () => "agian", { again: "draft" });
// @ts-expect-error a label that leads to a misspelt node
chained.addConditionalEdges("draft", () => "again", { again: "darft" });
// @ts-expect-error a misspelt breakpoint
chained.compile({ interruptBefore: ["reveiw"] });
// @ts-expect-error the same for one call
await chained.compile().invoke({}, { interruptAfter: ["reveiw"] });

const apart: ConditionalEdgeRouter<typeof State, unknown, "review"> = () => "review";
const loose = (): string => "review";
chained.addConditionalEdges("draft", apart).addConditionalEdges("draft", loose);

const several = new StateGraph(State)
  .addNode({ a: step, b: (state) => ({ count: state.count }) })
  .addNode([["c", step]])
  .addSequence({ d: step, e: step })
  .addSequence([
    ["f", (state) => ({ count: state.count })],
    ["g", step],
  ])
  .addEdge("a", "c")
  .addEdge("e", "g");
// @ts-expect-error not one of them
several.addEdge("a", "h");

// Statement by statement.
const statements = new StateGraph(State);
statements.addNode("a", step);
statements.addNode("b", step);
statements.addEdge(START, "a");
statements.addConditionalEdges("a", (state) => (state.count ? "b" : END));
statements.addConditionalEdges("b", () => "on", { on: "a" });
await statements.compile({ interruptBefore: ["b"] }).invoke({ count: 0 }, { interruptAfter: ["a"] });

// In a loop, after a chained start, and by reassignment.
const looped = new StateGraph(State).addNode("first", step);
for (let at = 0; at < 3; at++) {
  looped.addNode(`step${at}`, step);
  looped.addEdge(at === 0 ? "first" : `step${at - 1}`, `step${at}`);
}
let reassigned = new StateGraph(State);
for (const name of ["a", "b"]) reassigned = reassigned.addNode(name, step).addEdge(START, name);
reassigned.compile();
