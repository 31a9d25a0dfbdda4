import {
  addMessages,
  interrupt,
  MessagesAnnotation,
  MessagesValue,
  REMOVE_ALL_MESSAGES,
  removeMessage,
  START,
  StateGraph,
  StateSchema,
} from "@perdure/core";
import { describe, expect, test } from "vitest";
import { rejection, thrownBy } from "../support/async.ts";
import { chain, parallel, resume, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";

const message = (id, content = id) => Object.freeze({ id, role: "user", content });

describe("addMessages", () => {
  const conversation = Object.freeze([message("a"), message("b"), message("c")]);

  test("appends, replaces in place and removes", () => {
    const update = [message("d"), message("a", "edited"), removeMessage("b")];
    expect(addMessages(conversation, update)).toEqual([message("a", "edited"), message("c"), message("d")]);
  });

  test("takes a text, a pair and an object, and gives each an id of its own", () => {
    const merged = addMessages(
      [],
      ["hi", ["assistant", "hello"], { role: "tool", content: "1", callId: "x" }],
    );
    const id = expect.any(String);
    expect(merged).toEqual([
      { id, role: "user", content: "hi" },
      { id, role: "assistant", content: "hello" },
      { id, role: "tool", content: "1", callId: "x" },
    ]);
    expect(new Set(merged.map((one) => one.id)).size).toBe(3);
  });

  test("removing all keeps only what follows in the update", () => {
    const update = [message("d"), removeMessage(REMOVE_ALL_MESSAGES), message("e")];
    expect(addMessages(conversation, update)).toEqual([message("e")]);
  });

  test.for([
    ["a removal of an unknown id", removeMessage("z")],
    ["a number", 7],
    ["an object with no role", { content: "hi" }],
  ])("refuses %s", ([, update]) => {
    expect(thrownBy(() => addMessages(conversation, [update])).code).toBe("INVALID_MESSAGE");
  });
});

onEachSaver("messages in state", (open) => {
  const state = MessagesAnnotation;
  const reply = () => ({ messages: { role: "assistant", content: "hello" } });

  test.for([
    ["MessagesAnnotation", MessagesAnnotation],
    ["MessagesValue", new StateSchema({ messages: MessagesValue })],
  ])("%s keeps a conversation across turns, with distinct ids", async ([, state]) => {
    const build = async () => chain({ reply }, { state, checkpointer: await open() });
    const first = await (await build()).invoke({ messages: "hi" }, thread);
    const { messages } = await (await build()).invoke({ messages: "hi" }, thread);
    expect(messages.map(({ content }) => content)).toEqual(["hi", "hello", "hi", "hello"]);
    expect(messages.slice(0, 2)).toEqual(first.messages);
    expect(new Set(messages.map(({ id }) => id)).size).toBe(4);
  });

  test("edits and removals are stored", async () => {
    const edit = () => ({ messages: [removeMessage("a"), message("b", "edited")] });
    await chain({ edit }, { state, checkpointer: await open() }).invoke(
      { messages: [message("a"), message("b"), message("c")] },
      thread,
    );
    const { values } = await chain({ edit }, { state, checkpointer: await open() }).getState(thread);
    expect(values).toEqual({ messages: [message("b", "edited"), message("c")] });
  });

  test("an assigned id is the same in a router, at a pause, in getState and after the resume", async () => {
    const routed = [];
    const build = async () =>
      new StateGraph(state)
        .addNode({ reply, ask: () => void interrupt("Go on?") })
        .addEdge(START, "reply")
        .addEdge(START, "ask")
        .addConditionalEdges("reply", ({ messages }) => {
          routed.push(messages);
          return [];
        })
        .compile({ checkpointer: await open() });
    const { messages } = await (await build()).invoke({ messages: "hi" }, thread);
    expect(messages).toHaveLength(2);
    expect(routed).toEqual([messages]);
    expect((await (await build()).getState(thread)).values).toEqual({ messages });
    expect(await (await build()).invoke(resume(true), thread)).toEqual({ messages });
  });

  test("one object that two nodes return becomes two messages, and is not changed", async () => {
    const greeting = { role: "assistant", content: "hello" };
    const greet = () => ({ messages: greeting });
    const graph = parallel({ a: greet, b: greet }, { state, checkpointer: await open() });
    expect((await graph.invoke({}, thread)).messages).toHaveLength(2);
    expect(greeting).toStrictEqual({ role: "assistant", content: "hello" });
  });

  test("a bad message from a node names the node and the key", async () => {
    const graph = chain(
      { prune: () => ({ messages: removeMessage("z") }) },
      { state, checkpointer: await open() },
    );
    const error = await rejection(graph.invoke({}, thread));
    expect(error).toMatchObject({ code: "INVALID_MESSAGE", node: "prune", key: "messages" });
  });
});
