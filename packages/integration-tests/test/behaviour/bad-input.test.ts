import {
  Annotation,
  Command,
  interrupt,
  isPerdureError,
  MessagesValue,
  removeMessage,
  Send,
  StateSchema,
} from "@perdure/core";
import { expect, test } from "vitest";
import { z } from "zod";
import { rejection } from "../support/async.ts";
import { chain, loop, resume, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";

const MIB = 1024 * 1024;
const Order = new StateSchema({ amount: z.number(), notes: z.any(), messages: MessagesValue });

function nested(depth, core = "core") {
  let value = core;
  for (let level = 0; level < depth; level++) value = [value];
  return value;
}

onEachSaver("a call that is refused", (open) => {
  const ask = () => ({ notes: interrupt("Approve?") });

  const INPUTS = [
    ["a string", "hello", { code: "INVALID_INPUT" }],
    ["a list", [{ amount: 1 }], { code: "INVALID_INPUT" }],
    ["a Map", new Map([["amount", 1]]), { code: "INVALID_INPUT" }],
    ["an unknown key", { amout: 1 }, { code: "UNKNOWN_STATE_KEY", key: "amout" }],
    [
      "a __proto__ key",
      JSON.parse('{"__proto__": {"amount": 1}}'),
      { code: "UNKNOWN_STATE_KEY", key: "__proto__" },
    ],
    ["a value that fails its schema", { amount: "1" }, { code: "INVALID_VALUE", key: "amount" }],
    ["a value that its reducer refuses", { messages: removeMessage("z") }, { code: "INVALID_MESSAGE" }],
    ["a function", { notes: { run() {} } }, { code: "UNSTORABLE_VALUE", key: "notes" }],
    ["a value 501 levels deep", { notes: nested(501) }, { code: "VALUE_TOO_DEEP", key: "notes" }],
    ["a value 100,000 levels deep", { notes: nested(100_000) }, { code: "VALUE_TOO_DEEP", key: "notes" }],
    ["a value past 64 MiB", { notes: "x".repeat(64 * MIB + 1) }, { code: "VALUE_TOO_LARGE", key: "notes" }],
    ["an empty Command", new Command({}), { code: "EMPTY_INPUT" }],
    [
      "a goto to an unknown node",
      new Command({ goto: "nowhere" }),
      { code: "UNKNOWN_NODE", node: "nowhere" },
    ],
    [
      "a Send of a function",
      new Command({ goto: new Send("ask", { run() {} }) }),
      { code: "UNSTORABLE_VALUE" },
    ],
  ];
  const ANSWERS = [
    ["an answer that cannot be stored", resume({ run() {} }), { code: "UNSTORABLE_VALUE" }],
    [
      "an answer with an unknown key",
      new Command({ resume: 1, update: { amout: 1 } }),
      { code: "UNKNOWN_STATE_KEY" },
    ],
    [
      "an answer with a refused update",
      new Command({ resume: 1, update: { messages: 7 } }),
      { code: "INVALID_MESSAGE" },
    ],
  ];

  test.for([...INPUTS, ["null", null, { code: "EMPTY_INPUT" }]])(
    "for %s creates no thread",
    async ([, input, expected]) => {
      const checkpointer = await open();
      const graph = chain({ ask }, { state: Order, checkpointer });
      const error = await refusal(checkpointer, () => graph.invoke(input, thread));
      expect(error).toMatchObject(expected);
      expect(isPerdureError(error, expected.code)).toBe(true);
    },
  );

  test.for([...INPUTS, ...ANSWERS])(
    "for %s leaves a paused thread as it was",
    async ([, input, expected]) => {
      const checkpointer = await open();
      const graph = chain({ ask }, { state: Order, checkpointer });
      await graph.invoke({ amount: 5 }, thread);
      expect(await refusal(checkpointer, () => graph.invoke(input, thread))).toMatchObject(expected);
      expect(await graph.invoke(resume("yes"), thread)).toEqual({ amount: 5, notes: "yes", messages: [] });
    },
  );

  test.for([
    [{ recursion_limit: 5 }, "recursionLimit"],
    [{ interrupt_before: ["ask"] }, "interruptBefore"],
    [{ stream_mode: "values" }, "streamMode"],
    [{ contxt: {} }, "context"],
    [{ recursionLimit: 0 }, "recursionLimit"],
    [{ recursionLimit: "5" }, "recursionLimit"],
    [{ streamMode: "value" }, "streamMode"],
    [{ signal: new AbortController() }, "signal"],
  ])("for the option %j names %s", async ([options, right]) => {
    const checkpointer = await open();
    const graph = chain({ ask }, { state: Order, checkpointer });
    for (const method of ["invoke", "stream"]) {
      const error = await refusal(checkpointer, () => graph[method]({}, { ...thread, ...options }));
      expect(error.code).toBe("INVALID_OPTION");
      expect(error.message).toContain(right);
    }
  });
});

withAndWithoutSaver("a bad update", (open) => {
  test("with an unknown key names the node, the key and the nearest one", async () => {
    const graph = chain({ price: () => ({ amout: 1 }) }, { state: Order, checkpointer: await open() });
    const fromNode = await rejection(graph.invoke({}, thread));
    expect(fromNode).toMatchObject({ code: "UNKNOWN_STATE_KEY", node: "price", key: "amout" });
    const fromInput = await rejection(graph.invoke({ amout: 1 }, thread));
    for (const { message } of [fromNode, fromInput]) expect(message).toContain('Did you mean "amount"?');
  });

  test.for([
    ["a string", "done"],
    ["a number", 1],
    ["a list with no Command", [{ amount: 1 }]],
    ["a Date", new Date(0)],
    ["a Command with resume", resume(1)],
  ])("that is %s names the node", async ([, result]) => {
    const graph = chain({ price: () => result }, { state: Order, checkpointer: await open() });
    const error = await rejection(graph.invoke({}, thread));
    expect(error).toMatchObject({ code: "INVALID_GRAPH_NODE_RETURN_VALUE", node: "price" });
  });
});

onEachSaver("limits", (open) => {
  const write = async (value) => chain({ write: () => ({ value }) }, { checkpointer: await open() });

  test("a value may be 500 levels deep, and no more", async () => {
    await (await write(nested(500))).invoke({}, thread);
    const graph = await write(nested(501));
    expect(await rejection(graph.invoke({}, thread))).toMatchObject({
      code: "VALUE_TOO_DEEP",
      node: "write",
      key: "value",
    });
    expect((await graph.getState(thread)).values.value).toEqual(nested(500));
  });

  test("depth counts through a part that appears twice", async () => {
    const part = nested(400);
    const error = await rejection((await write([part, nested(400, part)])).invoke({}, thread));
    expect(error.code).toBe("VALUE_TOO_DEEP");
  });

  test("depth counts when it builds up over steps", async () => {
    const graph = loop(10, ({ value }) => ({ value: nested(100, value) }), { checkpointer: await open() });
    expect((await rejection(graph.invoke({}, thread))).code).toBe("VALUE_TOO_DEEP");
    expect((await graph.getState(thread)).values.count).toBe(5);
  });

  test("a write past 64 MiB is refused, in one piece or in many", async () => {
    for (const value of [new Uint8Array(64 * MIB + 1), Array(65).fill("x".repeat(MIB))]) {
      const graph = await write(value);
      expect(await rejection(graph.invoke({}, thread))).toMatchObject({
        code: "VALUE_TOO_LARGE",
        node: "write",
        key: "value",
      });
      expect((await graph.getState(thread)).values).toEqual({ log: [] });
    }
  });

  test("a write just under 64 MiB is stored", async () => {
    const value = "x".repeat(64 * MIB - 100);
    await (await write(value)).invoke({}, thread);
    expect((await (await write()).getState(thread)).values.value === value).toBe(true);
  });

  test("what a reducer makes is checked too", async () => {
    const state = Annotation.Root({ handlers: Annotation({ reducer: () => [() => {}], default: () => [] }) });
    const graph = chain({ add: () => ({ handlers: "one" }) }, { state, checkpointer: await open() });
    expect(await rejection(graph.invoke({}, thread))).toMatchObject({
      code: "UNSTORABLE_VALUE",
      key: "handlers",
    });
    expect(await graph.getState(thread)).toMatchObject({ status: "failed", values: { handlers: [] } });
  });

  test("a question that cannot be stored fails its node", async () => {
    const graph = chain({ ask: () => interrupt({ run() {} }) }, { checkpointer: await open() });
    expect(await rejection(graph.invoke({}, thread))).toMatchObject({
      code: "UNSTORABLE_VALUE",
      node: "ask",
    });
  });
});
