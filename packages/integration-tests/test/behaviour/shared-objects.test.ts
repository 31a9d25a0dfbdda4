import {
  Annotation,
  Command,
  END,
  interrupt,
  MessagesValue,
  Send,
  START,
  StateGraph,
  StateSchema,
  UntrackedValue,
} from "@perdure/core";
import { expect, test } from "vitest";
import { collect, gate, rejection } from "../support/async.ts";
import { chain, failsOnce, list, logs, parallel, resume, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";

onEachSaver("objects that several parts of a step hold", (open) => {
  test("a reducer that changes what a plain key also holds is stored as it ran", async () => {
    const closeLast = (all, next) => {
      all.at(-1).done = true;
      return [...all, next];
    };
    const state = Annotation.Root({
      all: Annotation({ reducer: closeLast, default: () => [{ id: 1 }] }),
      last: Annotation,
    });
    const graph = chain(
      { next: ({ all }) => ({ last: all.at(-1), all: { id: 2 } }) },
      { state, checkpointer: await open() },
    );
    const live = await graph.invoke({}, thread);
    expect(live.last).toEqual({ id: 1, done: true });
    expect((await graph.getState(thread)).values).toEqual(live);
  });

  test("what a node changed before it failed is not kept along with its sibling's result", async () => {
    const state = Annotation.Root({
      tally: Annotation({ reducer: (all, more) => ({ ...all, ...more }), default: () => ({ count: 0 }) }),
    });
    const finish = failsOnce(new Error("once"), (tally) => ({ tally }));
    const counts = async ({ tally }) => {
      tally.count++;
      await new Promise(setImmediate);
      return finish(tally);
    };
    const graph = parallel(
      { counts, other: () => ({ tally: { other: true } }) },
      { state, checkpointer: await open() },
    );
    expect((await rejection(graph.invoke({}, thread))).message).toBe("once");
    expect(await graph.invoke(null, thread)).toEqual({ tally: { count: 1, other: true } });
  });

  test("a change that is not returned is reported, though a sibling failed first", async () => {
    const nodes = {
      sneaky: ({ log }) => void log.push(1),
      flaky: failsOnce(new Error("once"), () => ({ value: 1 })),
    };
    const graph = parallel(nodes, { checkpointer: await open() });
    expect((await rejection(graph.invoke({}, thread))).message).toBe("once");
    expect(await rejection(graph.invoke(null, thread))).toMatchObject({
      code: "CHANGED_IN_PLACE",
      key: "log",
    });
  });

  test("an update sent with the answer to a router joins the node's write, under a reducer that works in place", async () => {
    const push = (box, item) => (box.items.push(item) ? box : box);
    const graph = new StateGraph(
      Annotation.Root({ box: Annotation({ reducer: push, default: () => ({ items: [] }) }) }),
    )
      .addNode("node", () => ({ box: "node" }))
      .addEdge(START, "node")
      .addConditionalEdges("node", () => interrupt("Where to?"))
      .compile({ checkpointer: await open() });
    await graph.invoke({}, thread);
    expect(await graph.invoke(new Command({ resume: END, update: { box: "person" } }), thread)).toEqual({
      box: { items: ["person", "node"] },
    });
  });

  test("a Send keeps its own item when a sibling's Send is refused", async () => {
    const queue = ["first", "second", "third"].map((name) => ({ name, text: name.repeat(30) }));
    let sent = () => {};
    const graph = new StateGraph(Annotation.Root({ queue: Annotation, log: list() }))
      .addNode(
        "drops",
        (state) =>
          new Command({ update: { queue: state.queue.slice(1) }, goto: new Send("work", { item: sent }) }),
        { ends: ["work"] },
      )
      .addNode("sends", (state) => new Command({ goto: new Send("work", { item: state.queue[2] }) }))
      .addNode("work", ({ item }) => ({ log: [item.name] }))
      .addEdge(START, "drops")
      .addEdge(START, "sends")
      .compile({ checkpointer: await open() });
    expect((await rejection(graph.invoke({ queue }, thread))).code).toBe("UNSTORABLE_VALUE");
    sent = { name: "mended" };
    expect((await graph.invoke(null, thread)).log).toEqual(["mended", "third"]);
  });

  test("a Send keeps what it was sent while a sibling changes the state in place", async () => {
    const many = Array.from({ length: 50 }, (_, at) => at);
    const graph = new StateGraph(Annotation.Root({ items: Annotation, log: list() }))
      .addNode("adds", ({ items }) => (items.push(-1) ? { items } : {}))
      .addNode("counts", ({ items }) => ({ log: [items.length] }))
      .addConditionalEdges(START, ({ items }) => ["adds", new Send("counts", { items })])
      .compile({ checkpointer: await open() });
    expect((await graph.invoke({ items: many }, thread)).log).toEqual([50]);
  });

  test("a list that gains holes or named properties has changed", async () => {
    const graph = chain(
      { swap: () => ({ value: { match: "ab".match(/ab/), gaps: Object.assign(new Array(2), [1]) } }) },
      { checkpointer: await open() },
    );
    await graph.invoke({ value: { match: ["ab"], gaps: [1, undefined] } }, thread);
    const { match, gaps } = (await graph.getState(thread)).values.value;
    expect([match.index, 1 in gaps]).toEqual([0, false]);
  });

  test("a message keeps its id across a pause, beside a write that is not stored", async () => {
    const state = new StateSchema({ client: new UntrackedValue(), messages: MessagesValue });
    const graph = parallel(
      { says: () => ({ client: 1, messages: "hello" }), asks: () => void interrupt("?") },
      { state, checkpointer: await open() },
    );
    const { messages } = await graph.invoke({}, thread);
    expect((await graph.invoke(resume(1), thread)).messages).toEqual(messages);
  });

  test("a result that its reducer refuses is made again, though it was committed early", async () => {
    const state = Annotation.Root({
      log: Annotation({ reducer: (all, more) => [...all, ...more], default: () => [] }),
    });
    const [results, committed] = [[1, ["mended"]], gate()];
    const nodes = {
      early: () => ({ log: results.shift() }),
      late: () => committed.opened.then(logs("late")),
    };
    const graph = parallel(nodes, { state, checkpointer: await open() });
    const stream = await graph.stream({}, thread);
    await stream.next();
    committed.open();
    expect(await rejection(collect(stream))).toBeInstanceOf(TypeError);
    expect(await graph.invoke(null, thread)).toEqual({ log: ["mended", "late"] });
  });
});
