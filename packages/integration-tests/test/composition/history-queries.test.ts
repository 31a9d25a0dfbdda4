import { Annotation, START } from "@perdure/core";
import { expect, test } from "vitest";
import { hold, rejection } from "../support/async.ts";
import { chain, list, logs, loop, onThread, parallel, resume, THREAD_ID, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { headerOf } from "../support/storage.ts";
import { asks, innermost, latestOf, namesOf, nest, WAYS } from "./nesting.ts";
import { before, outline, reopening } from "./reopening.ts";

const stepsOf = (history) => history.map(({ metadata }) => metadata.step);
const countdown = (from, to) => Array.from({ length: from - to + 1 }, (_, at) => from - at);

onEachSaver("history options", (open) => {
  async function twoRuns() {
    const graph = reopening(open, (options) =>
      chain({ a: logs("a"), sub: chain({ b: logs("b") }) }, options),
    );
    await graph.invoke({}, thread);
    await graph.updateState(thread, { log: ["edit"] });
    await graph.invoke({}, thread);
    return [graph, await graph.history(thread)];
  }

  test("limit, before and filter pick from the root's checkpoints, alone and together", async () => {
    const [graph, all] = await twoRuns();
    const steps = async (options) => stepsOf(await graph.history(thread, options));
    expect(stepsOf(all)).toEqual(countdown(7, -1));
    expect(await graph.history(thread, { limit: 100 })).toEqual(all);
    expect(await graph.history(thread, { before: all[2].config })).toEqual(all.slice(3));
    expect(await steps({ before: all.at(-1).config })).toEqual([]);
    expect(await steps({ filter: { source: "input" } })).toEqual([4, -1]);
    expect(await steps({ filter: { source: "update", step: 3, parents: {} } })).toEqual([3]);
    expect(await steps({ filter: { source: "update", step: 2 } })).toEqual([]);
    expect(await steps({ filter: { source: "loop" }, before: all[1].config, limit: 2 })).toEqual([5, 2]);
    expect(await graph.history(all[3].config)).toEqual([all[3]]);
  });

  test.for([
    [{ limit: 0 }, "INVALID_OPTION"],
    [{ limit: 1.5 }, "INVALID_OPTION"],
    [{ filters: {} }, "INVALID_OPTION"],
    [{ before: "id" }, "INVALID_OPTION"],
    [{ before: thread }, "UNKNOWN_CHECKPOINT"],
  ])("%j is refused", async ([options, code]) => {
    const [graph] = await twoRuns();
    expect((await rejection(graph.history(thread, options))).code).toBe(code);
  });

  test("a checkpoint of another thread is refused as before", async () => {
    const [graph] = await twoRuns();
    await graph.invoke({}, onThread("other"));
    const { config } = await graph.getState(onThread("other"));
    expect((await rejection(graph.history(thread, { before: config }))).code).toBe("UNKNOWN_CHECKPOINT");
  });

  test.for(["the root", "a subgraph"])(
    "pages of a long history of %s join up, across snapshots and a fork",
    async (where) => {
      const long = (options) => loop(120, ({ count }) => ({ value: `${count}`.repeat(100) }), options);
      const graph = reopening(open, (options) =>
        where === "the root" ? long(options) : chain({ sub: long() }, options),
      );
      const limit = { recursionLimit: 200 };
      await graph.invoke({}, { ...thread, ...limit });
      expect((await headerOf(await open())).snapshot).toBeGreaterThan(0);
      const config =
        where === "the root" ? thread : before("sub", await graph.history(thread)).tasks[0].state;
      const [middle] = await graph.history(config, { filter: { step: 70 } });
      await graph.invoke(null, { ...middle.config, ...limit });

      const all = await graph.history(config);
      expect(stepsOf(all)).toEqual([...countdown(121, 71), ...countdown(120, -1)]);
      expect(all.slice(0, -1).map(({ values }) => values.count)).toEqual([
        ...countdown(120, 70),
        ...countdown(120, 0),
      ]);
      const paged = [];
      for (let page = await graph.history(config, { limit: 37 }); page.length > 0; ) {
        paged.push(...page);
        page = await graph.history(config, { limit: 37, before: page.at(-1).config });
      }
      expect(paged).toEqual(all);
      expect(await graph.history(config, { filter: { source: "fork" } })).toMatchObject([
        { parentConfig: middle.config },
      ]);
    },
  );
});

onEachSaver("reading a subgraph", (open) => {
  const leaf = chain({ a: logs("a"), ask: asks("ok") });

  test.for(Object.keys(WAYS))("%s, it has a history of its own, which outlasts it", async (way) => {
    const graph = reopening(open, (options) => nest(leaf, way, 2, options));
    await graph.invoke({}, thread);
    const config = latestOf(await innermost(graph));
    await graph.invoke(resume(1), thread);
    await graph.invoke({}, thread);
    const history = await graph.history(config);
    expect(history.map(outline)).toEqual([
      [2, "loop", ["a", "ok: 1"], []],
      [1, "loop", ["a"], ["ask"]],
      [0, "loop", [], ["a"]],
      [-1, "input", [], [START]],
    ]);
    expect(history[1].tasks).toMatchObject([
      { result: { log: ["ok: 1"] }, answers: [{ value: "ok", answer: 1 }] },
    ]);
    expect(await graph.getState(config)).toEqual(history[0]);
    expect(history[0].status).toBe("done");
    for (const snapshot of history) expect(await graph.getState(snapshot.config)).toEqual(snapshot);
  });

  test("its config and metadata name the checkpoints above it", async () => {
    const graph = reopening(open, (options) => nest(leaf, "as a node", 2, options));
    await graph.invoke({}, thread);
    const root = await graph.getState(thread);
    const middleNs = `sub:${root.tasks[0].id}`;
    expect(root.tasks[0].state).toEqual({ configurable: { thread_id: THREAD_ID, checkpoint_ns: middleNs } });
    const middle = await graph.getState(root.tasks[0].state);
    const inner = await graph.getState(middle.tasks[0].state);
    const idOf = ({ config }) => config.configurable.checkpoint_id;
    const parents = { "": idOf(root), [middleNs]: idOf(middle) };
    expect(inner.metadata.parents).toEqual(parents);
    expect(inner.config.configurable.checkpoint_map).toEqual({
      ...parents,
      [`${middleNs}|sub:${middle.tasks[0].id}`]: idOf(inner),
    });
    expect(await innermost(graph)).toEqual(inner);
  });

  test("it is read from the log, by a graph that does not have it", async () => {
    const state = Annotation.Root({ notes: list(), when: Annotation });
    const child = chain({ a: () => ({ notes: [1n], when: new Date(5) }), inner: leaf }, { state });
    await chain({ sub: child }, { checkpointer: await open() }).invoke({}, thread);
    const reader = reopening(open, (options) => chain({ sub: () => {} }, options));
    const [{ state: middle }] = (await reader.getState(thread, { subgraphs: true })).tasks;
    expect([middle.values, middle.next]).toEqual([{ notes: [1n], when: new Date(5) }, ["inner"]]);
    expect(await innermost(reader)).toMatchObject({
      values: { log: ["a"] },
      next: ["ask"],
      interrupts: [{ value: "ok" }],
    });
    expect(stepsOf(await reader.history(latestOf(middle)))).toEqual([1, 0, -1]);
  });

  test.for(["as a node", "ambiently"])(
    "%s, a node that finished beside a question has left next",
    async (way) => {
      const graph = reopening(open, (options) =>
        nest(parallel({ a: logs("a"), ask: asks("ok") }), way, 1, options),
      );
      await graph.invoke({}, thread);
      expect(await innermost(graph)).toMatchObject({
        next: ["ask"],
        tasks: [{ result: { log: ["a"] } }, {}],
      });
    },
  );

  test("it is read while it runs", async () => {
    const busy = hold();
    const graph = reopening(open, (options) =>
      nest(chain({ a: logs("a"), busy: () => busy.wait() }), "ambiently", 2, options),
    );
    const running = graph.invoke({}, thread);
    await busy.reached;
    const snapshot = await innermost(graph);
    busy.release();
    await running;
    expect(snapshot).toMatchObject({ status: "running", values: { log: ["a"] }, next: ["busy"] });
    expect(namesOf(snapshot.config.configurable.checkpoint_ns.split("|"))).toEqual(["sub", "sub"]);
  });

  test("an earlier checkpoint shows the subgraph that its task ran", async () => {
    const graph = reopening(open, (options) => chain({ sub: chain({ a: logs("a") }) }, options));
    await graph.invoke({}, thread);
    const { config } = before("sub", await graph.history(thread));
    expect((await graph.getState(config, { subgraphs: true })).tasks[0].state).toMatchObject({
      values: { log: ["a"] },
      next: [],
    });
  });

  test("a namespace that the thread does not have is an error", async () => {
    const graph = reopening(open, (options) => chain({ leaf }, options));
    await graph.invoke({}, thread);
    const config = onThread(THREAD_ID, { configurable: { checkpoint_ns: "missing:1" } });
    expect((await rejection(graph.getState(config))).code).toBe("UNKNOWN_CHECKPOINT");
  });
});
