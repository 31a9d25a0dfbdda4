import { END, interrupt, MessagesAnnotation, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { chain, logs, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";
import { asks, innermost, latestOf, nest, spy, WAYS } from "./nesting.ts";
import { before, outline, reopening } from "./reopening.ts";

const edit = { log: ["edit"] };

onEachSaver("updateState on a subgraph", (open) => {
  async function paused(depth) {
    const nodes = { a: spy("a"), ask: asks("ok"), b: spy("b") };
    const graph = reopening(open, (options) => nest(chain(nodes), "as a node", depth, options));
    const { __interrupt__: interrupts } = await graph.invoke({ log: ["in"] }, thread);
    return { graph, nodes, interrupts, child: await innermost(graph) };
  }
  const keysOf = (node) => new Set(node.mock.calls.map(([, runtime]) => runtime.idempotencyKey));

  test.for([
    [1, "namespace", latestOf],
    [3, "namespace", latestOf],
    [2, "checkpoint", ({ config }) => config],
  ])(
    "%i deep, by its %s, it keeps the key and the question, and the update is handed back",
    async ([depth, , configOf]) => {
      const { graph, nodes, interrupts, child } = await paused(depth);
      const config = await graph.updateState(configOf(child), edit);
      expect(outline(await graph.getState(config))).toEqual([2, "update", ["in", "a", "edit"], ["ask"]]);
      expect(await graph.getState(thread)).toMatchObject({
        status: "paused",
        values: { log: ["in"] },
        interrupts,
      });
      expect(await graph.invoke(resume({ [interrupts[0].id]: 1 }), thread)).toEqual({
        log: ["in", "a", "edit", "ok: 1", "b"],
      });
      expect(keysOf(nodes.ask).size).toBe(1);
    },
  );

  test.for([
    ["as the asking node", [edit, "ask"], ["in", "a", "edit", "b"]],
    ["as its last node", [edit, "b"], ["in", "a", "edit"]],
    ["as END", [null, END], ["in", "a"]],
  ])("%s, the parents go on from there", async ([, args, log]) => {
    const { graph, child } = await paused(2);
    await graph.updateState(latestOf(child), ...args);
    expect((await graph.getState(thread)).interrupts).toEqual([]);
    expect(await graph.invoke(null, thread)).toEqual({ log });
  });

  test("made while its first node waits, the update is handed back", async () => {
    const graph = reopening(open, (options) => chain({ sub: chain({ ask: asks("ok") }) }, options));
    await graph.invoke({}, thread);
    await graph.updateState(latestOf(await innermost(graph)), { ...edit, value: 1 });
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: ["edit", "ok: 1"], value: 1 });
  });

  test("the config that it gives resumes the whole thread", async () => {
    const { graph, child } = await paused(2);
    const config = await graph.updateState(child.config, edit);
    expect(await graph.invoke(resume(1), config)).toEqual({ log: ["in", "a", "edit", "ok: 1", "b"] });
  });

  test.for([1, 3])(
    "%i deep, from an earlier checkpoint of a finished one, it forks the thread",
    async (depth) => {
      const { graph, nodes, child } = await paused(depth);
      await graph.invoke(resume(1), thread);
      const config = await graph.updateState(before("b", await graph.history(latestOf(child))).config, edit);
      expect(await graph.getState(thread)).toMatchObject({
        status: "paused",
        values: { log: ["in"] },
        next: ["sub"],
      });
      expect(await graph.invoke(null, config)).toEqual({ log: ["in", "a", "ok: 1", "edit", "b"] });
      expect(keysOf(nodes.b).size).toBe(2);
    },
  );

  test("an update of the root keeps the progress and the question under it", async () => {
    const { graph, nodes, interrupts } = await paused(2);
    await graph.updateState(thread, edit);
    expect((await graph.getState(thread)).interrupts).toEqual(interrupts);
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: ["in", "edit", "a", "ok: 1", "b"] });
    expect(nodes.a).toHaveBeenCalledTimes(1);
  });

  test("an update as the subgraph's node drops the subgraph", async () => {
    const { graph } = await paused(2);
    await graph.updateState(thread, edit, "sub");
    expect(await graph.getState(thread)).toMatchObject({
      status: "done",
      values: { log: ["in", "edit"] },
      interrupts: [],
    });
  });

  test("the write of a node that finished beside the question is handed back", async () => {
    const graph = reopening(open, (options) =>
      chain({ sub: parallel({ a: logs("a"), ask: asks("ok") }) }, options),
    );
    await graph.invoke({}, thread);
    await graph.updateState(latestOf(await innermost(graph)), edit, "ask");
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "edit"] });
  });

  test("at a breakpoint, one invoke(null) goes on", async () => {
    const child = chain({ a: logs("a"), b: logs("b") }, { interruptBefore: ["b"] });
    const graph = reopening(open, (options) => chain({ child }, options));
    await graph.invoke({}, thread);
    await graph.updateState((await graph.getState(thread)).tasks[0].state, { value: 1 });
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b"], value: 1 });
  });

  test("a message that it adds has one id in both graphs", async () => {
    const state = MessagesAnnotation;
    const graph = reopening(open, (options) =>
      chain(
        { sub: chain({ first: () => {}, ask: () => void interrupt("ok") }, { state }) },
        { state, ...options },
      ),
    );
    await graph.invoke({}, thread);
    const child = latestOf(await innermost(graph));
    for (const content of ["x", "y"]) await graph.updateState(child, { messages: [content] });
    const { values } = await graph.getState(child);
    expect(values.messages).toHaveLength(2);
    expect(await graph.invoke(resume(1), thread)).toEqual(values);
  });

  test("one that is called inside a node must be listed in the node's subgraphs", async () => {
    const child = chain({ a: logs("a"), ask: asks("ok") });
    const build = (nodeOptions) =>
      reopening(open, (options) =>
        new StateGraph(State)
          .addNode("call", WAYS.ambiently(child), nodeOptions)
          .addEdge(START, "call")
          .compile(options),
      );
    const [unlisted, listed] = [build({}), build({ subgraphs: [child] })];
    await unlisted.invoke({}, thread);
    const config = latestOf(await innermost(unlisted));
    expect((await refusal(await open(), () => unlisted.updateState(config, edit))).code).toBe(
      "UNKNOWN_SUBGRAPH",
    );
    await listed.updateState(config, edit);
    expect(await listed.invoke(resume(1), thread)).toEqual({ log: ["a", "edit", "ok: 1"] });
  });
});
