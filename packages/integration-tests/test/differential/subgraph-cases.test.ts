import { MemorySaver } from "@perdure/checkpoint-memory";
import { interrupt, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { collect } from "../support/async.ts";
import { chain, logs, parallel, resume, State, thread } from "../support/graphs.ts";

const saved = (options = {}) => ({ ...options, checkpointer: new MemorySaver() });
const asks = (question) => () => ({ log: [interrupt(question)] });
const childState = async (graph) => (await graph.getState(thread, { subgraphs: true })).tasks[0].state;

test("a node can ask after a subgraph that it calls has asked", async () => {
  const child = chain({ inner: asks("inner") });
  const outer = async () => ({ log: [...(await child.invoke({})).log, interrupt("outer")] });
  const graph = chain({ outer }, saved());
  await graph.invoke({}, thread);
  await graph.invoke(resume("first"), thread);
  expect(await graph.invoke(resume("second"), thread)).toEqual({ log: ["first", "second"] });
});

test("a subgraph that has not begun has an empty snapshot", async () => {
  const graph = chain({ child: chain({ a: logs("a") }) }, saved({ interruptBefore: ["child"] }));
  await graph.invoke({}, thread);
  expect(await childState(graph)).toMatchObject({ values: {}, next: [], tasks: [] });
});

test("a subgraph that keeps its state shows it before its next call", async () => {
  const child = chain({ a: logs("a") }, { checkpointer: true });
  const graph = chain({ child }, saved());
  await graph.invoke({}, thread);
  await graph.invoke({}, { ...thread, interruptBefore: ["child"] });
  expect((await childState(graph)).values).toEqual({ log: ["a"] });
});

test("a subgraph's breakpoint is streamed once, by the root, after the state", async () => {
  const child = chain({ a: logs("a") }, { interruptBefore: ["a"] });
  const graph = parallel({ child, other: logs("other") }, saved());
  expect(
    await collect(await graph.stream({ log: [] }, { ...thread, streamMode: "values", subgraphs: true })),
  ).toEqual([
    [[], { log: [] }],
    [[expect.stringMatching(/^child:/)], { log: [] }],
    [[], { log: ["other"] }],
    [[], { __interrupt__: [] }],
  ]);
});

test("a subgraph's chunks stay in order while its siblings commit", async () => {
  for (let delay = 0; delay < 40; delay++) {
    const child = chain({ a: logs("a"), b: logs("b") });
    const calls = (turns) => async () => {
      for (let turn = 0; turn < turns; turn++) await undefined;
      await child.invoke({ log: [] });
    };
    const builder = new StateGraph(State).addNode({ x: calls(0), y: calls(delay), z: calls(2 * delay) });
    for (const name of ["x", "y", "z"]) builder.addEdge(START, name);
    const options = { ...thread, streamMode: "checkpoints", subgraphs: true };
    const chunks = await collect(await builder.compile(saved()).stream({}, options));
    for (const name of ["x", "y", "z"]) {
      const steps = chunks.filter(([ns]) => ns[0]?.startsWith(name)).map(([, { metadata }]) => metadata.step);
      expect(steps).toEqual([-1, 0, 1, 2]);
    }
  }
});
