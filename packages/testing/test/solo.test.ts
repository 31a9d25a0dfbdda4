import { Annotation, Command, END, interrupt, Send, START, StateGraph } from "@perdure/core";
import { sleep } from "@perdure/durable";
import { task } from "@perdure/functional";
import { expect, expectTypeOf, test } from "vitest";
import { runNode, runRouter } from "../src/index.ts";
import { DAY } from "./bank.ts";

const State = Annotation.Root({
  cents: Annotation<number>,
  notes: Annotation<string[]>({ reducer: (all, more) => [...all, ...more], default: () => ["new"] }),
});
const Context = Annotation.Root({ limit: Annotation<number> });
const double = task("double", (cents: number) => cents * 2);
const child = new StateGraph(State)
  .addNode("inner", () => ({ notes: ["inner"] }))
  .addEdge(START, "inner")
  .compile();
const graph = new StateGraph(State, { context: Context, interrupt: interrupt<number, boolean> })
  .addNode("double", async ({ cents }) => ({ cents: await double(cents), notes: ["doubled"] }))
  .addNode("review", ({ cents }, { context, interrupt }) =>
    cents <= context.limit || interrupt(cents)
      ? new Command({ update: { notes: ["ok"] }, goto: "fail" })
      : undefined,
  )
  .addNode("fail", () => JSON.parse("{") as undefined, { errorHandler: () => ({}) })
  .addNode("sent", ({ note }: { note: string }) => ({ notes: [note] }))
  .addNode("nap", () => sleep(DAY))
  .addNode("up", () => new Command({ graph: Command.PARENT, goto: "above" }))
  .addNode("child", child)
  .addConditionalEdges(START, () => [new Send("sent", { note: "hi" }), "double"])
  .addConditionalEdges("double", ({ cents }, { interrupt }) => cents > 0 || interrupt(cents), {
    true: "review",
    false: END,
  })
  .addEdge("double", "fail")
  .compile({ interruptBefore: "*" });

test("a node gives its update and the state after it, and nothing else runs", async () => {
  const { status, update, state, goto } = await runNode(graph, "double", { cents: 2, notes: ["old"] });
  expect({ status, update, goto }).toEqual({
    status: "done",
    update: { cents: 4, notes: ["doubled"] },
    goto: [],
  });
  expect(state).toEqual({ cents: 4, notes: ["old", "doubled"] });
  expectTypeOf(state).toEqualTypeOf<typeof State.State>();
  expectTypeOf(update?.cents).toExtend<number | object | undefined>();
});

test("a node that asks gives its question, or with an answer its route", async () => {
  const context = { limit: 200 };
  const asked = await runNode(graph, "review", { cents: 250 }, { context });
  expect(asked).toMatchObject({ status: "paused", update: undefined, interrupts: [{ value: 250 }] });
  expectTypeOf(asked.interrupts[0]?.value).toEqualTypeOf<number | undefined>();
  expect(await runNode(graph, "review", { cents: 250 }, { context, answers: [true] })).toMatchObject({
    update: { notes: ["ok"] },
    goto: ["fail"],
  });
  expect((await runNode(graph, "review", { cents: 250 }, { context, answers: [false] })).update).toEqual({});
  await expect(runNode(graph, "review", { cents: 1 }, { context, answers: [true] })).rejects.toMatchObject({
    code: "UNUSED_ANSWER",
  });
});

test("sent input, subgraphs, waits, commands to the parent and errors", async () => {
  expect((await runNode(graph, "sent", {}, { input: { note: "hi" } })).state.notes).toEqual(["new", "hi"]);
  expect((await runNode(graph, "child", {})).state.notes).toEqual(["new", "inner"]);
  expect((await runNode(graph, "nap", {})).status).toBe("sleeping");
  expect((await runNode(graph, "up", {})).toParent).toMatchObject([{ goto: ["above"] }]);
  await expect(runNode(graph, "fail", {})).rejects.toThrow(SyntaxError);
});

test("a router gives nodes and sends, or its question", async () => {
  expect((await runRouter(graph, "double", { cents: 1 })).goto).toEqual(["review"]);
  expect((await runRouter(graph, START, {})).goto).toEqual([new Send("sent", { note: "hi" }), "double"]);
  expect(await runRouter(graph, "double", { cents: 0 })).toMatchObject({
    status: "paused",
    interrupts: [{ value: 0 }],
  });
  expect((await runRouter(graph, "double", { cents: 0 }, { answers: [false] })).goto).toEqual([END]);
  await expect(runRouter(graph, "review", {})).rejects.toMatchObject({ code: "NO_ROUTER" });
});

test("a misspelt node, key or option neither compiles nor runs", async () => {
  // @ts-expect-error
  await expect(runNode(graph, "duble", {})).rejects.toThrow('Did you mean "double"?');
  // @ts-expect-error
  await expect(runNode(graph, "double", { cent: 1 })).rejects.toThrow('"cents"');
  // @ts-expect-error
  await expect(runRouter(graph, "double", {}, { contxt: {} })).rejects.toThrow('Did you mean "context"?');
});
