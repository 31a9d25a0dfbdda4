import { Annotation, interrupt, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { chain, list, logs, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";

const ask = () => ({ log: [interrupt("Approve?")] });

onEachSaver("a graph that changed under a paused thread", (open) => {
  async function pause() {
    const graph = chain({ first: logs("first"), ask }, { checkpointer: await open() });
    await graph.invoke({ value: "kept" }, thread);
    return graph;
  }

  test("continues with nodes added, and finished ones gone", async () => {
    await pause();
    const graph = chain({ added: logs("added"), ask, last: logs("last") }, { checkpointer: await open() });
    expect(await graph.invoke(resume("yes"), thread)).toEqual({
      log: ["first", "yes", "last"],
      value: "kept",
    });
  });

  test("gives a new key its default, whatever the order of the keys", async () => {
    await pause();
    const state = Annotation.Root({
      tier: Annotation({ default: () => "basic" }),
      value: Annotation,
      log: list(),
    });
    const graph = chain({ ask }, { state, checkpointer: await open() });
    const output = await graph.invoke(resume("yes"), thread);
    expect(output).toEqual({ tier: "basic", value: "kept", log: ["first", "yes"] });
    expect((await graph.getState(thread)).values).toEqual(output);
  });

  test("hides a key that is gone, and keeps it for a graph that has it", async () => {
    const old = await pause();
    const graph = chain({ ask }, { state: Annotation.Root({ log: list() }), checkpointer: await open() });
    expect(await graph.invoke(resume("yes"), thread)).toEqual({ log: ["first", "yes"] });
    expect((await old.getState(thread)).values).toEqual({ log: ["first", "yes"], value: "kept" });
  });

  test("does not replay old writes through a new reducer", async () => {
    await pause();
    const state = Annotation.Root({ log: Annotation({ reducer: (all, more) => [...more, ...all, "!"] }) });
    const graph = chain({ ask }, { state, checkpointer: await open() });
    expect(await graph.invoke(resume("yes"), thread)).toEqual({ log: ["yes", "first", "!"] });
  });

  test("refuses to go on without a pending node, and leaves the thread as it was", async () => {
    const [old, checkpointer] = [await pause(), await open()];
    const graph = chain({ first: logs("first"), renamed: ask }, { checkpointer });
    for (const input of [resume("yes"), null]) {
      const error = await refusal(checkpointer, () => graph.invoke(input, thread));
      expect(error).toMatchObject({ code: "GRAPH_CHANGED", node: "ask" });
    }
    expect(await graph.getState(thread)).toMatchObject({ status: "paused", next: ["ask"] });
    expect((await old.invoke(resume("yes"), thread)).log).toEqual(["first", "yes"]);
  });

  test("refuses to go on without the node of a pending Send", async () => {
    const checkpointer = await open();
    await new StateGraph(State)
      .addNode({ ask })
      .addConditionalEdges(START, () => new Send("ask", {}))
      .compile({ checkpointer })
      .invoke({}, thread);
    const error = await refusal(checkpointer, () =>
      chain({ other: ask }, { checkpointer }).invoke(null, thread),
    );
    expect(error).toMatchObject({ code: "GRAPH_CHANGED", node: "ask" });
  });

  test("continues without a sibling that had finished, and keeps its writes", async () => {
    await parallel({ ask, done: logs("done") }, { checkpointer: await open() }).invoke({}, thread);
    const graph = parallel({ ask }, { checkpointer: await open() });
    expect(await graph.invoke(resume("yes"), thread)).toEqual({ log: ["yes", "done"] });
  });

  test("takes new input though the pending node is gone", async () => {
    await pause();
    const graph = chain({ fresh: logs("fresh") }, { checkpointer: await open() });
    expect((await graph.invoke({}, thread)).log).toEqual(["first", "fresh"]);
  });
});
