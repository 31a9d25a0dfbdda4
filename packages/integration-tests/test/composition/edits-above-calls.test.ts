import { Annotation, interrupt, MessagesAnnotation } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { chain, resume, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { nest, spy } from "./nesting.ts";
import { reopening } from "./reopening.ts";

const questions = ({ __interrupt__: interrupts }) => interrupts.map(({ value }) => value);
const confirm = (amount) => `${amount}: ${interrupt(`pay ${amount}`)}`;
const confirming = () => chain({ confirm: ({ value }) => ({ log: [confirm(value)] }) });

const PAYERS = {
  "a subgraph node": confirming,
  "a subgraph node three deep": () => nest(confirming(), "as a node", 2),
  "a called subgraph": () => (state) => confirming().invoke({ value: state.value }),
  "a task": () => async (state) => ({ log: [await task("confirm", confirm)(state.value)] }),
};

onEachSaver("updateState above a call that is under way", (open) => {
  const build = (pay) => reopening(open, (options) => chain({ plan: () => ({}), pay }, options));

  test.for(Object.keys(PAYERS))("%s asks about the new value alone", async (kind) => {
    const graph = build(PAYERS[kind]());
    await graph.invoke({ value: 9000 }, thread);
    await graph.updateState(thread, { value: 250 });
    expect(questions(await graph.invoke(null, thread))).toEqual(["pay 250"]);
    expect(await graph.invoke(resume("yes"), thread)).toEqual({ value: 250, log: ["250: yes"] });
  });

  test.for(Object.keys(PAYERS))("%s refuses an answer to the old value", async (kind) => {
    const graph = build(PAYERS[kind]());
    await graph.invoke({ value: 9000 }, thread);
    await graph.updateState(thread, { value: 250 });
    await expect(graph.invoke(resume("yes"), thread)).rejects.toMatchObject({ code: "QUESTION_CHANGED" });
    expect((await graph.getState(thread)).interrupts.map(({ value }) => value)).toEqual(["pay 250"]);
  });

  test("a subgraph node sees the update, repeats nothing and hands back only its own writes", async () => {
    const first = spy("first");
    const graph = build(chain({ first, ask: ({ log }) => ({ log: [`${interrupt("ok")} after ${log}`] }) }));
    await graph.invoke({ log: ["in"] }, thread);
    await graph.updateState(thread, { log: ["edit"] });
    expect((await graph.invoke(resume("yes"), thread)).log).toEqual([
      "in",
      "edit",
      "first",
      "yes after in,first,edit",
    ]);
    expect(first).toHaveBeenCalledOnce();
  });

  test("a message that is added has one id in both graphs", async () => {
    const state = Annotation.Root({ ...MessagesAnnotation.spec, seen: Annotation });
    const child = chain({ ask: ({ messages }) => ({ seen: interrupt("ok") && messages }) }, { state });
    const graph = reopening(open, (options) => chain({ child }, { ...options, state }));
    await graph.invoke({ messages: [] }, thread);
    await graph.updateState(thread, { messages: [{ role: "user", content: "more" }] });
    const { messages, seen } = await graph.invoke(resume(true), thread);
    expect(messages).toHaveLength(1);
    expect(seen).toEqual(messages);
  });

  test("it mends a subgraph node that failed on its input", async () => {
    const graph = build(chain({ parse: ({ value }) => ({ log: [JSON.parse(value)] }) }));
    await expect(graph.invoke({ value: "{" }, thread)).rejects.toThrow(SyntaxError);
    await graph.updateState(thread, { value: "1" });
    expect((await graph.invoke(null, thread)).log).toEqual([1]);
  });

  test("a subgraph that keeps its state still has it when its input changes", async () => {
    const child = chain({ idle: () => ({}) }, { checkpointer: true });
    const graph = build(async ({ value }) => {
      const { log } = await child.invoke({ log: [value] });
      if (value === 2) interrupt("ok");
      return { value: log };
    });
    for (const value of [1, 2]) await graph.invoke({ value }, thread);
    await graph.updateState(thread, { value: 3 });
    expect((await graph.invoke(null, thread)).value).toEqual([1, 2, 3]);
    expect((await graph.invoke({ value: 4 }, thread)).value).toEqual([1, 2, 3, 4]);
  });

  test("a replay of the update's checkpoint calls and asks anew", async () => {
    const count = vi.fn(() => 1);
    const graph = build(async () => ({
      log: [await task("count", count)(), interrupt("first"), interrupt("second")],
    }));
    await graph.invoke({}, thread);
    await graph.invoke(resume(1), thread);
    const updated = await graph.updateState(thread, { value: 1 });
    await graph.invoke(resume(2), thread);
    expect(questions(await graph.invoke(null, updated))).toEqual(["first"]);
    expect(count).toHaveBeenCalledTimes(2);
  });
});
