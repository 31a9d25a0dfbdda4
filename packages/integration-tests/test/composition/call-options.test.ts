import { Command, interrupt, Send, START, StateGraph } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { collect, gate, hold, rejection, thrownBy } from "../support/async.ts";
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
import { asks, nest, spy } from "./nesting.ts";
import { reopening } from "./reopening.ts";

/** A node that logs its `value` after a turn of the event loop, and counts how many of it run at once. */
function crowd() {
  const counts = { now: 0, most: 0 };
  const node = async ({ value }) => {
    counts.most = Math.max(counts.most, ++counts.now);
    await new Promise(setImmediate);
    counts.now--;
    return { log: [value] };
  };
  return { node, counts };
}

const VALUES = [1, 2, 3, 4, 5, 6];
const inputs = VALUES.map((value) => ({ value }));
const fan = (node, options) =>
  new StateGraph(State)
    .addNode("work", node)
    .addConditionalEdges(START, () => inputs.map((input) => new Send("work", input)))
    .compile(options);

withAndWithoutSaver("maxConcurrency", (open) => {
  test.for([1, 2, 100])(
    "of %i limits a step, in subgraphs too, and changes no result",
    async (maxConcurrency) => {
      const { node, counts } = crowd();
      const graph = nest(fan(node), "ambiently", 2, { checkpointer: await open() });
      expect(await graph.invoke({}, { ...thread, maxConcurrency })).toEqual({ log: VALUES });
      expect(counts.most).toBe(Math.min(maxConcurrency, VALUES.length));
    },
  );

  test("a free place is taken while a slow node still runs", async () => {
    const last = gate();
    const graph = parallel(
      { a: () => last.opened, b: logs("b"), c: logs("c"), d: () => last.open({ log: ["a"] }) },
      { checkpointer: await open() },
    );
    expect(await graph.invoke({}, { ...thread, maxConcurrency: 2 })).toEqual({ log: ["a", "b", "c"] });
  });

  test("a node that starts late sees the state that the others saw", async () => {
    const see = ({ log }) => ({ log: [log.length] });
    const graph = parallel({ a: see, b: see, c: chain({ see }) }, { checkpointer: await open() });
    expect(await graph.invoke({}, { ...thread, maxConcurrency: 1 })).toEqual({ log: [0, 0, 0] });
  });
});

onEachSaver("maxConcurrency on a thread", (open) => {
  const single = { ...thread, maxConcurrency: 1 };

  test("every node asks its question before the run pauses", async () => {
    const graph = reopening(open, (options) =>
      parallel({ a: asks("a"), b: logs("b"), c: asks("c") }, options),
    );
    expect(await graph.invoke({}, single)).toMatchObject({
      log: ["b"],
      __interrupt__: [{ value: "a" }, { value: "c" }],
    });
  });

  test("nodes that a failure kept from starting run when the thread continues", async () => {
    const nodes = { a: spy("a"), b: failsOnce(new Error("Once."), logs("b")), c: spy("c") };
    const graph = reopening(open, (options) => parallel(nodes, options));
    await rejection(graph.invoke({}, single));
    expect(await graph.invoke(null, single)).toEqual({ log: ["a", "b", "c"] });
    for (const node of [nodes.a, nodes.c]) expect(node).toHaveBeenCalledTimes(1);
  });
});

const report = (_, { configurable, metadata, tags, context, recursionLimit }) => ({
  value: { configurable, team: metadata.team, tags, context, recursionLimit },
});
const defaults = {
  configurable: { a: 1, b: 1 },
  metadata: { team: "x" },
  tags: ["base"],
  context: { db: 1 },
  recursionLimit: 5,
};

test("withConfig sets defaults, which later ones and the call's options add to or replace", async () => {
  const plain = chain({ report });
  const graph = plain.withConfig(defaults).withConfig({ configurable: { b: 2 }, tags: ["more"] });
  expect(
    (
      await graph.invoke(
        {},
        { configurable: { c: 3 }, tags: ["call"], recursionLimit: 6, context: undefined },
      )
    ).value,
  ).toEqual({
    configurable: { a: 1, b: 2, c: 3 },
    team: "x",
    tags: ["base", "more", "call"],
    context: { db: 1 },
    recursionLimit: 6,
  });
  expect((await plain.invoke({})).value).toEqual({ configurable: {}, tags: [], recursionLimit: 25 });
});

test("withConfig refuses a misspelt option at once", () => {
  const error = thrownBy(() => chain({ report }).withConfig({ recursion_limit: 5 }));
  expect([error.code, error.message]).toEqual(["INVALID_OPTION", expect.stringContaining("recursionLimit")]);
});

test.for(["as a node", "ambiently", "with the runtime"])(
  "a subgraph %s keeps its own defaults",
  async (way) => {
    const child = loop(30, ({ count }) => ({ value: count })).withConfig({ recursionLimit: 30 });
    expect((await nest(child, way, 1).invoke({})).value).toBe(29);
  },
);

test("a default streamMode applies to stream, and does not reach a parent or a child", async () => {
  const child = chain({ a: logs("a") });
  const graph = nest(child, "with the runtime", 1).withConfig({ streamMode: "values" });
  expect(await collect(graph.stream({ log: [] }))).toEqual([{ log: [] }, { log: ["a"] }]);
  expect(await chain({ sub: child.withConfig({ streamMode: "updates" }) }).invoke({})).toEqual({
    log: ["a"],
  });
});

