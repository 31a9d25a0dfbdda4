import { getConfig, Send, START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { gate, hold, rejection, untilAborted } from "../support/async.ts";
import {
  chain,
  failsOnce,
  logs,
  loop,
  onThread,
  parallel,
  resume,
  State,
  thread,
} from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { headerOf } from "../support/storage.ts";
import { asks, innermost, NESTINGS, namesOf, nest, spy, WAYS } from "./nesting.ts";
import { reopening } from "./reopening.ts";

withAndWithoutSaver("calling a subgraph", (open) => {
  test.for(NESTINGS)("%s, %i deep, it runs with the caller's config", async ([way, depth]) => {
    const seen = vi.fn((_, { context, configurable, metadata, recursionLimit, executionInfo }) => ({
      value: [
        context,
        configurable.user,
        metadata.trace,
        recursionLimit,
        namesOf(executionInfo.checkpointNs.split("|")),
      ],
    }));
    const graph = nest(chain({ a: logs("a"), seen }), way, depth, { checkpointer: await open() });
    const options = {
      context: { db: 1 },
      configurable: { user: "ann" },
      metadata: { trace: 2 },
      recursionLimit: 7,
    };
    expect(await graph.invoke({ log: ["in"] }, onThread("t", options))).toEqual({
      log: ["in", "a"],
      value: [{ db: 1 }, "ann", 2, 7, [...Array(depth).fill("sub"), "seen"]],
    });
  });

  test.for(NESTINGS)("%s, %i deep, an abort reaches it", async ([way, depth]) => {
    const [started, controller, reason, after] = [
      gate(),
      new AbortController(),
      new Error("Stop."),
      spy("after"),
    ];
    const wait = (_, { signal }) => {
      started.open(signal);
      return untilAborted(signal);
    };
    const graph = nest(chain({ wait, after }), way, depth, { checkpointer: await open() });
    const failing = rejection(graph.invoke({}, { ...thread, signal: controller.signal }));
    const signal = await started.opened;
    controller.abort(reason);
    expect(await failing).toBe(reason);
    expect(signal.reason).toBe(reason);
    expect(after).not.toHaveBeenCalled();
  });

  test.for(Object.keys(WAYS))("%s, a sibling's failure aborts it and is the only error", async (way) => {
    const [started, error] = [gate(), new Error("Broken.")];
    const wait = (_, { signal }) => {
      started.open();
      return untilAborted(signal);
    };
    const fail = () => started.opened.then(() => Promise.reject(error));
    const graph = parallel({ fail, sub: WAYS[way](chain({ wait })) }, { checkpointer: await open() });
    expect(await rejection(graph.invoke({}, thread))).toBe(error);
  });

  test("it counts its own steps against the recursionLimit", async () => {
    const graph = chain({ a: loop(3), b: loop(3), c: loop(3) }, { checkpointer: await open() });
    expect(await graph.invoke({}, { ...thread, recursionLimit: 3 })).toEqual({ log: [] });
    const error = await rejection(graph.invoke({}, { ...thread, recursionLimit: 2 }));
    expect([error.code, error.lastSteps]).toEqual(["GRAPH_RECURSION_LIMIT", [["turn"], ["turn"]]]);
  });

  test("a graph can call itself", async () => {
    const factorial = chain({
      step: async ({ value }) => ({
        value: value < 2 ? 1 : value * (await factorial.invoke({ value: value - 1 })).value,
      }),
    });
    const graph = chain({ factorial }, { checkpointer: await open() });
    expect((await graph.invoke({ value: 10 }, thread)).value).toBe(3_628_800);
  });

  test("each Send gets a subgraph of its own, with its own keys", async () => {
    const keys = new Set();
    const double = ({ value }, { idempotencyKey }) => {
      keys.add(idempotencyKey);
      return { log: [value * 2] };
    };
    const child = chain({ double });
    const graph = new StateGraph(State)
      .addNode("sub", async (input) => ({ log: (await child.invoke(input, getConfig())).log }))
      .addConditionalEdges(START, () => [1, 1, 3].map((value) => new Send("sub", { value })))
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: [2, 2, 6] });
    expect(keys.size).toBe(3);
  });

  test("a node can catch its failure and call it again", async () => {
    const child = chain({ a: failsOnce(new Error("Once."), logs("a")) });
    const call = () => child.invoke({}).catch(({ message }) => child.invoke({ log: [message] }));
    expect(await chain({ call }, { checkpointer: await open() }).invoke({}, thread)).toEqual({
      log: ["Once.", "a"],
    });
  });

  test("a node can leave its stream early and go on", async () => {
    const child = chain({ a: logs("a"), b: (_, { signal }) => untilAborted(signal) });
    const call = async () => {
      for await (const chunk of await child.stream({})) return { value: chunk };
    };
    const graph = chain({ call, after: logs("after") }, { checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["after"], value: { a: { log: ["a"] } } });
  });

  test("a signal of its own stops the subgraph only", async () => {
    const controller = new AbortController();
    const wait = (_, { signal }) => {
      controller.abort(new Error("Too slow."));
      return untilAborted(signal);
    };
    const call = (_, runtime) =>
      chain({ wait })
        .invoke({}, { ...runtime, signal: controller.signal })
        .catch(({ message }) => ({ value: message }));
    const graph = chain({ call }, { checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: [], value: "Too slow." });
  });
});

