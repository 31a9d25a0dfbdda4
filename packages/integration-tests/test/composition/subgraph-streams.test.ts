import { Command, MessagesAnnotation } from "@perdure/core";
import { expect, test } from "vitest";
import { collect, gate, hold, untilAborted } from "../support/async.ts";
import { chain, logs, resume, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { asks, NESTINGS, namesOf, nest, WAYS } from "./nesting.ts";
import { reopening } from "./reopening.ts";

const deep = (streamMode) => ({ ...thread, subgraphs: true, streamMode });
const named = (chunks) => chunks.map(([namespace, ...rest]) => [namesOf(namespace).join("/"), ...rest]);
const chat = { state: MessagesAnnotation };

withAndWithoutSaver("streaming subgraphs", (open) => {
  test.for(Object.keys(WAYS))("%s, updates come from the inside out, under their namespaces", async (way) => {
    const graph = nest(chain({ a: logs("a"), b: logs("b") }), way, 2, { checkpointer: await open() });
    expect(named(await collect(graph.stream({}, deep())))).toEqual([
      ["sub/sub", { a: { log: ["a"] } }],
      ["sub/sub", { b: { log: ["b"] } }],
      ["sub", { sub: { log: ["a", "b"] } }],
      ["", { sub: { log: ["a", "b"] } }],
    ]);
  });

  test("without subgraphs, only their custom chunks come through", async () => {
    const a = (_, { writer }) => {
      writer("working");
      return { log: ["a"] };
    };
    const graph = nest(chain({ a }), "as a node", 2, { checkpointer: await open() });
    expect(await collect(graph.stream({}, { ...thread, streamMode: ["updates", "custom"] }))).toEqual([
      ["custom", "working"],
      ["updates", { sub: { log: ["a"] } }],
    ]);
  });

  test("with several modes, the namespace comes before the mode, and holds the task's id", async () => {
    const tool = { event: "on_tool_start", name: "search", input: 1 };
    const a = (_, { writer, streamTool }) => {
      writer("working");
      streamTool(tool);
      return { log: ["a"] };
    };
    const graph = chain({ sub: chain({ a }) }, { checkpointer: await open() });
    const chunks = await collect(graph.stream({ log: [] }, deep(["values", "custom", "tools", "tasks"])));
    const inner = [`sub:${chunks[1][2].id}`];
    expect(chunks.filter(([, mode]) => mode !== "tasks")).toEqual([
      [[], "values", { log: [] }],
      [inner, "values", { log: [] }],
      [inner, "custom", "working"],
      [inner, "tools", tool],
      [inner, "values", { log: ["a"] }],
      [[], "values", { log: ["a"] }],
    ]);
  });

  test("a message comes once, from the graph that made it, with the id that the root keeps", async () => {
    const talk = (_, { streamMessage }) => {
      streamMessage("to");
      streamMessage("ken");
      return { messages: [["assistant", "token"]] };
    };
    const leaf = chain({ talk, whole: () => ({ messages: ["whole"] }) }, chat);
    const graph = chain({ sub: chain({ leaf }, chat) }, { ...chat, checkpointer: await open() });
    const chunks = named(await collect(graph.stream({}, deep(["messages", "values"]))));
    const [first, second] = chunks.at(-1)[2].messages;
    expect(
      chunks
        .filter(([, mode]) => mode === "messages")
        .map(([path, , [{ id, content }]]) => [path, id, content]),
    ).toEqual([
      ["sub/leaf", first.id, "to"],
      ["sub/leaf", first.id, "ken"],
      ["sub/leaf", second.id, "whole"],
    ]);
  });

  test("a node that reads its subgraph's stream gets namespaces from there down", async () => {
    const child = chain({ inner: chain({ a: logs("a") }) });
    const call = async (_, runtime) => ({
      value: named(await collect(child.stream({}, { ...runtime, subgraphs: true }))),
    });
    expect((await chain({ call }, { checkpointer: await open() }).invoke({}, thread)).value).toEqual([
      ["inner", { a: { log: ["a"] } }],
      ["", { inner: { log: ["a"] } }],
    ]);
  });

  test("a subgraph's update arrives while it still runs", async () => {
    const busy = hold();
    const graph = chain(
      { sub: chain({ a: logs("a"), busy: () => busy.wait() }) },
      { checkpointer: await open() },
    );
    const stream = await graph.stream({}, deep());
    expect((await stream.next()).value[1]).toEqual({ a: { log: ["a"] } });
    busy.release();
    await collect(stream);
  });

  test("leaving the stream aborts the subgraph", async () => {
    const started = gate();
    const wait = (_, { signal, writer }) => {
      started.open(signal);
      writer("waiting");
      return untilAborted(signal);
    };
    const graph = nest(chain({ wait }), "through its own stream", 2, { checkpointer: await open() });
    for await (const _ of await graph.stream({}, deep("custom"))) break;
    expect((await started.opened).aborted).toBe(true);
  });

  test("a Command to the parent is the update of the parent's node", async () => {
    const exit = () => new Command({ graph: Command.PARENT, update: { log: ["exit"] } });
    const graph = chain({ sub: chain({ exit }) }, { checkpointer: await open() });
    expect(named(await collect(graph.stream({}, deep())))).toEqual([["", { sub: { log: ["exit"] } }]]);
  });
});

onEachSaver("streaming subgraphs on a thread", (open) => {
  test.for(NESTINGS)(
    "%s, %i deep, a pause is a chunk at each level, and can be resumed at the first",
    async ([way, depth]) => {
      const graph = nest(chain({ ask: asks("ok") }), way, depth, { checkpointer: await open() });
      const [levels, ids] = [[], new Set()];
      let output = null;
      for await (const [namespace, { __interrupt__: questions }] of await graph.stream({}, deep())) {
        levels.push(namespace.length);
        ids.add(questions[0].id);
        output ??= await graph.invoke(resume(1), thread);
      }
      expect(levels).toEqual([3, 2, 1, 0].slice(-depth - 1));
      expect(ids.size).toBe(1);
      expect(output).toEqual({ log: ["ok: 1"] });
    },
  );

  test("a subgraph's checkpoints can be read back by the configs that were streamed", async () => {
    const graph = reopening(open, (options) => chain({ sub: chain({ a: logs("a") }) }, options));
    const chunks = await graph.chunks({}, deep("checkpoints"));
    expect(named(chunks).map(([path, { metadata }]) => [path, metadata.step])).toEqual([
      ["", -1],
      ["", 0],
      ["sub", -1],
      ["sub", 0],
      ["sub", 1],
      ["", 1],
    ]);
    for (const [namespace, { config, values, next, metadata }] of chunks) {
      expect(config.configurable.checkpoint_ns).toBe(namespace.join("|"));
      expect(await graph.getState(config)).toMatchObject({ config, values, next, metadata });
    }
  });

  test("a resumed subgraph streams under the namespace that it had", async () => {
    const graph = reopening(open, (options) =>
      nest(chain({ a: logs("a"), ask: asks("ok") }), "ambiently", 1, options),
    );
    const [[namespace]] = await graph.chunks({}, deep());
    expect(await graph.chunks(resume(1), deep())).toEqual([
      [namespace, { ask: { log: ["ok: 1"] } }],
      [[], { sub: { log: ["a", "ok: 1"] } }],
    ]);
  });

  test("a node that builds its result from a subgraph's updates gets the same result after a pause", async () => {
    const [child, ask] = [chain({ a: logs("a"), b: logs("b") }), asks("ok")];
    const call = async () => ({
      value: (await collect(child.stream({}))).flatMap(Object.keys).filter((key) => key in { a: 1, b: 1 }),
      ...ask(),
    });
    const graph = reopening(open, (options) => chain({ call }, options));
    await graph.invoke({}, thread);
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: ["ok: 1"], value: ["a", "b"] });
  });
});