onEachSaver("withConfig on a thread", (open) => {
  test("a default thread serves every method", async () => {
    const graph = reopening(open, (options) =>
      chain({ a: logs("a"), ask: asks("ok") }, options).withConfig(thread),
    );
    await graph.invoke({});
    await graph.updateState({}, { log: ["edit"] });
    expect(await graph.invoke(resume(1))).toEqual({ log: ["a", "edit", "ok: 1"] });
    expect((await graph.getState({})).status).toBe("done");
    expect(await graph.history({}, { limit: 2 })).toHaveLength(2);
    expect((await graph.getState(onThread("other"))).status).toBe("new");
  });
});

test("batch gives outputs in the order of the inputs, whatever the order of finishing", async () => {
  const last = gate();
  const graph = chain({
    a: ({ value }) => (value === 1 ? last.opened : value === 6 ? last.open() : undefined),
  });
  expect(await graph.batch(inputs)).toEqual(VALUES.map((value) => ({ log: [], value })));
  expect(await graph.batch([])).toEqual([]);
});

test.for([
  ["its options", (graph) => graph.batch(inputs, {}, { maxConcurrency: 2 })],
  ["the config", (graph) => graph.batch(inputs, { maxConcurrency: 2 })],
  ["withConfig", (graph) => graph.withConfig({ maxConcurrency: 2 }).batch(inputs)],
])("batch takes maxConcurrency from %s", async ([, run]) => {
  const { node, counts } = crowd();
  await run(chain({ node }));
  expect(counts.most).toBe(2);
});

test("batch throws the first error when the rest have ended, or gives errors in place", async () => {
  const [error, slow] = [new Error("Two."), hold()];
  const a = vi.fn(({ value }) => (value === 2 ? Promise.reject(error) : slow.wait()));
  const failing = rejection(chain({ a }).batch(inputs, {}, { maxConcurrency: 2 }));
  await slow.reached;
  expect(await Promise.race([failing, new Promise((resolve) => setImmediate(resolve, "waiting"))])).toBe(
    "waiting",
  );
  slow.release();
  expect(await failing).toBe(error);
  expect(a).toHaveBeenCalledTimes(2);
  expect(await chain({ a }).batch(inputs.slice(0, 2), {}, { returnExceptions: true })).toEqual([
    { log: [], value: 1 },
    error,
  ]);
});

test("batch refuses lists that do not match, and unknown options", async () => {
  const graph = chain({ a: logs("a") });
  expect((await rejection(graph.batch([{}, {}], [{}]))).code).toBe("INVALID_INPUT");
  expect((await rejection(graph.batch({}))).code).toBe("INVALID_INPUT");
  expect((await rejection(graph.batch([{}], {}, { return_exceptions: true }))).code).toBe("INVALID_OPTION");
});

onEachSaver("batch on threads", (open) => {
  test("each input has its own thread, which pauses and resumes", async () => {
    const graph = reopening(open, (options) => chain({ ask: asks("ok") }, options));
    const threads = [onThread("x"), onThread("y")];
    await graph.batch([{ log: ["x"] }, { log: ["y"] }], threads);
    expect(await graph.batch([resume(1), resume(2)], threads)).toEqual([
      { log: ["x", "ok: 1"] },
      { log: ["y", "ok: 2"] },
    ]);
  });

  test("inputs for one thread take turns", async () => {
    const graph = reopening(open, (options) => chain({ a: logs("a") }, options));
    expect((await graph.batch([{ log: [1] }, { log: [2] }], thread)).at(-1)).toEqual({
      log: [1, "a", 2, "a"],
    });
  });

  test("in a node, each input is a subgraph that can pause", async () => {
    const child = chain({ ask: ({ value }) => ({ log: [value, interrupt(value)] }) });
    const call = async (_, runtime) => ({
      log: (await child.batch(inputs.slice(0, 2), runtime)).flatMap(({ log }) => log),
    });
    const graph = reopening(open, (options) => chain({ call }, options));
    const questions = (await graph.invoke({}, thread)).__interrupt__;
    const answers = Object.fromEntries(questions.map(({ id, value }) => [id, value * 10]));
    expect(await graph.invoke(resume(answers), thread)).toEqual({ log: [1, 10, 2, 20] });
  });
});

onEachSaver("an object with an invoke method", (open) => {
  class Approver {
    #entry = "approved";
    async invoke({ value }, runtime) {
      return new Command({ update: { log: [this.#entry, value, runtime.interrupt("ok")] }, goto: "after" });
    }
  }

  test("is a node, with its own this, the state and the runtime", async () => {
    const graph = reopening(open, (options) =>
      new StateGraph(State)
        .addNode("approver", new Approver(), { ends: ["after"] })
        .addNode("after", { invoke: (_, runtime) => chain({ a: logs("a") }).invoke({}, runtime) })
        .addEdge(START, "approver")
        .compile(options),
    );
    await graph.invoke({ value: 1 }, thread);
    expect((await graph.invoke(resume(2), thread)).log).toEqual(["approved", 1, 2, "a"]);
  });
});

test.for([[{}], [{ invoke: 1 }], [new StateGraph(State)]])(
  "a node that cannot be invoked is refused (%#)",
  ([node]) => {
    expect(thrownBy(() => chain({ node })).code).toBe("INVALID_GRAPH");
  },
);