onEachSaver("continuing a subgraph", (open) => {
  test.for(NESTINGS)("%s, %i deep, only the node that failed runs again", async ([way, depth]) => {
    const [a, error] = [spy("a"), new Error("Once.")];
    const leaf = chain({ a, b: failsOnce(error, logs("b")) });
    const graph = reopening(open, (options) => nest(leaf, way, depth, options));
    expect(await rejection(graph.invoke({}, thread))).toBe(error);
    expect((await innermost(graph)).tasks).toMatchObject([{ name: "b", error: { message: "Once." } }]);
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b"] });
    expect(a).toHaveBeenCalledTimes(1);
  });

  test.for(Object.keys(WAYS))("%s, an aborted one goes on where it stopped", async (way) => {
    const [a, controller] = [spy("a"), new AbortController()];
    const b = (_, { signal }) => {
      controller.abort();
      signal.throwIfAborted();
      return { log: ["b"] };
    };
    const graph = reopening(open, (options) => nest(chain({ a, b }), way, 2, options));
    await rejection(graph.invoke({}, { ...thread, signal: controller.signal }));
    expect((await graph.getState(thread)).status).toBe("aborted");
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b"] });
    expect(a).toHaveBeenCalledTimes(1);
  });

  test.for(Object.keys(WAYS).slice(1))(
    "%s, one that has finished is replayed, not run again",
    async (way) => {
      const [a, ask] = [spy("a"), asks("ok")];
      const call = async (state, runtime) => ({
        log: [...(await WAYS[way](chain({ a }))(state, runtime)).log, ...ask().log],
      });
      const graph = reopening(open, (options) => chain({ call }, options));
      await graph.invoke({}, thread);
      expect(await graph.invoke(resume(1), thread)).toEqual({ log: ["a", "ok: 1"] });
      expect(a).toHaveBeenCalledTimes(1);
    },
  );

  test("calls in a row each keep their own progress", async () => {
    const first = vi.fn(({ value }) => ({ log: [value] }));
    const child = chain({ first, ask: asks("ok") });
    const call = async () => {
      const log = [];
      for (const value of ["x", "y", "z"]) log.push(...(await child.invoke({ value })).log);
      return { log };
    };
    const graph = reopening(open, (options) => chain({ call }, options));
    await graph.invoke({}, thread);
    await graph.invoke(resume(1), thread);
    expect(namesOf((await innermost(graph)).config.configurable.checkpoint_ns.split("|"))).toEqual([
      "call",
      "1",
    ]);
    await graph.invoke(resume(2), thread);
    expect((await graph.invoke(resume(3), thread)).log).toEqual(["x", "ok: 1", "y", "ok: 2", "z", "ok: 3"]);
    expect(first).toHaveBeenCalledTimes(3);
  });

  test("one at its recursionLimit continues", async () => {
    const child = loop(5, ({ count }) => ({ log: [count] }));
    const graph = reopening(open, (options) => chain({ child }, options));
    const limited = { ...thread, recursionLimit: 3 };
    expect((await rejection(graph.invoke({}, limited))).code).toBe("GRAPH_RECURSION_LIMIT");
    expect(await graph.invoke(null, limited)).toEqual({ log: [0, 1, 2, 3, 4] });
  });

  test("new input drops a paused one, and starts it afresh", async () => {
    const graph = reopening(open, (options) =>
      nest(chain({ a: logs("a"), ask: asks("ok") }), "as a node", 2, options),
    );
    const [old] = (await graph.invoke({ log: [1] }, thread)).__interrupt__;
    await graph.invoke({ log: [2] }, thread);
    expect((await rejection(graph.invoke(resume({ [old.id]: 0 }), thread))).code).toBe("UNKNOWN_INTERRUPT");
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: [1, 2, "a", "ok: 1"] });
  });
});

onEachSaver("a graph invoked in a node on another thread", (open) => {
  const other = onThread("other");

  test.for([
    ["ambiently", () => other],
    ["with a spread runtime", (runtime) => ({ ...runtime, ...other })],
  ])("%s, it is an independent run, whose pause is not its caller's", async ([, configOf]) => {
    const child = chain({ a: logs("a"), ask: asks("ok") }, { checkpointer: await open() });
    const call = async (_, runtime) => ({
      value: (await child.invoke({}, configOf(runtime))).__interrupt__[0].value,
    });
    const graph = reopening(open, (options) => chain({ call }, options));
    expect(await graph.invoke({}, thread)).toEqual({ log: [], value: "ok" });
    expect(await graph.getState(thread)).toMatchObject({ status: "done", interrupts: [] });
    expect((await child.getState(other)).config.configurable.checkpoint_ns).toBe("");
    expect(await child.invoke(resume(1), other)).toEqual({ log: ["a", "ok: 1"] });
  });

  test("it keeps its state from call to call, and stays out of its caller's stream", async () => {
    const child = chain({ a: logs("a") }, { checkpointer: await open() });
    const call = async () => ({ value: (await child.invoke({}, other)).log });
    const graph = reopening(open, (options) => chain({ call }, options));
    await graph.invoke({}, thread);
    expect(await graph.chunks({}, { ...thread, subgraphs: true })).toEqual([
      [[], { call: { value: ["a", "a"] } }],
    ]);
  });

  test("an abort of the caller reaches it, and frees both threads", async () => {
    const [checkpointer, started, controller] = [await open(), hold(), new AbortController()];
    const child = chain(
      { wait: (_, { signal }) => Promise.race([started.wait(), untilAborted(signal)]) },
      { checkpointer },
    );
    const graph = chain({ call: () => child.invoke({}, other) }, { checkpointer });
    const failing = rejection(graph.invoke({}, { ...thread, signal: controller.signal }));
    await started.reached;
    controller.abort();
    expect((await failing).name).toBe("AbortError");
    for (const id of ["thread", "other"]) expect((await headerOf(checkpointer, id)).status).toBe("aborted");
  });
});
