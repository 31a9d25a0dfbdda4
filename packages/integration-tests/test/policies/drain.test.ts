import { GraphDrained, interrupt, isGraphDrained, RunControl } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { hold, rejection } from "../support/async.ts";
import { chain, logs, onThread, parallel, resume, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { headerOf } from "../support/storage.ts";
import { single } from "./fixtures.ts";

const draining = (entry, reason) =>
  vi.fn((_, { control }) => {
    control.requestDrain(reason);
    return { log: [entry] };
  });

withAndWithoutSaver("a drain", (open) => {
  test("lets the step finish, aborts nothing, and starts no other", async () => {
    const [control, busy, next] = [new RunControl(), hold(), vi.fn()];
    const graph = chain({ busy: (_, { signal }) => busy.wait(signal), next }, { checkpointer: await open() });
    const failure = rejection(graph.invoke({}, { ...thread, control }));
    const signal = await busy.reached;
    control.requestDrain();
    busy.release();
    const error = await failure;
    expect(error).toBeInstanceOf(GraphDrained);
    expect([isGraphDrained(error), error.code, error.reason]).toEqual([true, "GRAPH_DRAINED", "shutdown"]);
    expect([signal.aborted, next.mock.calls]).toEqual([false, []]);
  });

  test("in the last step lets the run end, a subgraph's last step too", async () => {
    const graph = chain({ child: chain({ a: draining("a") }) }, { checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["a"] });
  });

  test("stops every run that shares the control", async () => {
    const [control, a] = [new RunControl(), vi.fn()];
    control.requestDrain("deploy");
    const graph = chain({ a }, { checkpointer: await open() });
    for (const id of ["x", "y"])
      expect((await rejection(graph.invoke({}, onThread(id, { control })))).reason).toBe("deploy");
    expect(a).not.toHaveBeenCalled();
  });

  test("is neither retried nor handled on its way out of a subgraph", async () => {
    const [a, errorHandler] = [draining("a", "deploy"), vi.fn()];
    const policies = { errorHandler, retryPolicy: { initialInterval: 0, retryOn: () => true } };
    const graph = single(chain({ a, b: logs("b") }), policies, { checkpointer: await open() });
    expect(await rejection(graph.invoke({}, thread))).toMatchObject({
      code: "GRAPH_DRAINED",
      reason: "deploy",
    });
    expect([a.mock.calls.length, errorHandler.mock.calls.length]).toEqual([1, 0]);
  });
});

onEachSaver("a drained thread", (open) => {
  test.for(["sync", "async", "exit"])(
    "is free and due, and continues, with durability %s",
    async (durability) => {
      const nodes = { a: draining("a"), b: logs("b") };
      await rejection(chain(nodes, { checkpointer: await open() }).invoke({}, { ...thread, durability }));
      const checkpointer = await open();
      const graph = chain(nodes, { checkpointer });
      expect(await graph.getState(thread)).toMatchObject({
        status: "drained",
        values: { log: ["a"] },
        next: ["b"],
      });
      expect((await headerOf(checkpointer)).leaseExpiresAt).toBeNull();
      expect((await checkpointer.list({ due: true, limit: 5 })).threads).toHaveLength(1);
      expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b"] });
      expect(nodes.a).toHaveBeenCalledTimes(1);
    },
  );

  test.for(
    Object.entries({
      "a node": (child) => child,
      "a node of a node": (child) => chain({ child }),
      "called in a node": (child) => () => child.invoke({}),
      "called in a task": (child) => () => task("call", () => child.invoke({}))(),
      "called under a catch": (child) => () => child.invoke({}).catch(logs("caught")),
    }),
  )("continues inside a subgraph that is %s", async ([, wrap]) => {
    const [a, b] = [draining("a"), vi.fn(logs("b"))];
    const build = async () =>
      chain({ child: wrap(chain({ a, b })), c: logs("c") }, { checkpointer: await open() });
    expect((await rejection((await build()).invoke({}, thread))).code).toBe("GRAPH_DRAINED");
    expect(b).not.toHaveBeenCalled();
    expect(await (await build()).invoke(null, thread)).toEqual({ log: ["a", "b", "c"] });
    expect(a).toHaveBeenCalledTimes(1);
  });

  test("keeps the result and the question of the nodes beside a drained subgraph", async () => {
    const done = vi.fn(logs("done"));
    const nodes = {
      ask: () => ({ log: [interrupt("?")] }),
      child: chain({ a: draining("a"), b: logs("b") }),
      done,
    };
    const build = async () => parallel(nodes, { checkpointer: await open() });
    await rejection((await build()).invoke({}, thread));
    expect((await (await build()).invoke(null, thread)).__interrupt__).toHaveLength(1);
    expect(await (await build()).invoke(resume("yes"), thread)).toEqual({ log: ["yes", "a", "b", "done"] });
    expect(done).toHaveBeenCalledTimes(1);
  });

  test("keeps an answer that came as the drain began", async () => {
    const [control, nodes] = [new RunControl(), { ask: () => ({ log: [interrupt("?")] }) }];
    const build = async () => chain(nodes, { checkpointer: await open() });
    await (await build()).invoke({}, thread);
    control.requestDrain();
    expect((await rejection((await build()).invoke(resume("yes"), { ...thread, control }))).code).toBe(
      "GRAPH_DRAINED",
    );
    expect(await (await build()).invoke(null, thread)).toEqual({ log: ["yes"] });
  });

  test("does not pass a breakpoint unseen", async () => {
    const build = async () =>
      chain({ a: draining("a"), b: logs("b") }, { checkpointer: await open(), interruptBefore: ["b"] });
    expect(await (await build()).invoke({}, thread)).toEqual({ log: ["a"], __interrupt__: [] });
  });

  test("is finished before a new input", async () => {
    await rejection(
      chain({ a: draining("a"), b: logs("b") }, { checkpointer: await open() }).invoke({}, thread),
    );
    const graph = chain({ a: logs("a"), b: logs("b") }, { checkpointer: await open() });
    expect((await graph.invoke({ log: ["new"] }, thread)).log).toEqual(["a", "b", "new", "a", "b"]);
  });
});
