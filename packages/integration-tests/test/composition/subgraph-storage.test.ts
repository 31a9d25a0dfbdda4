import { createHash } from "node:crypto";
import { interrupt, MessagesAnnotation, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { chain, logs, loop, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { storedText } from "../support/storage.ts";
import { before, reopening } from "./reopening.ts";

const KB = 1024;
const chat = { state: MessagesAnnotation };

/** A kilobyte of text that no other label gives. */
const text = (label) =>
  createHash("shake256", { outputLength: KB / 2 })
    .update(`${label}`)
    .digest("hex");
const reply = ({ messages }) => ({ messages: [["assistant", text(`reply ${messages.length}`)]] });
const agent = (options) => chain({ reply }, { ...chat, ...options });
const texts = (count) => Array.from({ length: count }, (_, at) => text(at));

onEachSaver("bytes stored", (open) => {
  const size = async () => (await storedText(await open())).length;

  test.for([
    ["as a node", () => agent()],
    ["two deep", () => chain({ inner: agent() }, chat)],
    ["that keeps its state", () => agent({ checkpointer: true })],
    ["called in a node that returns its whole result", () => (state) => agent().invoke(state)],
    [
      "called in a node that returns its last message",
      () => async (state) => ({ messages: (await agent().invoke(state)).messages.slice(-1) }),
    ],
    [
      "called with one more message in front",
      () =>
        async ({ messages }) => ({
          messages: (
            await agent().invoke({ messages: [["system", "Be brief."], ...messages] })
          ).messages.slice(-1),
        }),
    ],
    ["that pauses on every turn", () => chain({ reply, ask: () => void interrupt("ok") }, chat)],
  ])("a conversation through a subgraph %s grows with what was said", async ([, makeNode]) => {
    const TURNS = 40;
    const graph = reopening(open, (options) => chain({ agent: makeNode() }, { ...chat, ...options }));
    const sizes = [];
    for (let turn = 1; turn <= TURNS; turn++) {
      const output = await graph.invoke({ messages: [text(turn)] }, thread);
      if (output.__interrupt__) await graph.invoke(resume(true), thread);
      if (turn % (TURNS / 2) === 0) sizes.push(await size());
    }
    expect((await graph.getState(thread)).values.messages).toHaveLength(2 * TURNS);
    expect(sizes[1] / sizes[0]).toBeLessThan(2.6);
    expect(sizes[1]).toBeLessThan(4 * 2 * TURNS * KB);
  });

  test("a state that is sent to many subgraphs is stored once", async () => {
    const graph = new StateGraph(State)
      .addNode("sub", chain({ a: logs("a") }))
      .addConditionalEdges(START, ({ value }) => Array.from({ length: 20 }, () => new Send("sub", { value })))
      .compile({ checkpointer: await open() });
    await graph.invoke({ value: texts(100) }, thread);
    expect(await size()).toBeLessThan(150 * KB);
  });

  test("a long loop in a subgraph stores what it appends", async () => {
    const child = loop(150, ({ count }) => ({ log: [text(count)] }));
    const graph = reopening(open, (options) => chain({ child }, options));
    await graph.invoke({}, { ...thread, recursionLimit: 150 });
    expect((await graph.getState(thread)).values.log).toEqual(texts(150));
    expect(await size()).toBeLessThan(2.5 * 150 * KB);
  });

  test("a fork copies nothing, from the root or from a subgraph", async () => {
    const graph = reopening(open, (options) =>
      chain({ sub: chain({ a: logs("a"), b: logs("b") }) }, options),
    );
    await graph.invoke({ value: texts(100) }, thread);
    const outer = before("sub", await graph.history(thread));
    const inner = before("b", await graph.history(outer.tasks[0].state));
    const stored = await size();
    for (const { config } of [outer, inner]) {
      await graph.invoke(null, config);
      await graph.invoke(null, await graph.updateState(config, { log: ["edit"] }));
      await graph.updateState(config, null, "__copy__");
    }
    expect((await size()) - stored).toBeLessThan(20 * KB);
  });
});
