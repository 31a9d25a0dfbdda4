import { InMemoryCache } from "@perdure/checkpoint-memory";
import {
  Command,
  interrupt,
  MessagesAnnotation,
  Overwrite,
  Send,
  START,
  StateGraph,
  StateSchema,
} from "@perdure/core";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { collect, rejection } from "../support/async.ts";
import { chain, failsOnce, logs, onThread, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { single, useVirtualTime } from "./fixtures.ts";

const cached = (node, options, cachePolicy = true) =>
  single(node, { cachePolicy }, { cache: new InMemoryCache(), ...options });

withAndWithoutSaver("a cached node", (open) => {
  test("runs once for each input, on any thread, and its hits are marked", async () => {
    const node = vi.fn(({ value }) => ({ log: [new Date(value)] }));
    const graph = cached(node, { checkpointer: await open() });
    const updates = (value, id) => collect(graph.stream({ value }, onThread(id)));
    expect(await updates(1, "a")).toEqual([{ node: { log: [new Date(1)] } }]);
    expect(await updates(1, "b")).toEqual([{ node: { log: [new Date(1)] }, __metadata__: { cached: true } }]);
    expect(await updates(2, "c")).toEqual([{ node: { log: [new Date(2)] } }]);
    expect(node).toHaveBeenCalledTimes(2);
  });

  test("keeps its commands, Sends and Overwrites", async () => {
    const plan = vi.fn(
      () =>
        new Command({ update: { log: new Overwrite(["plan"]) }, goto: [new Send("work", "sent"), "last"] }),
    );
    const graph = new StateGraph(State)
      .addNode("plan", plan, { cachePolicy: true, ends: ["work", "last"] })
      .addNode({ work: (name) => ({ log: [name] }), last: logs("last") })
      .addEdge(START, "plan")
      .compile({ cache: new InMemoryCache(), checkpointer: await open() });
    for (const id of ["a", "b"])
      expect(await graph.invoke({ log: ["in"] }, onThread(id))).toEqual({ log: ["plan", "last", "sent"] });
    expect(plan).toHaveBeenCalledTimes(1);
  });

  test("may be a subgraph", async () => {
    const inner = vi.fn(logs("inner"));
    const graph = cached(chain({ inner }), { checkpointer: await open() });
    for (const id of ["a", "b"])
      expect(await graph.invoke({ log: ["in"] }, onThread(id))).toEqual({ log: ["in", "inner"] });
    expect(inner).toHaveBeenCalledTimes(1);
  });

  test("adds a message of its own at each hit", async () => {
    const options = { state: MessagesAnnotation, checkpointer: await open() };
    const graph = cached(() => ({ messages: [{ role: "assistant", content: "Hi" }] }), options, {
      keyFunc: () => 1,
    });
    const { messages } = await graph.invoke({}, thread);
    expect((await graph.invoke({ messages }, thread)).messages).toHaveLength(2);
  });
});

describe("a cache", () => {
  useVirtualTime();

  test("goes by keyFunc, which gets the list of arguments", async () => {
    const graph = cached(({ value }) => ({ log: [value.at] }), {}, { keyFunc: ([{ value }]) => value.id });
    const logOf = async (id, at) => (await graph.invoke({ value: { id, at } })).log;
    expect([await logOf("a", 1), await logOf("a", 2), await logOf("b", 3)]).toEqual([[1], [1], [3]]);
  });

  test("tells apart inputs that JSON would not", async () => {
    vi.useRealTimers();
    const node = vi.fn();
    const graph = cached(node);
    const values = [null, Number.NaN, {}, new Map([[1, 2]]), new Set([1]), new Date(0), new Date(0).toJSON()];
    for (const value of values) await graph.invoke({ value });
    expect(node).toHaveBeenCalledTimes(values.length);
  });

  test("forgets after ttl seconds", async () => {
    const node = vi.fn();
    const [graph, runs] = [cached(node, {}, { ttl: 2 }), []];
    for (const wait of [0, 1999, 2]) {
      vi.advanceTimersByTime(wait);
      await graph.invoke({});
      runs.push(node.mock.calls.length);
    }
    expect(runs).toEqual([1, 1, 2]);
  });

  test("keeps no failure, and no later change to a result", async () => {
    const graph = cached(failsOnce(new Error("Down."), () => ({ value: ["fresh"] })));
    await rejection(graph.invoke({}));
    for (let round = 0; round < 2; round++) (await graph.invoke({})).value.push("changed");
    expect((await graph.invoke({})).value).toEqual(["fresh"]);
  });

  test("keeps no result that the state refused", async () => {
    const node = vi.fn().mockReturnValueOnce({ score: "high" }).mockReturnValue({ score: 9 });
    const graph = cached(node, { state: new StateSchema({ score: z.number() }) });
    expect((await rejection(graph.invoke({}))).code).toBe("INVALID_VALUE");
    expect(await graph.invoke({})).toEqual({ score: 9 });
  });

  test("is not used without a policy, nor a policy without a cache", async () => {
    const node = vi.fn();
    for (const graph of [cached(node, {}, false), cached(node, { cache: undefined })])
      for (let round = 0; round < 2; round++) await graph.invoke({});
    expect(node).toHaveBeenCalledTimes(4);
  });

  test("keeps graphs apart by name, and clearCache forgets only its own", async () => {
    const [cache, a, b] = [new InMemoryCache(), vi.fn(logs("a")), vi.fn(logs("b"))];
    const graphs = [cached(a, { cache, name: "a" }), cached(b, { cache, name: "b" })];
    const runAll = () => Promise.all(graphs.map((graph) => graph.invoke({})));
    expect(await runAll()).toEqual([{ log: ["a"] }, { log: ["b"] }]);
    await graphs[0].clearCache();
    await runAll();
    expect([a.mock.calls.length, b.mock.calls.length]).toEqual([2, 1]);
  });

  test("keeps apart two subgraphs whose nodes have one name and come from one factory", async () => {
    const translator = (language) => single(logs(language), { cachePolicy: true });
    const graph = new StateGraph(State)
      .addNode({ french: translator("fr"), german: translator("de") })
      .addConditionalEdges(START, (_, { context }) => context)
      .compile({ cache: new InMemoryCache() });
    expect(await graph.invoke({}, { context: "french" })).toEqual({ log: ["fr"] });
    expect(await graph.invoke({}, { context: "german" })).toEqual({ log: ["de"] });
  });

  test.for([undefined, "child"])("is cleared for a subgraph named %s that used it", async (name) => {
    const node = vi.fn();
    const child = single(node, { cachePolicy: true }, { name });
    const graph = chain({ child }, { name: "parent", cache: new InMemoryCache() });
    await graph.invoke({});
    await graph.invoke({});
    expect(node).toHaveBeenCalledTimes(1);
    await graph.clearCache();
    await graph.invoke({});
    expect(node).toHaveBeenCalledTimes(2);
  });
});

onEachSaver("a cached node on a thread", (open) => {
  const ask = () => ({ value: interrupt("Approve?") });

  test.for([
    ["it", ask],
    ["its subgraph", chain({ ask })],
  ])("asks again on another thread if %s asked a question", async ([, node]) => {
    const cache = new InMemoryCache();
    const build = async () => cached(node, { cache, checkpointer: await open() });
    await (await build()).invoke({}, thread);
    expect((await (await build()).invoke(resume(true), thread)).value).toBe(true);
    expect((await (await build()).invoke({}, onThread("other"))).__interrupt__).toHaveLength(1);
  });
});
