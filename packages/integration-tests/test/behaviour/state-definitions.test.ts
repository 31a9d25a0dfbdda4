import {
  Annotation,
  interrupt,
  Overwrite,
  ReducedValue,
  Send,
  START,
  StateGraph,
  StateSchema,
  UntrackedValue,
} from "@perdure/core";
import * as v from "valibot";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { rejection } from "../support/async.ts";
import { chain, list, logs, onThread, parallel, resume, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { storedText } from "../support/storage.ts";

const add = (sum, more) => sum + more;

withAndWithoutSaver("state keys", (open) => {
  test("a plain key keeps the last write, and a key never written is absent", async () => {
    const state = Annotation.Root({ a: Annotation, b: Annotation, c: Annotation });
    const graph = chain({ one: () => ({ a: 2 }) }, { state, checkpointer: await open() });
    expect(await graph.invoke({ a: 1, b: 1 }, thread)).toStrictEqual({ a: 2, b: 1 });
  });

  test("with no default, the first write becomes the value and skips the reducer", async () => {
    const reducer = vi.fn(add);
    const state = Annotation.Root({ sum: Annotation({ reducer }) });
    const graph = chain({ one: () => ({ sum: 2 }) }, { state, checkpointer: await open() });
    expect(await graph.invoke({ sum: 5 }, thread)).toEqual({ sum: 7 });
    expect(reducer.mock.calls).toEqual([[5, 2]]);
  });

  test("undefined is a write", async () => {
    const graph = chain(
      { one: () => ({ value: undefined, log: undefined }) },
      { checkpointer: await open() },
    );
    expect(await graph.invoke({ value: 1 }, thread)).toStrictEqual({ log: [undefined], value: undefined });
  });

  test("a node may have the name of a key", async () => {
    const graph = chain({ value: () => ({ value: 1 }), log: logs("x") }, { checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["x"], value: 1 });
  });

  test("keys may have the names of Object's methods", async () => {
    const state = Annotation.Root({ constructor: Annotation, toString: Annotation, valueOf: list() });
    const graph = chain({ one: () => ({ constructor: 1 }) }, { state, checkpointer: await open() });
    expect(Object.entries(await graph.invoke({ valueOf: [2] }, thread))).toEqual([
      ["constructor", 1],
      ["valueOf", [2]],
    ]);
  });

  test.for([
    ["Annotation", Annotation.Root({ plain: Annotation({ default: () => [] }), folded: list() })],
    [
      "zod",
      new StateSchema({
        plain: z.array(z.string()).default([]),
        folded: new ReducedValue(z.array(z.string()).default([]), { reducer: (a, b) => a.concat(b) }),
      }),
    ],
    [
      "valibot",
      new StateSchema({
        plain: v.optional(v.array(v.string()), []),
        folded: new ReducedValue(v.optional(v.array(v.string()), []), { reducer: (a, b) => a.concat(b) }),
      }),
    ],
  ])("a default of %s applies with or without a reducer, afresh on each thread", async ([, state]) => {
    const push = ({ plain }) => {
      plain.push("x");
      return { plain, folded: ["y"] };
    };
    const graph = chain({ push }, { state, checkpointer: await open() });
    for (const id of ["a", "b"]) {
      expect(await graph.invoke({}, onThread(id))).toEqual({ plain: ["x"], folded: ["y"] });
    }
  });

  test("a ReducedValue checks each write by its inputSchema", async () => {
    const tags = new ReducedValue(z.array(z.string()).default([]), {
      inputSchema: z.string().trim(),
      reducer: (all, one) => [...all, one],
    });
    const state = new StateSchema({ tags });
    const graph = chain({ one: () => ({ tags: " b " }) }, { state, checkpointer: await open() });
    expect(await graph.invoke({ tags: " a " }, thread)).toEqual({ tags: ["a", "b"] });
  });

  test.for([
    ["zod", z.number()],
    ["valibot", v.number()],
    ["an asynchronous schema", z.any().refine(async (value) => typeof value === "number")],
  ])("an update that fails %s names the node and the key", async ([, amount]) => {
    const state = new StateSchema({ amount });
    const graph = chain({ price: () => ({ amount: "12" }) }, { state, checkpointer: await open() });
    const error = await rejection(graph.invoke({ amount: 1 }, thread));
    expect(error).toMatchObject({ code: "INVALID_VALUE", node: "price", key: "amount" });
    if (graph.checkpointer) expect((await graph.getState(thread)).values).toEqual({ amount: 1 });
  });

  test.for([
    ["the class", new Overwrite(["only"])],
    ["the short plain form", { __overwrite__: ["only"] }],
    ["the typed plain form", { type: "__overwrite__", value: ["only"] }],
  ])("an Overwrite as %s beats earlier and later writes of its step", async ([, log]) => {
    const graph = parallel(
      { a: logs("a"), b: () => ({ log }), c: logs("c") },
      { checkpointer: await open() },
    );
    expect(await graph.invoke({ log: ["in"] }, thread)).toEqual({ log: ["only"] });
  });

  test("two Overwrites of a key in one step are an error", async () => {
    const reset = () => ({ log: new Overwrite([]) });
    const graph = parallel({ a: reset, b: reset }, { checkpointer: await open() });
    const error = await rejection(graph.invoke({}, thread));
    expect(error).toMatchObject({ code: "INVALID_CONCURRENT_GRAPH_UPDATE", key: "log" });
  });

  test("an UntrackedValue takes parallel writes only with guard: false", async () => {
    const nodes = { a: () => ({ scratch: "a" }), b: () => ({ scratch: "b" }) };
    const checkpointer = await open();
    const build = (guard) =>
      parallel(nodes, {
        state: new StateSchema({ scratch: new UntrackedValue(undefined, { guard }) }),
        checkpointer,
      });
    expect(await build(false).invoke({}, thread)).toEqual({ scratch: "b" });
    expect((await rejection(build(true).invoke({}, thread))).code).toBe("INVALID_CONCURRENT_GRAPH_UPDATE");
  });
});

withAndWithoutSaver("input, output and context schemas", (open) => {
  const keys = (...names) => Annotation.Root(Object.fromEntries(names.map((name) => [name, Annotation])));

  test("the caller and each node see their own keys", async () => {
    const draft = vi.fn(() => ({ notes: "n", secret: "s" }));
    const answer = vi.fn(() => ({ answer: "a" }));
    const graph = new StateGraph({
      state: keys("question", "notes"),
      input: keys("question"),
      output: keys("answer"),
    })
      .addNode("draft", draft)
      .addNode("answer", answer, { input: keys("secret") })
      .addEdge(START, "draft")
      .addEdge("draft", "answer")
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({ question: "q" }, thread)).toStrictEqual({ answer: "a" });
    expect(draft.mock.calls[0][0]).toStrictEqual({ question: "q" });
    expect(answer.mock.calls[0][0]).toStrictEqual({ secret: "s" });
    const error = await rejection(graph.invoke({ notes: "n" }, thread));
    expect(error).toMatchObject({ code: "UNKNOWN_STATE_KEY", key: "notes" });
  });

  test("the output is undefined if none of its keys was written", async () => {
    const graph = chain({ idle: () => {} }, { state: keys("a"), checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toBeUndefined();
  });

  test("the context is checked, and reaches nodes and routers", async () => {
    const graph = new StateGraph(keys("greeting"), z.object({ user: z.string() }))
      .addNode("ada", (_, { context }) => ({ greeting: `Hello, ${context.user}` }))
      .addConditionalEdges(START, (_, { context }) => context.user)
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({}, { ...thread, context: { user: "ada" } })).toEqual({
      greeting: "Hello, ada",
    });
    expect((await rejection(graph.invoke({}, { ...thread, context: { user: 1 } }))).code).toBe(
      "INVALID_CONTEXT",
    );
  });
});

onEachSaver("state keys across calls", (open) => {
  test.for([[5], [0], [null], [undefined]])("a default does not overwrite a stored %s", async ([stored]) => {
    const state = Annotation.Root({ limit: Annotation({ default: () => 10 }) });
    const build = async () => chain({ idle: () => {} }, { state, checkpointer: await open() });
    await (await build()).invoke({ limit: stored }, thread);
    expect(await (await build()).invoke({}, thread)).toStrictEqual({ limit: stored });
  });

  test("a default is made once for a thread", async () => {
    let made = 0;
    const state = Annotation.Root({ serial: Annotation({ default: () => ++made }) });
    const build = async () => chain({ idle: () => {} }, { state, checkpointer: await open() });
    const first = await (await build()).invoke({}, thread);
    expect((await (await build()).getState(thread)).values).toEqual(first);
    expect(await (await build()).invoke({}, thread)).toEqual(first);
  });

  test("a transform runs once for each write, across a pause and a reload", async () => {
    const doubled = z.number().transform((amount) => amount * 2);
    const state = new StateSchema({ given: doubled, written: doubled });
    const nodes = { ask: () => void interrupt("Go on?"), write: () => ({ written: 10 }) };
    await parallel(nodes, { state, checkpointer: await open() }).invoke({ given: 1 }, thread);
    const graph = parallel(nodes, { state, checkpointer: await open() });
    expect(await graph.invoke(resume(true), thread)).toEqual({ given: 2, written: 20 });
    expect((await graph.getState(thread)).values).toEqual({ given: 2, written: 20 });
  });

  const Connected = new StateSchema({ client: new UntrackedValue(), seen: z.any() });
  const connect = () => ({ client: { token: "hunter2", close() {} } });

  test("an UntrackedValue holds anything for one call, and is never stored", async () => {
    const checkpointer = await open();
    const nodes = {
      connect,
      use: ({ client }) => ({ seen: typeof client.close }),
      ask: () => void interrupt("Go on?"),
    };
    const graph = chain(nodes, { state: Connected, checkpointer });
    await graph.invoke({}, thread);
    expect(await graph.invoke(resume(true), thread)).toStrictEqual({ seen: "function" });
    expect(await storedText(checkpointer)).not.toContain("hunter2");
  });

  test("an UntrackedValue is not stored with a Send that carries the whole state", async () => {
    const checkpointer = await open();
    const graph = new StateGraph(Connected)
      .addNode({ connect, use: ({ client }) => ({ seen: typeof client.close }) })
      .addEdge(START, "connect")
      .addConditionalEdges("connect", (state) => new Send("use", state))
      .compile({ checkpointer });
    expect((await graph.invoke({}, thread)).seen).toBe("function");
    expect(await storedText(checkpointer)).not.toContain("hunter2");
  });
});
