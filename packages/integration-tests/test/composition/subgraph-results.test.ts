import {
  Annotation,
  interrupt,
  MessagesAnnotation,
  Overwrite,
  REMOVE_ALL_MESSAGES,
  ReducedValue,
  removeMessage,
  Send,
  START,
  StateGraph,
  StateSchema,
  UntrackedValue,
} from "@perdure/core";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { rejection } from "../support/async.ts";
import { chain, list, logs, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { asks } from "./nesting.ts";
import { reopening } from "./reopening.ts";

const sum = () => Annotation({ reducer: (total, more) => total + more, default: () => 0 });
const chat = { state: MessagesAnnotation };
const message = (id, content = id) => ({ id, role: "user", content });
const says =
  (...messages) =>
  () => ({ messages });
const contents = ({ messages }) => messages.map(({ content }) => content);

/** `leaf` under so many more graphs of the same state. */
const wrap = (leaf, levels, state) =>
  levels === 0 ? leaf : chain({ sub: wrap(leaf, levels - 1, state) }, { state });

withAndWithoutSaver("what a subgraph hands back", (open) => {
  const run = async (sub, input, state = State) =>
    chain({ sub }, { state, checkpointer: await open() }).invoke(input, thread);

  test.for([0, 2])(
    "under %i more levels, a key with two reducers gets its own writes, in order",
    async (levels) => {
      const state = Annotation.Root({ log: list(), total: sum() });
      const leaf = chain(
        { a: () => ({ log: ["a"], total: 1 }), b: () => ({ log: ["b"], total: 2 }) },
        { state },
      );
      expect(await run(wrap(leaf, levels, state), { log: ["in"], total: 10 }, state)).toEqual({
        log: ["in", "a", "b"],
        total: 13,
      });
    },
  );

  test("with a reducer on one side only, it is the final value, once", async () => {
    const reduced = Annotation.Root({ total: sum() });
    const plain = Annotation.Root({ total: Annotation });
    const nodes = { a: () => ({ total: 1 }), b: () => ({ total: 2 }) };
    expect(await run(chain(nodes, { state: plain }), { total: 10 }, reduced)).toEqual({ total: 12 });
    expect(await run(chain(nodes, { state: reduced }), { total: 10 }, plain)).toEqual({ total: 13 });
  });

  test("keys that it did not write are not written, so parallel subgraphs do not clash", async () => {
    const nodes = {
      x: chain({ a: logs("x") }),
      y: chain({ a: logs("y") }),
      z: chain({ a: () => ({ value: 2 }) }),
    };
    const graph = parallel(nodes, { checkpointer: await open() });
    expect(await graph.invoke({ log: ["in"], value: 1 }, thread)).toEqual({
      log: ["in", "x", "y"],
      value: 2,
    });
  });

  test("two subgraphs that write one plain key clash, even with the value that it had", async () => {
    const child = chain({ a: ({ value }) => ({ value }) });
    const graph = parallel({ x: child, y: child }, { checkpointer: await open() });
    expect((await rejection(graph.invoke({ value: 1 }, thread))).code).toBe(
      "INVALID_CONCURRENT_GRAPH_UPDATE",
    );
  });

  test("a default of the child's is not a write, and undefined is one", async () => {
    const state = Annotation.Root({ value: Annotation({ default: () => "child's" }) });
    expect(await run(chain({ a: () => {} }, { state }), {})).toStrictEqual({ log: [] });
    expect(await run(chain({ a: () => ({ value: undefined }) }), { value: 1 })).toStrictEqual({
      log: [],
      value: undefined,
    });
  });

  test.for([0, 2])("under %i more levels, an Overwrite replaces the parent's value", async (levels) => {
    const leaf = chain({ a: logs("a"), reset: () => ({ log: new Overwrite(["reset"]) }), b: logs("b") });
    expect(await run(wrap(leaf, levels, State), { log: ["in"] })).toEqual({ log: ["reset", "b"] });
  });

  test("the input of a Send is not handed back", async () => {
    const graph = new StateGraph(State)
      .addNode("sub", chain({ a: ({ log }) => ({ log: [`saw ${log}`] }) }))
      .addConditionalEdges(START, () => [1, 2].map((value) => new Send("sub", { log: [value], value })))
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["saw 1", "saw 2"] });
  });

  test.for([
    ["as a node", (child) => child],
    ["with its whole result returned", (child) => (state) => child.invoke(state)],
  ])("%s, shared keys cross and the rest stay", async ([, toNode]) => {
    const a = vi.fn(({ shared }) => ({ shared: shared + 1, inner: "child's" }));
    const child = chain({ a }, { state: Annotation.Root({ shared: Annotation, inner: Annotation }) });
    const state = Annotation.Root({ shared: Annotation, outer: Annotation });
    expect(await run(toNode(child), { shared: 1, outer: "parent's" }, state)).toEqual({
      shared: 2,
      outer: "parent's",
    });
    expect(a.mock.calls[0][0]).toEqual({ shared: 1 });
  });

  test("a misspelt key beside a child's result is still an error", async () => {
    const error = await rejection(
      run(async () => ({ ...(await chain({ a: logs("a") }).invoke({})), valeu: 1 }), {}),
    );
    expect([error.code, error.key]).toEqual(["UNKNOWN_STATE_KEY", "valeu"]);
  });

  test("the child's input and output keys limit what crosses", async () => {
    const a = vi.fn(() => ({ log: ["a"], value: 2 }));
    const keys = Annotation.Root({ value: State.spec.value });
    const child = new StateGraph(State, { input: keys, output: keys })
      .addNode("a", a)
      .addEdge(START, "a")
      .compile();
    expect(await run(child, { log: ["in"], value: 1 })).toEqual({ log: ["in"], value: 2 });
    expect(a.mock.calls[0][0]).toEqual({ log: [], value: 1 });
  });

  test("an untracked value crosses as it is, both ways", async () => {
    const state = new StateSchema({ client: new UntrackedValue(), made: new UntrackedValue() });
    const client = { call() {} };
    const output = await run(
      chain({ a: (given) => ({ made: given.client.call }) }, { state }),
      { client },
      state,
    );
    expect(output.made).toBe(client.call);
  });

  test.for([0, 2])("under %i more levels, transforms run once", async (levels) => {
    const loud = z.string().transform((text) => `${text}!`);
    const state = new StateSchema({
      given: loud,
      written: loud,
      log: new ReducedValue(z.array(z.string()).default([]), {
        inputSchema: z.array(loud),
        reducer: (all, more) => [...all, ...more],
      }),
    });
    const leaf = chain({ a: ({ given, log }) => ({ written: `${given} ${log}`, log: ["a"] }) }, { state });
    expect(await run(wrap(leaf, levels, state), { given: "given", log: ["in"] }, state)).toEqual({
      given: "given!",
      written: "given! in!!",
      log: ["in!", "a!"],
    });
  });

  test("a reduced key whose updates are not of its value's type crosses", async () => {
    const state = new StateSchema({
      log: new ReducedValue(z.array(z.string()).default([]), {
        inputSchema: z.string(),
        reducer: (all, one) => [...all, one],
      }),
    });
    const child = chain({ a: ({ log }) => ({ log: `saw ${JSON.stringify(log)}` }) }, { state });
    expect(await run(child, { log: "in" }, state)).toEqual({ log: ["in", 'saw ["in"]'] });
  });

  test("what it hands back must pass the parent's schema", async () => {
    const error = await rejection(
      run(chain({ a: () => ({ value: "text" }) }), {}, new StateSchema({ value: z.number() })),
    );
    expect([error.code, error.node, error.key]).toEqual(["INVALID_VALUE", "sub", "value"]);
  });

  test.for([0, 2])("under %i more levels, removals and edits of messages cross", async (levels) => {
    const leaf = chain(
      {
        a: says(removeMessage("1"), message("2", "edited"), message("draft")),
        b: says(removeMessage("draft"), message("4")),
      },
      chat,
    );
    const input = { messages: ["1", "2", "3"].map((id) => message(id)) };
    expect(contents(await run(wrap(leaf, levels, MessagesAnnotation), input, MessagesAnnotation))).toEqual([
      "edited",
      "3",
      "4",
    ]);
  });

  test("a removal of all messages crosses", async () => {
    const child = chain({ a: says("lost"), b: says(removeMessage(REMOVE_ALL_MESSAGES), "summary") }, chat);
    expect(contents(await run(child, { messages: ["old"] }, MessagesAnnotation))).toEqual(["summary"]);
  });

  test.for([0, 2])("under %i more levels, messages keep the ids that the child gave them", async (levels) => {
    const tidy = vi.fn(({ messages }) => ({ messages: [removeMessage(messages[1].id)] }));
    const leaf = chain({ a: says("draft", "one"), b: says("two"), tidy }, chat);
    const { messages } = await run(
      wrap(leaf, levels, MessagesAnnotation),
      { messages: ["in"] },
      MessagesAnnotation,
    );
    expect(messages).toEqual(tidy.mock.calls[0][0].messages.toSpliced(1, 1));
  });
});

