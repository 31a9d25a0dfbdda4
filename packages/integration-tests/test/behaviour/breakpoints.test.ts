import { Command, interrupt } from "@perdure/core";
import { expect, test } from "vitest";
import { chain, logs, loop, parallel, resume, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";

const nodes = { a: logs("a"), b: logs("b"), c: logs("c") };

withAndWithoutSaver("breakpoints", (open) => {
  test.for([
    [{ interruptBefore: ["a"] }, []],
    [{ interruptBefore: ["c"] }, ["a", "b"]],
    [{ interruptAfter: ["a"] }, ["a"]],
    [{ interruptAfter: ["c"] }, ["a", "b", "c"]],
  ])("%j stops the run", async ([options, log]) => {
    const graph = chain(nodes, { ...options, checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log, __interrupt__: [] });
  });

  test("one stops the whole step", async () => {
    const graph = parallel(nodes, { interruptBefore: ["b"], checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: [], __interrupt__: [] });
  });

  test("a call's breakpoints replace the graph's", async () => {
    const graph = chain(nodes, { interruptBefore: ["a"], checkpointer: await open() });
    expect((await graph.invoke({}, { ...thread, interruptBefore: ["c"] })).log).toEqual(["a", "b"]);
  });
});

onEachSaver("continuing from a breakpoint", (open) => {
  test('"*" stops before each step, and invoke(null) takes one', async () => {
    const graph = chain(nodes, { interruptBefore: "*", checkpointer: await open() });
    await graph.invoke({}, thread);
    for (const next of ["a", "b", "c"]) {
      expect(await graph.getState(thread)).toMatchObject({ status: "paused", next: [next], interrupts: [] });
      await graph.invoke(null, thread);
    }
    expect(await graph.getState(thread)).toMatchObject({ status: "done", values: { log: ["a", "b", "c"] } });
  });

  test("a loop stops on every pass", async () => {
    const graph = loop(2, undefined, { interruptBefore: ["turn"], checkpointer: await open() });
    await graph.invoke({}, thread);
    expect(await graph.invoke(null, thread)).toEqual({ log: [], count: 1, __interrupt__: [] });
    expect(await graph.invoke(null, thread)).toEqual({ log: [], count: 2 });
  });

  test("a stop after the last node is finished by invoke(null)", async () => {
    const graph = chain(nodes, { interruptAfter: ["c"], checkpointer: await open() });
    await graph.invoke({}, thread);
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b", "c"] });
    expect((await graph.getState(thread)).status).toBe("done");
  });

  test("a resume continues the run, and its value answers nothing", async () => {
    const ask = () => ({ value: interrupt("Approve?") });
    const graph = chain({ ask }, { interruptBefore: ["ask"], checkpointer: await open() });
    await graph.invoke({}, thread);
    expect((await graph.invoke(resume("stray"), thread)).__interrupt__).toMatchObject([
      { value: "Approve?" },
    ]);
    expect(await graph.invoke(resume("yes"), thread)).toEqual({ log: [], value: "yes" });
  });

  test("a Command's update is seen by the node that was waiting", async () => {
    const echo = ({ value }) => ({ log: [value] });
    const graph = chain({ echo }, { interruptBefore: ["echo"], checkpointer: await open() });
    await graph.invoke({ value: "old" }, thread);
    expect(await graph.invoke(new Command({ update: { value: "new" } }), thread)).toEqual({
      log: ["new"],
      value: "new",
    });
  });
});
