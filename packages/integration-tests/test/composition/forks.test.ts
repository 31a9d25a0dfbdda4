import { Command, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { rejection } from "../support/async.ts";
import {
  chain,
  failsOnce,
  logs,
  onThread,
  parallel,
  resume,
  State,
  THREAD_ID,
  thread,
} from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";
import { asks, innermost, latestOf, nest, spy, WAYS } from "./nesting.ts";
import { before, outline, reopening } from "./reopening.ts";

const keysOf = (node) => node.mock.calls.map(([, runtime]) => runtime.idempotencyKey);

onEachSaver("replaying from a checkpoint", (open) => {
  async function finished() {
    const nodes = { a: spy("a"), b: spy("b"), c: spy("c") };
    const graph = reopening(open, (options) => chain(nodes, options));
    await graph.invoke({ log: ["in"] }, thread);
    return { graph, nodes, history: await graph.history(thread) };
  }

  test("adds a branch, runs only what follows, and leaves the old branch as it was", async () => {
    const { graph, nodes, history } = await finished();
    const { config } = before("b", history);
    expect(await graph.invoke(null, config)).toEqual({ log: ["in", "a", "b", "c"] });
    const all = await graph.history(thread);
    expect(all.slice(0, 3).map(outline)).toEqual([
      [4, "loop", ["in", "a", "b", "c"], []],
      [3, "loop", ["in", "a", "b"], ["c"]],
      [2, "fork", ["in", "a"], ["b"]],
    ]);
    expect(all[2].parentConfig).toEqual(config);
    expect(all.slice(3)).toEqual(history);
    expect(Object.values(nodes).map((node) => node.mock.calls.length)).toEqual([1, 2, 2]);
  });

  test("works from every checkpoint, those of forks too, with new keys each time", async () => {
    const { graph, nodes, history } = await finished();
    const replayAll = async (snapshots) => {
      for (const { config } of snapshots)
        expect(await graph.invoke(null, config)).toEqual({ log: ["in", "a", "b", "c"] });
    };
    await replayAll(history);
    await replayAll(await graph.history(thread, { filter: { source: "fork" } }));
    expect(keysOf(nodes.c)).toHaveLength(9);
    expect(new Set(keysOf(nodes.c)).size).toBe(9);
  });

  test("new input there starts from that checkpoint's state, and the thread follows the fork", async () => {
    const { graph, history } = await finished();
    expect((await graph.invoke({ log: ["other"] }, before("b", history).config)).log.join(" ")).toBe(
      "in a other a b c",
    );
    expect((await graph.invoke({}, thread)).log.join(" ")).toBe("in a other a b c a b c");
  });

  test("a Command there steers the fork", async () => {
    const { graph, history } = await finished();
    const command = new Command({ update: { log: ["edit"] } });
    expect((await graph.invoke(command, before("c", history).config)).log).toEqual([
      "in",
      "a",
      "b",
      "edit",
      "c",
    ]);
  });

  test("a fork that failed continues under the fork's key", async () => {
    const { graph, nodes, history } = await finished();
    nodes.b.mockImplementation(failsOnce(new Error("Once."), logs("again")));
    await rejection(graph.invoke(null, before("b", history).config));
    expect((await graph.invoke(null, thread)).log).toEqual(["in", "a", "again", "c"]);
    const [original, forked, continued] = keysOf(nodes.b);
    expect(continued).toBe(forked);
    expect(forked).not.toBe(original);
  });

  test("an unknown checkpoint is refused, and nothing changes", async () => {
    const { graph } = await finished();
    const config = onThread(THREAD_ID, { configurable: { checkpoint_id: "missing" } });
    for (const input of [null, {}, resume(1)])
      expect((await refusal(await open(), () => graph.invoke(input, config))).code).toBe(
        "UNKNOWN_CHECKPOINT",
      );
  });

  test("Sends run again with their inputs", async () => {
    const graph = reopening(open, (options) =>
      new StateGraph(State)
        .addNode("work", ({ value }) => ({ log: [value] }))
        .addConditionalEdges(START, () => [1n, new Date(2)].map((value) => new Send("work", { value })))
        .compile(options),
    );
    await graph.invoke({}, thread);
    expect(await graph.invoke(null, before("work", await graph.history(thread)).config)).toEqual({
      log: [1n, new Date(2)],
    });
  });

  test("a question is asked again under a new id, and its old answer is not used", async () => {
    const a = spy("a");
    const graph = reopening(open, (options) => parallel({ a, ask: asks("ok") }, options));
    const [first] = (await graph.invoke({}, thread)).__interrupt__;
    await graph.invoke(resume(1), thread);
    const { config } = before("ask", await graph.history(thread));
    expect((await refusal(await open(), () => graph.invoke(resume(2), config))).code).toBe(
      "NOTHING_TO_RESUME",
    );
    await graph.invoke(null, config);
    expect((await rejection(graph.invoke(resume({ [first.id]: 2 }), thread))).code).toBe("UNKNOWN_INTERRUPT");
    expect(await graph.invoke(resume(2), config)).toEqual({ log: ["a", "ok: 2"] });
    expect(a).toHaveBeenCalledTimes(2);
  });

  test("a pause that a fork left behind can still be answered, by its checkpoint", async () => {
    const graph = reopening(open, (options) =>
      chain({ a: logs("a"), sub: chain({ b: logs("b"), ask: asks("ok") }) }, options),
    );
    await graph.invoke({ log: ["first"] }, thread);
    const history = await graph.history(thread);
    await graph.invoke({ log: ["second"] }, before("a", history).config);
    expect(await graph.invoke(resume(1), history[0].config)).toEqual({ log: ["first", "a", "b", "ok: 1"] });
  });

  test("the latest checkpoint's config continues the thread under the same key", async () => {
    const ask = asks("ok");
    const graph = reopening(open, (options) => chain({ ask }, options));
    await graph.invoke({}, thread);
    expect(await graph.invoke(resume(1), (await graph.getState(thread)).config)).toEqual({ log: ["ok: 1"] });
    expect(new Set(keysOf(ask)).size).toBe(1);
  });
});

onEachSaver("replaying with subgraphs", (open) => {
  async function finished(way, depth) {
    const nodes = { a: spy("a"), b: spy("b"), ask: asks("ok"), after: spy("after") };
    const { after, ...inner } = nodes;
    const graph = reopening(open, (options) =>
      chain(
        { sub: WAYS[way](depth > 1 ? nest(chain(inner), way, depth - 1) : chain(inner)), after },
        options,
      ),
    );
    await graph.invoke({ log: ["in"] }, thread);
    const child = latestOf(await innermost(graph));
    await graph.invoke(resume(1), thread);
    return { graph, nodes, child };
  }
  const cases = ["as a node", "ambiently", "through its own stream"].flatMap((way) => [
    [way, 1],
    [way, 3],
  ]);

  test.for(cases)(
    "%s, %i deep, a fork from its checkpoint goes on from there, and so do its parents",
    async ([way, depth]) => {
      const { graph, nodes, child } = await finished(way, depth);
      const { config } = before("b", await graph.history(child));
      expect(await graph.invoke(null, config)).toMatchObject({
        log: ["in"],
        __interrupt__: [{ value: "ok" }],
      });
      expect(await graph.getState(thread)).toMatchObject({ status: "paused", next: ["sub"] });
      expect(await graph.invoke(resume(2), thread)).toEqual({ log: ["in", "a", "b", "ok: 2", "after"] });
      expect(nodes.a).toHaveBeenCalledTimes(1);
      for (const node of [nodes.b, nodes.after]) expect(new Set(keysOf(node)).size).toBe(2);
    },
  );

  test.for(cases)("%s, %i deep, a fork from before it runs it afresh", async ([way, depth]) => {
    const { graph, nodes } = await finished(way, depth);
    await graph.invoke(null, before("sub", await graph.history(thread)).config);
    expect(await graph.invoke(resume(2), thread)).toEqual({ log: ["in", "a", "b", "ok: 2", "after"] });
    expect(new Set(keysOf(nodes.a)).size).toBe(2);
  });

  test.for(["as a node", "ambiently"])("%s, every one of its checkpoints can be replayed", async (way) => {
    const graph = reopening(open, (options) => nest(chain({ a: logs("a"), b: logs("b") }), way, 1, options));
    await graph.invoke({ log: ["in"] }, thread);
    const [{ state }] = before("sub", await graph.history(thread)).tasks;
    for (const { config } of await graph.history(state)) {
      expect(await graph.invoke(null, config)).toEqual({ log: ["in", "a", "b"] });
      expect((await graph.getState(thread)).values).toEqual({ log: ["in", "a", "b"] });
    }
  });

  test("a fork in one subgraph counts its sibling's writes once", async () => {
    const graph = reopening(open, (options) =>
      parallel(
        {
          plain: logs("plain"),
          x: chain({ a: logs("x1"), b: logs("x2") }),
          y: chain({ a: logs("y1"), b: logs("y2") }),
        },
        options,
      ),
    );
    const output = await graph.invoke({}, thread);
    for (const { state } of before("x", await graph.history(thread)).tasks.slice(1))
      for (const { config } of await graph.history(state))
        expect(await graph.invoke(null, config)).toEqual(output);
  });

  test("new input at a subgraph's checkpoint starts that subgraph again, and its parent goes on", async () => {
    const { graph, child } = await finished("as a node", 1);
    await graph.invoke({ log: ["new"] }, before("b", await graph.history(child)).config);
    expect(await graph.invoke(resume(2), thread)).toEqual({ log: ["in", "new", "a", "b", "ok: 2", "after"] });
  });
});