onEachSaver("what a subgraph hands back after a pause", (open) => {
  test("it includes the writes from before the pause, and the parent has none until then", async () => {
    const child = chain({ a: () => ({ log: ["a"], value: new Date(5) }), x: asks("x"), y: asks("y") });
    const graph = reopening(open, (options) => chain({ sub: wrap(child, 1, State) }, options));
    expect((await graph.invoke({ log: ["in"] }, thread)).log).toEqual(["in"]);
    await graph.invoke(resume(1), thread);
    expect(await graph.invoke(resume(2), thread)).toEqual({
      log: ["in", "a", "x: 1", "y: 2"],
      value: new Date(5),
    });
  });

  test.for([
    [
      "inside it",
      (nodes, ask, options) =>
        chain({ sub: wrap(chain({ ...nodes, ask }, chat), 1, MessagesAnnotation) }, options),
    ],
    [
      "beside it",
      (nodes, ask, options) =>
        parallel({ sub: wrap(chain(nodes, chat), 1, MessagesAnnotation), ask }, options),
    ],
  ])("with the pause %s, messages keep their ids and removals hold", async ([, build]) => {
    const tidy = vi.fn(({ messages }) => ({ messages: [removeMessage(messages[1].id)] }));
    const nodes = { a: says("draft", "one"), b: says("two"), tidy };
    const graph = reopening(open, (options) =>
      build(nodes, () => void interrupt("ok"), { ...chat, ...options }),
    );
    await graph.invoke({ messages: ["in"] }, thread);
    const output = await graph.invoke(resume(1), thread);
    expect(output.messages).toEqual(tidy.mock.calls[0][0].messages.toSpliced(1, 1));
    expect((await graph.getState(thread)).values).toEqual(output);
  });

  test("transforms still run once", async () => {
    const state = new StateSchema({ value: z.string().transform((text) => `${text}!`) });
    const child = chain(
      { a: ({ value }) => ({ value: `${value} a` }), ask: () => void interrupt("ok") },
      { state },
    );
    const graph = reopening(open, (options) => chain({ child }, { state, ...options }));
    await graph.invoke({ value: "in" }, thread);
    expect(await graph.invoke(resume(1), thread)).toEqual({ value: "in! a!" });
  });
});
