import {
  Command,
  END,
  interrupt,
  MessagesAnnotation,
  Overwrite,
  removeMessage,
  Send,
  START,
  StateGraph,
  StateSchema,
} from "@perdure/core";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { rejection } from "../support/async.ts";
import { chain, failsOnce, logs, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";
import { asks, spy } from "./nesting.ts";
import { before, outline, reopening } from "./reopening.ts";

const edit = { log: ["edit"] };
const keysOf = (node) => new Set(node.mock.calls.map(([, runtime]) => runtime.idempotencyKey));

onEachSaver("updateState", (open) => {
  const line = () =>
    reopening(open, (options) => chain({ a: logs("a"), b: logs("b"), c: logs("c") }, options));
  async function stoppedBeforeB() {
    const graph = line();
    await graph.invoke({}, { ...thread, interruptBefore: ["b"] });
    return graph;
  }

  test.for([
    [
      "with no node, acts as the one that ran last",
      [edit],
      [2, "update", ["a", "edit"], ["b"]],
      "a edit b c",
    ],
    ["as the next node, skips it", [edit, "b"], [2, "update", ["a", "edit"], ["c"]], "a edit c"],
    ["as a node with null, only follows its edges", [null, "b"], [2, "update", ["a"], ["c"]], "a c"],
    ["as the last node, ends the run", [edit, "c"], [2, "update", ["a", "edit"], []], "a edit"],
    ["as START, starts again", [edit, START], [2, "update", ["a", "edit"], ["a"]], "a edit a b c"],
    ["with null and no node, makes an empty checkpoint", [null], [2, "update", ["a"], ["b"]], "a b c"],
    ["as END, clears the pending tasks", [null, END], [2, "update", ["a"], []], "a"],
    ["as __input__, acts as input", [edit, "__input__"], [2, "input", ["a"], [START]], "a edit a b c"],
    ["as __copy__, makes a fork", [null, "__copy__"], [2, "fork", ["a"], ["b"]], "a b c"],
    [
      "as __copy__ with pairs, updates the copy",
      [[[edit, "b"]], "__copy__"],
      [3, "update", ["a", "edit"], ["c"]],
      "a edit c",
    ],
    [
      "with an Overwrite, passes the reducer",
      [{ log: new Overwrite(["new"]) }],
      [2, "update", ["new"], ["b"]],
      "new b c",
    ],
    [
      "with a Command, adds its goto",
      [new Command({ update: edit, goto: "c" })],
      [2, "update", ["a", "edit"], ["b", "c"]],
      "a edit b c c",
    ],
  ])("%s", async ([, args, expected, log]) => {
    const graph = await stoppedBeforeB();
    const config = await graph.updateState(thread, ...args);
    const snapshot = await graph.getState(thread);
    expect([outline(snapshot), snapshot.config]).toEqual([expected, config]);
    expect(snapshot.status).toBe(snapshot.next.length > 0 ? "paused" : "done");
    expect((await graph.invoke(null, thread)).log.join(" ")).toBe(log);
  });

  test("an update is the checkpoint's child, and a copy its sibling", async () => {
    const graph = await stoppedBeforeB();
    const { config, parentConfig } = await graph.getState(thread);
    expect((await graph.getState(await graph.updateState(config, edit))).parentConfig).toEqual(config);
    expect((await graph.getState(await graph.updateState(config, null, "__copy__"))).parentConfig).toEqual(
      parentConfig,
    );
  });

  test("on a new thread, it acts as START", async () => {
    const graph = line();
    await graph.updateState(thread, edit);
    expect(await graph.getState(thread)).toMatchObject({ values: edit, next: ["a"] });
    expect((await graph.invoke(null, thread)).log).toEqual(["edit", "a", "b", "c"]);
  });

  test("several in a row keep acting as the same node", async () => {
    const graph = await stoppedBeforeB();
    for (const values of [edit, null, edit]) await graph.updateState(thread, values);
    expect((await graph.invoke(null, thread)).log).toEqual(["a", "edit", "edit", "b", "c"]);
  });

  test("from an earlier checkpoint, it forks with new keys", async () => {
    const b = spy("b");
    const graph = reopening(open, (options) => chain({ a: logs("a"), b }, options));
    await graph.invoke({}, thread);
    const history = await graph.history(thread);
    const config = await graph.updateState(before("b", history).config, edit);
    expect((await graph.history(thread)).slice(1)).toEqual(history);
    expect(await graph.invoke(null, config)).toEqual({ log: ["a", "edit", "b"] });
    expect(keysOf(b).size).toBe(2);
  });

  test("routers run, with the update and the context", async () => {
    const graph = reopening(open, (options) =>
      new StateGraph(State)
        .addNode({ a: logs("a"), work: ({ value }) => ({ log: [value] }) })
        .addEdge(START, "a")
        .addConditionalEdges("a", ({ value = [] }, { context }) =>
          value.map((item) => new Send("work", { value: item * context.factor })),
        )
        .compile(options),
    );
    await graph.invoke({}, thread);
    await graph.updateState({ ...thread, context: { factor: 10 } }, { value: [1, 2] });
    expect((await graph.invoke(null, thread)).log).toEqual(["a", 10, 20]);
  });

  test("messages can be added, edited and removed", async () => {
    const graph = reopening(open, (options) =>
      chain({ a: () => ({ messages: ["two"] }) }, { state: MessagesAnnotation, ...options }),
    );
    const [one, two] = (await graph.invoke({ messages: ["one"] }, thread)).messages;
    await graph.updateState(thread, {
      messages: [removeMessage(one.id), { ...two, content: "edited" }, "x"],
    });
    for (const content of ["y", "z"]) await graph.updateState(thread, { messages: [content] });
    expect((await graph.getState(thread)).values.messages.map(({ content }) => content)).toEqual([
      "edited",
      "x",
      "y",
      "z",
    ]);
  });

  test("the schema checks and transforms the values, once", async () => {
    const state = new StateSchema({ value: z.string().transform((text) => `${text}!`) });
    const graph = reopening(open, (options) => chain({ a: () => {} }, { state, ...options }));
    await graph.updateState(thread, { value: "x" }, "__input__");
    expect(await graph.invoke(null, thread)).toEqual({ value: "x!" });
    await graph.updateState(thread, { value: "y" });
    expect((await refusal(await open(), () => graph.updateState(thread, { value: 1 }))).code).toBe(
      "INVALID_VALUE",
    );
    expect((await graph.getState(thread)).values).toEqual({ value: "y!" });
  });

  test.for([
    ["an unknown node", [edit, "z"], "UNKNOWN_NODE"],
    ["an unknown key", [{ lgo: [] }], "UNKNOWN_STATE_KEY"],
    ["a value that cannot be stored", [{ value() {} }], "UNSTORABLE_VALUE"],
    ["values as END", [edit, END], "INVALID_INPUT"],
    ["a Command as __input__", [new Command({ resume: 1 }), "__input__"], "INVALID_INPUT"],
    ["values that are not pairs as __copy__", [edit, "__copy__"], "INVALID_INPUT"],
  ])("%s is refused, and nothing changes", async ([, args, code]) => {
    const graph = await stoppedBeforeB();
    expect((await refusal(await open(), () => graph.updateState(thread, ...args))).code).toBe(code);
  });

  test("after parallel nodes, it needs to be told the node", async () => {
    const graph = reopening(open, (options) => parallel({ a: logs("a"), b: logs("b") }, options));
    await graph.invoke({}, thread);
    const error = await refusal(await open(), () => graph.updateState(thread, edit));
    expect([error.code, error.name]).toEqual(["AMBIGUOUS_UPDATE", "InvalidUpdateError"]);
  });

  test("in a node, on its own thread, it is an error and not a deadlock", async () => {
    const graph = chain({ a: () => graph.updateState(thread, edit) }, { checkpointer: await open() });
    expect((await rejection(graph.invoke({}, thread))).code).toBe("THREAD_DEADLOCK");
  });
});

onEachSaver("updateState with a call pending", (open) => {
  test.for([
    ["values", () => [thread, edit], ["a", "edit", "ok: 1"]],
    ["null", () => [thread, null], ["a", "ok: 1"]],
    ["values and the latest checkpoint's config", ({ config }) => [config, edit], ["a", "edit", "ok: 1"]],
  ])("given %s, it keeps the call's key and its question", async ([, argsOf, log]) => {
    const ask = asks("ok");
    const graph = reopening(open, (options) => chain({ a: logs("a"), ask }, options));
    const { __interrupt__: interrupts } = await graph.invoke({}, thread);
    await graph.updateState(...argsOf(await graph.getState(thread)));
    expect(await graph.getState(thread)).toMatchObject({ status: "paused", next: ["ask"], interrupts });
    expect(await graph.invoke(resume({ [interrupts[0].id]: 1 }), thread)).toEqual({ log });
    expect(keysOf(ask).size).toBe(1);
  });

  test("a failed node keeps its key, and sees the repair", async () => {
    const b = vi.fn(failsOnce(new Error("Once."), ({ value }) => ({ log: [value] })));
    const graph = reopening(open, (options) => chain({ a: logs("a"), b }, options));
    await rejection(graph.invoke({}, thread));
    await graph.updateState(thread, { value: "repaired" });
    expect((await graph.invoke(null, thread)).log).toEqual(["a", "repaired"]);
    expect(keysOf(b).size).toBe(1);
  });

  test("an answer is not used if the update has changed the question", async () => {
    const graph = reopening(open, (options) =>
      chain({ pay: ({ value }) => ({ log: [interrupt(value)] }) }, options),
    );
    await graph.invoke({ value: 250 }, thread);
    await graph.updateState(thread, { value: 9000 });
    expect((await rejection(graph.invoke(resume("yes"), thread))).code).toBe("QUESTION_CHANGED");
  });

  test("the write of a node that finished beside it is kept, and comes first", async () => {
    const a = spy("a");
    const graph = reopening(open, (options) => parallel({ a, ask: asks("ok") }, options));
    await graph.invoke({}, thread);
    await graph.updateState(thread, edit, "ask");
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "edit"] });
    expect(a).toHaveBeenCalledTimes(1);
  });

  test("an update as the asking node withdraws the question", async () => {
    const graph = reopening(open, (options) => chain({ ask: asks("ok"), b: logs("b") }, options));
    const [{ id }] = (await graph.invoke({}, thread)).__interrupt__;
    await graph.updateState(thread, edit, "ask");
    expect((await rejection(graph.invoke(resume({ [id]: 1 }), thread))).code).toBe("NOTHING_TO_RESUME");
    expect(await graph.invoke(null, thread)).toEqual({ log: ["edit", "b"] });
  });
});
