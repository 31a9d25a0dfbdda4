import { Command, END, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { asks } from "./nesting.ts";
import { before, reopening } from "./reopening.ts";

/** A builder from paths such as `"a b C"`, each from START. Names in capitals are deferred. Nodes log their step. */
function fromPaths(paths, actions = {}) {
  const builder = new StateGraph(State);
  for (const name of new Set(paths.flatMap((path) => path.split(" ")))) {
    const action = actions[name] ?? ((_, { metadata }) => ({ log: [`${name}${metadata.langgraph_step}`] }));
    builder.addNode(name, action, { defer: name === name.toUpperCase() });
  }
  for (const names of paths.map((path) => path.split(" ")))
    for (const [at, name] of names.entries()) builder.addEdge(names[at - 1] ?? START, name);
  return builder;
}

withAndWithoutSaver("a deferred node", (open) => {
  const run = async (builder) =>
    (await builder.compile({ checkpointer: await open() }).invoke({}, thread)).log.join(" ");

  test.for([
    ["runs once, after the longest branch", ["a D", "b c e D"], "a1 b1 c2 e3 D4"],
    ["runs at once if it is alone", ["D a"], "D1 a2"],
    ["waits for another that can reach it", ["a E", "a D b E"], "a1 D2 b3 E4"],
    ["is released with another that cannot", ["a D", "b c E"], "a1 b1 c2 D3 E3"],
    ["waits along a chain of them", ["a F", "a E F", "a D E"], "a1 D2 E3 F4"],
  ])("%s", async ([, paths, expected]) => {
    expect(await run(fromPaths(paths))).toBe(expected);
  });

  test("is released together with one that it can reach and that can reach it", async () => {
    const builder = fromPaths(["a D", "a E"])
      .addConditionalEdges("D", () => END, ["E", END])
      .addConditionalEdges("E", () => END, ["D", END]);
    expect(await run(builder)).toBe("a1 D2 E2");
  });

  test("waits for Sends that can reach it", async () => {
    const builder = fromPaths(["a D"])
      .addNode("work", ({ value }) => ({ log: [value] }))
      .addConditionalEdges("a", () => ["x", "y"].map((value) => new Send("work", { value })), ["work"])
      .addEdge("work", "D");
    expect(await run(builder)).toBe("a1 x y D3");
  });

  test("waits for a deferred node whose Command can reach it", async () => {
    const builder = fromPaths(["a E"])
      .addNode("D", () => new Command({ update: { log: ["D"] }, goto: "E" }), { defer: true, ends: ["E"] })
      .addEdge("a", "D");
    expect(await run(builder)).toBe("a1 D E3");
  });

  test("is not held when a Send names it", async () => {
    expect(await run(fromPaths(["a b c D"]).addConditionalEdges("a", () => new Send("D", {}), ["D"]))).toBe(
      "a1 b2 D2 c3 D4",
    );
  });

  test("behind a join, waits for the join and for the rest", async () => {
    const builder = fromPaths(["a", "b c e"])
      .addNode("D", () => ({ log: ["D"] }), { defer: true })
      .addEdge(["a", "b"], "D")
      .addEdge("e", "D");
    expect(await run(builder)).toBe("a1 b1 c2 e3 D");
  });

  test("runs once on each pass of a loop", async () => {
    const builder = fromPaths(["a D", "a b D"]).addConditionalEdges("D", ({ log }) =>
      log.length < 6 ? "a" : END,
    );
    expect(await run(builder)).toBe("a1 b2 D3 a4 b5 D6");
  });
});

onEachSaver("a deferred node that is being held", (open) => {
  const paused = async () => {
    const graph = reopening(open, (options) => fromPaths(["a D", "a b"], { b: asks("b") }).compile(options));
    await graph.invoke({}, thread);
    return graph;
  };

  test("lasts through a pause and a fork", async () => {
    const graph = await paused();
    expect((await graph.getState(thread)).next).toEqual(["b"]);
    expect((await graph.invoke(resume(1), thread)).log).toEqual(["a1", "b: 1", "D3"]);
    await graph.invoke(null, before("b", await graph.history(thread)).config);
    expect((await graph.invoke(resume(2), thread)).log).toEqual(["a1", "b: 2", "D4"]);
  });

  test("is released by an update that ends the last branch", async () => {
    const graph = await paused();
    await graph.updateState(thread, { log: ["by hand"] }, "b");
    expect((await graph.getState(thread)).next).toEqual(["D"]);
  });
});
