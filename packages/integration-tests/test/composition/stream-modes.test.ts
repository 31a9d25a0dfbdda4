import { getWriter, MessagesAnnotation, removeMessage, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { collect, hold, rejection } from "../support/async.ts";
import { chain, logs, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { asks } from "./nesting.ts";
import { outline, reopening } from "./reopening.ts";

const chat = { state: MessagesAnnotation };
const inMode = (streamMode) => ({ ...thread, streamMode });

withAndWithoutSaver("stream modes", (open) => {
  const build = async (nodes, options) => chain(nodes, { ...options, checkpointer: await open() });

  test("custom gives what nodes write, falsy values too, while they run", async () => {
    const busy = hold();
    const a = async (_, { writer }) => {
      writer("first");
      await busy.wait();
      for (const chunk of [0, null, undefined]) getWriter()(chunk);
    };
    const stream = await (await build({ a })).stream({}, inMode("custom"));
    expect((await stream.next()).value).toBe("first");
    busy.release();
    expect(await collect(stream)).toEqual([0, null, undefined]);
  });

  test("a writer that is kept after its node has returned writes nothing", async () => {
    const kept = {};
    const a = (_, { writer }) => {
      kept.writer = writer;
    };
    const b = (_, { writer }) => {
      kept.writer("late");
      writer("b");
    };
    expect(await collect((await build({ a, b })).stream({}, inMode("custom")))).toEqual(["b"]);
  });

  test("tools gives what nodes report, and emitting with nobody listening is harmless", async () => {
    const events = [
      { event: "on_tool_start", toolCallId: "1", name: "search", input: { query: "x" } },
      { event: "on_tool_event", toolCallId: "1", name: "search", data: 0.5 },
      { event: "on_tool_end", toolCallId: "1", name: "search", output: [] },
      { event: "on_tool_error", name: "fetch", error: new Error("Gone.") },
    ];
    const a = (_, { streamTool, streamMessage, writer }) => {
      for (const event of events) streamTool(event);
      streamMessage("token");
      writer("chunk");
    };
    const graph = await build({ a });
    expect(await collect(graph.stream({}, inMode("tools")))).toEqual(events);
    expect(await graph.invoke({}, thread)).toEqual({ log: [] });
  });

  test("messages gives tokens under the id of the message that is returned, which is not repeated", async () => {
    const answer = (_, { streamMessage }) => {
      for (const token of ["Hel", "lo"]) streamMessage(token);
      return { messages: [{ role: "assistant", content: "Hello" }] };
    };
    const graph = await build({ answer }, chat);
    const chunks = await collect(graph.stream({ messages: ["Hi"] }, inMode(["messages", "values"])));
    const { id } = chunks.at(-1)[1].messages[1];
    const metadata = expect.objectContaining({ langgraph_node: "answer", langgraph_step: 1 });
    expect(chunks.filter(([mode]) => mode === "messages").map(([, payload]) => payload)).toEqual([
      [{ id, role: "assistant", content: "Hel" }, metadata],
      [{ id, role: "assistant", content: "lo" }, metadata],
    ]);
  });

  test("messages gives new messages whole, and not the input, old ones or removals", async () => {
    const a = ({ messages }) => ({ messages: [...messages, ["assistant", "a"]] });
    const b = ({ messages }) => ({ messages: [removeMessage(messages[0].id), ["tool", "b"]] });
    const chunks = await collect(
      (await build({ a, b }, chat)).stream({ messages: ["Hi"] }, inMode(["messages", "values"])),
    );
    expect(chunks.filter(([mode]) => mode === "messages").map(([, [message]]) => message)).toEqual(
      chunks.at(-1)[1].messages,
    );
  });

  test("parallel nodes' tokens have ids of their own, unless a piece brings one", async () => {
    const talk = (_, { streamMessage }) => streamMessage("x");
    const own = (_, { streamMessage }) => streamMessage({ id: "own", role: "tool", content: "y" });
    const graph = parallel({ a: talk, b: talk, own }, { ...chat, checkpointer: await open() });
    const pieces = (await collect(graph.stream({}, inMode("messages")))).map(([piece]) => piece);
    expect(pieces[0].id).not.toBe(pieces[1].id);
    expect(pieces[2]).toEqual({ id: "own", role: "tool", content: "y" });
  });

  test("tasks gives each start and end under one id", async () => {
    const graph = new StateGraph(State)
      .addNode({ a: logs("a"), b: () => {} })
      .addEdge(START, "a")
      .addConditionalEdges("a", () => new Send("b", { value: 1 }))
      .compile({ checkpointer: await open() });
    const chunks = await collect(graph.stream({}, inMode("tasks")));
    const [a, b] = [chunks[0].id, chunks[2].id];
    expect(chunks).toEqual([
      { id: a, name: "a", input: { log: [] }, triggers: ["branch:to:a"], interrupts: [] },
      { id: a, name: "a", result: { log: ["a"] }, interrupts: [], error: null },
      { id: b, name: "b", input: { value: 1 }, triggers: ["__pregel_push"], interrupts: [] },
      { id: b, name: "b", result: {}, interrupts: [], error: null },
    ]);
  });

  test("tasks gives a failure before the stream throws it", async () => {
    const error = new RangeError("Broken.");
    const stream = await (await build({ a: () => Promise.reject(error) })).stream({}, inMode("tasks"));
    await stream.next();
    expect((await stream.next()).value).toMatchObject({
      name: "a",
      error: { name: "RangeError", message: "Broken." },
    });
    expect(await rejection(stream.next())).toBe(error);
  });

  test("several modes come in the order in which things happened", async () => {
    const node =
      (name) =>
      (_, { writer }) => {
        writer(name);
        return { value: name };
      };
    const graph = await build({ a: node("a"), b: node("b") });
    const chunks = await collect(
      graph.stream({}, inMode(["values", "custom", "updates", "tasks", "custom"])),
    );
    const step = ["tasks", "custom", "updates", "tasks", "values"];
    expect(chunks.map(([mode]) => mode)).toEqual([...step, ...step]);
  });

  test("an unknown mode is refused", async () => {
    const graph = await build({ a: logs("a") });
    expect((await rejection(graph.stream({}, inMode(["values", "update"])))).code).toBe("INVALID_OPTION");
  });
});

onEachSaver("stream modes on a thread", (open) => {
  const line = () => reopening(open, (options) => chain({ a: logs("a"), ask: asks("ok") }, options));

  test("checkpoints gives what history later holds", async () => {
    const graph = reopening(open, (options) => chain({ a: logs("a"), b: logs("b") }, options));
    const chunks = await graph.chunks({ log: ["in"] }, inMode("checkpoints"));
    const essence = ({ config, parentConfig, metadata, values, next, tasks }) => ({
      config,
      parentConfig,
      metadata,
      values,
      next,
      tasks: tasks.map(({ id, name }) => [id, name]),
    });
    expect(chunks.map(essence)).toEqual((await graph.history(thread)).reverse().map(essence));
  });

  test("tasks shows a question, and the same task when it is answered", async () => {
    const graph = line();
    const paused = (await graph.chunks({}, inMode("tasks"))).at(-1);
    const { tasks, interrupts } = await graph.getState(thread);
    expect(paused).toEqual({ id: tasks[0].id, name: "ask", result: {}, interrupts, error: null });
    expect(await graph.chunks(resume(1), inMode("tasks"))).toMatchObject([
      { id: paused.id, input: { log: ["a"] } },
      { id: paused.id, result: { log: ["ok: 1"] } },
    ]);
  });

  test("debug wraps checkpoints and tasks with their step and time", async () => {
    const chunks = await line().chunks({}, inMode(["debug", "tasks", "checkpoints"]));
    const debug = chunks.filter(([mode]) => mode === "debug").map(([, chunk]) => chunk);
    expect(debug.map(({ step, type }) => `${step} ${type}`)).toEqual([
      "-1 checkpoint",
      "0 checkpoint",
      "1 task",
      "1 task_result",
      "1 checkpoint",
      "2 task",
      "2 task_result",
    ]);
    expect(debug.map(({ payload }) => payload)).toEqual(
      chunks.filter(([mode]) => mode !== "debug").map(([, chunk]) => chunk),
    );
    for (const { timestamp } of debug) expect(new Date(timestamp).toISOString()).toBe(timestamp);
  });

  test("a replay streams its fork", async () => {
    const graph = line();
    const [, start] = await graph.chunks({}, inMode("checkpoints"));
    expect((await graph.chunks(null, { ...start.config, streamMode: "checkpoints" })).map(outline)).toEqual([
      [1, "fork", [], ["a"]],
      [2, "loop", ["a"], ["ask"]],
    ]);
  });

  test("messages does not repeat, on a resume, what a finished node said before the pause", async () => {
    const nodes = {
      a: () => ({ messages: ["a"] }),
      ask: (_, { interrupt }) => ({ messages: [interrupt("ok")] }),
    };
    const graph = reopening(open, (options) => parallel(nodes, { ...chat, ...options }));
    const said = async (input) =>
      (await graph.chunks(input, inMode("messages"))).map(([{ content }]) => content);
    expect(await said({})).toEqual(["a"]);
    expect(await said(resume("b"))).toEqual(["b"]);
  });
});
