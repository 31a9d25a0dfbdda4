import { END, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { logs, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";
import { outline, reopening } from "./reopening.ts";

const edit = { log: ["edit"] };

onEachSaver("bulkUpdateState", (open) => {
  const as = (asNode) => ({ values: { log: [`as ${asNode}`] }, asNode });
  const diamond = () =>
    reopening(open, (options) =>
      new StateGraph(State)
        .addNode({ a: logs("a"), b: logs("b"), join: logs("join") })
        .addEdge(START, "a")
        .addEdge(START, "b")
        .addEdge(["a", "b"], "join")
        .compile(options),
    );

  test("writes one checkpoint for each step, so that a run can be rebuilt", async () => {
    const graph = diamond();
    const config = await graph.bulkUpdateState(thread, [
      { updates: [{ values: { log: ["in"] }, asNode: "__input__" }] },
      { updates: [{ values: { log: ["in"] }, asNode: START }] },
      { updates: [as("a"), as("b")] },
    ]);
    const history = await graph.history(thread);
    expect(history.map(outline)).toEqual([
      [1, "update", ["in", "as a", "as b"], ["join"]],
      [0, "update", ["in"], ["a", "b"]],
      [-1, "input", [], [START]],
    ]);
    expect(history[0].config).toEqual(config);
    expect((await graph.invoke(null, thread)).log).toEqual(["in", "as a", "as b", "join"]);
  });

  test.for([
    ["no steps", [], "INVALID_OPTION"],
    ["a step with no updates", [{ updates: [] }], "INVALID_OPTION"],
    ["a misspelt field", [{ updates: [{ values: edit, as_node: "a" }] }], "INVALID_OPTION"],
    ["several updates, one with no node", [{ updates: [as("a"), { values: edit }] }], "AMBIGUOUS_UPDATE"],
    [
      "an empty update with no node before another",
      [{ updates: [{ values: null }, as("a")] }],
      "AMBIGUOUS_UPDATE",
    ],
    [
      "two writes to a plain key",
      [{ updates: ["a", "b"].map((asNode) => ({ values: { value: 1 }, asNode })) }],
      "INVALID_CONCURRENT_GRAPH_UPDATE",
    ],
    ["a bad step after a good one", [{ updates: [as("a")] }, { updates: [as("z")] }], "UNKNOWN_NODE"],
  ])("%s is refused, and nothing is written", async ([, steps, code]) => {
    const graph = diamond();
    await graph.invoke({}, thread);
    expect((await refusal(await open(), () => graph.bulkUpdateState(thread, steps))).code).toBe(code);
  });

  test.for([END, "__input__", "__copy__"])(
    "an update that shares a step with one as %s is refused, not dropped",
    async (asNode) => {
      const graph = diamond();
      await graph.invoke({}, thread);
      const error = await refusal(await open(), () =>
        graph.bulkUpdateState(thread, [{ updates: [{ values: null, asNode }, as("a")] }]),
      );
      expect(error.name).toBe("InvalidUpdateError");
    },
  );
});
