import { MemorySaver } from "@perdure/checkpoint-memory";
import { END, interrupt, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { logs, parallel, State, thread } from "../support/graphs.ts";

const saved = (options = {}) => ({ ...options, checkpointer: new MemorySaver() });
const asks = () => ({ log: [interrupt("sure?")] });
const nextOf = async (graph) => (await graph.getState(thread)).next;

/** `a` and `b` run side by side, and `joined` after both. */
function joining(b = logs("b")) {
  return new StateGraph(State)
    .addNode({ a: logs("a"), b, joined: logs("joined") })
    .addEdge(START, "a")
    .addEdge(START, "b")
    .addEdge(["a", "b"], "joined");
}

test("a snapshot lists nodes in the order in which they were added", async () => {
  const graph = parallel({ z: logs("z"), a: logs("a") }, saved({ interruptBefore: "*" }));
  await graph.invoke({}, thread);
  expect(await nextOf(graph)).toEqual(["z", "a"]);
});

test("a full join is still due after an update", async () => {
  const graph = joining().compile(saved({ interruptBefore: ["joined"] }));
  await graph.invoke({}, thread);
  await graph.updateState(thread, { log: ["edit"] }, "a");
  expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b", "edit", "joined"] });
});

test("a node that finished before an update counts towards its join", async () => {
  const graph = joining(asks).compile(saved());
  await graph.invoke({}, thread);
  await graph.updateState(thread, { log: ["edit"] }, "b");
  expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "edit", "joined"] });
});

test("a deferred node that is waiting still runs after new input", async () => {
  const graph = new StateGraph(State)
    .addNode("ask", asks)
    .addNode("last", logs("last"), { defer: true })
    .addConditionalEdges(START, ({ value }) => (value === "again" ? END : ["ask", "last"]))
    .compile(saved());
  await graph.invoke({}, thread);
  expect((await graph.invoke({ value: "again" }, thread)).log).toEqual(["last"]);
});

test("two updates in a row stand for the same node", async () => {
  const graph = new StateGraph(State)
    .addNode({ done: logs("done"), ask: asks, after: logs("after") })
    .addEdge(START, "done")
    .addEdge(START, "ask")
    .addEdge("done", "after")
    .compile(saved());
  await graph.invoke({}, thread);
  for (const edit of ["first", "second"]) {
    await graph.updateState(thread, { log: [edit] });
    expect(await nextOf(graph)).toEqual(["after"]);
  }
});

test("a question is streamed though another node of its step fails", async () => {
  const fails = async () => {
    await new Promise(setImmediate);
    throw new Error("Broken.");
  };
  const chunks = [];
  const read = async () => {
    for await (const chunk of await parallel({ asks, fails }, saved()).stream({}, thread)) chunks.push(chunk);
  };
  await expect(read()).rejects.toThrow("Broken.");
  expect(chunks).toMatchObject([{ __interrupt__: [{ value: "sure?" }] }]);
});
