import { Command, interrupt, Send, START, StateGraph } from "@perdure/core";
import * as v from "valibot";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { rejection } from "../support/async.ts";
import { chain, failsOnce, logs, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { refusal } from "../support/storage.ts";
import { asks, innermost, NESTINGS, nest, spy, WAYS } from "./nesting.ts";
import { reopening } from "./reopening.ts";

const valuesOf = (questions = []) => questions.map(({ value }) => value);

onEachSaver("a question inside a subgraph", (open) => {
  test.for(NESTINGS)("%s, %i deep, pauses every level under one id", async ([way, depth]) => {
    const a = spy("a");
    const graph = reopening(open, (options) =>
      nest(chain({ a, x: asks("x"), y: asks("y") }), way, depth, options),
    );
    const { __interrupt__: interrupts } = await graph.invoke({}, thread);
    expect(valuesOf(interrupts)).toEqual(["x"]);
    expect(await graph.getState(thread)).toMatchObject({
      status: "paused",
      next: ["sub"],
      interrupts,
      tasks: [{ interrupts }],
    });
    expect(await innermost(graph)).toMatchObject({
      status: "paused",
      next: ["x"],
      values: { log: ["a"] },
      interrupts,
    });
    expect((await graph.invoke(null, thread)).__interrupt__).toEqual(interrupts);
    expect(valuesOf((await graph.invoke(resume(null), thread)).__interrupt__)).toEqual(["y"]);
    expect(await graph.invoke(resume(0), thread)).toEqual({ log: ["a", "x: null", "y: 0"] });
    expect(a).toHaveBeenCalledTimes(1);
  });

  test.for(["abcd", "d c b a", "b acd", "bd a c", "ac db"])(
    "questions at three depths are answered as %s",
    async (rounds) => {
      const nodes = Object.fromEntries([..."abcd"].map((name) => [name, asks(name)]));
      const { a, b, c, d } = nodes;
      const graph = reopening(open, (options) =>
        parallel({ a, sub: parallel({ b, sub: WAYS.ambiently(parallel({ c, d })) }) }, options),
      );
      let { __interrupt__: pending } = await graph.invoke({}, thread);
      expect(valuesOf(pending)).toEqual([..."abcd"]);
      for (const round of rounds.split(" ")) {
        const answered = pending.filter(({ value }) => round.includes(value));
        const output = await graph.invoke(
          resume(Object.fromEntries(answered.map(({ id, value }) => [id, value.toUpperCase()]))),
          thread,
        );
        pending = pending.filter((question) => !answered.includes(question));
        expect(output.__interrupt__ ?? []).toEqual(pending);
        expect((await graph.getState(thread)).interrupts).toEqual(pending);
      }
      expect((await graph.getState(thread)).values.log).toEqual(["a: A", "b: B", "c: C", "d: D"]);
      for (const node of Object.values(nodes)) expect(node).toHaveBeenCalledTimes(2);
    },
  );

  test("a plain answer to several is refused, and nothing changes", async () => {
    const child = chain({ ask: asks("ok") });
    const graph = reopening(open, (options) => parallel({ x: child, y: child }, options));
    const { __interrupt__: pending } = await graph.invoke({}, thread);
    const error = await refusal(await open(), () => graph.invoke(resume(1), thread));
    expect(error.code).toBe("AMBIGUOUS_RESUME");
    expect(new Set(pending.map(({ id }) => id)).size).toBe(2);
    for (const { id } of pending) expect(error.message).toContain(id);
  });

  test("subgraphs of Sends that ask alike each get their own answer", async () => {
    const child = chain({ ask: ({ value }) => ({ log: [[value, interrupt("ok")]] }) });
    const graph = reopening(open, (options) =>
      new StateGraph(State)
        .addNode("sub", child)
        .addConditionalEdges(START, () => [0, 1, 2].map((value) => new Send("sub", { value })))
        .compile(options),
    );
    const { __interrupt__: pending } = await graph.invoke({}, thread);
    for (const at of [2, 0, 1]) await graph.invoke(resume({ [pending[at].id]: at }), thread);
    expect((await graph.getState(thread)).values.log).toEqual([
      [0, 0],
      [1, 1],
      [2, 2],
    ]);
  });

  test("graphs that one node calls together keep their answers, though they start in another order", async () => {
    const ask = vi.fn(({ value }) => ({ log: [`${value}: ${interrupt(value)}`] }));
    const order = ["y", "x"];
    const call = async () => {
      const outputs = await Promise.all(order.reverse().map((value) => chain({ ask }).invoke({ value })));
      return { log: outputs.flatMap(({ log, value }) => `${value} got ${log}`).sort() };
    };
    const graph = reopening(open, (options) => chain({ call }, options));
    const [x, y] = (await graph.invoke({}, thread)).__interrupt__;
    expect((await graph.invoke(resume({ [y.id]: 2 }), thread)).__interrupt__).toEqual([x]);
    expect((await graph.invoke(resume(1), thread)).log).toEqual(["x got x: 1", "y got y: 2"]);
    expect(ask).toHaveBeenCalledTimes(4);
  });

  test("a node that catches its subgraph's pause pauses anyway", async () => {
    const call = () =>
      chain({ ask: asks("ok") })
        .invoke({})
        .catch(() => ({ log: ["caught"] }));
    const graph = reopening(open, (options) => chain({ call }, options));
    expect(await graph.invoke({}, thread)).toMatchObject({ log: [], __interrupt__: [{ value: "ok" }] });
    expect(await graph.invoke(resume(1), thread)).toEqual({ log: ["ok: 1"] });
  });

  test("an answer outlasts a failure after it", async () => {
    const act = failsOnce(new Error("Once."), (answer) => ({ log: [answer] }));
    const graph = reopening(open, (options) =>
      nest(chain({ ask: () => act(interrupt("ok")) }), "as a node", 2, options),
    );
    await graph.invoke({}, thread);
    await rejection(graph.invoke(resume(1), thread));
    expect(await graph.invoke(null, thread)).toEqual({ log: [1] });
  });

  test("an answer is not used for a question that has changed", async () => {
    const amounts = [250, 9000, 9000];
    const child = chain({ pay: () => ({ log: [interrupt({ amount: amounts.shift() })] }) });
    const graph = reopening(open, (options) => nest(child, "ambiently", 2, options));
    await graph.invoke({}, thread);
    expect((await rejection(graph.invoke(resume("yes"), thread))).code).toBe("QUESTION_CHANGED");
    expect(valuesOf((await graph.getState(thread)).interrupts)).toEqual([{ amount: 9000 }]);
    expect(await graph.invoke(resume("no"), thread)).toEqual({ log: ["no"] });
  });

  test("the update of a resume goes to the root", async () => {
    const graph = reopening(open, (options) => chain({ sub: chain({ ask: asks("ok") }) }, options));
    await graph.invoke({}, thread);
    expect(await graph.invoke(new Command({ resume: 1, update: { log: ["edit"] } }), thread)).toEqual({
      log: ["edit", "ok: 1"],
    });
  });
});

onEachSaver("a breakpoint inside a subgraph", (open) => {
  test.for(NESTINGS)("%s, %i deep, stops the run until it is continued", async ([way, depth]) => {
    const nodes = { a: spy("a"), b: spy("b"), c: spy("c") };
    const leaf = chain(nodes, { interruptBefore: ["a"], interruptAfter: ["b"] });
    const graph = reopening(open, (options) => nest(leaf, way, depth, options));
    expect(await graph.invoke({}, thread)).toEqual({ log: [], __interrupt__: [] });
    expect(await innermost(graph)).toMatchObject({ status: "paused", next: ["a"] });
    expect(await graph.invoke(null, thread)).toEqual({ log: [], __interrupt__: [] });
    expect(await innermost(graph)).toMatchObject({ next: ["c"], values: { log: ["a", "b"] } });
    expect(await graph.invoke(resume("ignored"), thread)).toEqual({ log: ["a", "b", "c"] });
    for (const node of Object.values(nodes)) expect(node).toHaveBeenCalledTimes(1);
  });

  test("one after its last node stops once", async () => {
    const graph = reopening(open, (options) =>
      chain({ sub: chain({ a: logs("a") }, { interruptAfter: "*" }), b: logs("b") }, options),
    );
    expect(await graph.invoke({}, thread)).toEqual({ log: [], __interrupt__: [] });
    expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b"] });
  });

  test("the parent's breakpoints do not apply in it", async () => {
    const graph = reopening(open, (options) =>
      chain({ sub: chain({ a: logs("inner") }), a: logs("outer") }, options),
    );
    expect(await graph.invoke({}, { ...thread, interruptBefore: ["a"] })).toEqual({
      log: ["inner"],
      __interrupt__: [],
    });
  });

  test("an answer to a question beside it does not pass it", async () => {
    const a = spy("a");
    const graph = reopening(open, (options) =>
      parallel({ ask: asks("ok"), sub: chain({ a }, { interruptBefore: ["a"] }) }, options),
    );
    const [{ id }] = (await graph.invoke({}, thread)).__interrupt__;
    expect(await graph.invoke(resume({ [id]: 1 }), thread)).toEqual({ log: ["ok: 1"], __interrupt__: [] });
    expect(a).not.toHaveBeenCalled();
    expect(await graph.invoke(null, thread)).toEqual({ log: ["ok: 1", "a"] });
  });
});

onEachSaver("responseSchema", (open) => {
  const asking = (responseSchema) =>
    chain({ ask: () => ({ value: interrupt("How many?", { responseSchema }) }) });

  test.for([
    ["Zod", z.number().transform((count) => count + 1)],
    [
      "Valibot",
      v.pipe(
        v.number(),
        v.transform((count) => count + 1),
      ),
    ],
  ])(
    "with %s, a bad answer is refused, the question stays open, and a good one is parsed once",
    async ([, schema]) => {
      const graph = reopening(open, (options) => nest(asking(schema), "as a node", 2, options));
      const { __interrupt__: interrupts } = await graph.invoke({}, thread);
      for (const answer of ["many", null]) {
        expect(await rejection(graph.invoke(resume(answer), thread))).toMatchObject({
          code: "INVALID_ANSWER",
          node: "ask",
        });
        expect(await graph.getState(thread)).toMatchObject({ status: "paused", interrupts });
      }
      expect((await innermost(graph)).tasks[0].answers).toBeUndefined();
      expect((await graph.invoke(resume({ [interrupts[0].id]: 1 }), thread)).value).toBe(2);
    },
  );

  test("the question shows it as JSON Schema", async () => {
    const graph = reopening(open, (options) => chain({ sub: asking(z.enum(["yes", "no"])) }, options));
    const { __interrupt__: interrupts } = await graph.invoke({}, thread);
    expect(interrupts[0].response_schema).toMatchObject({ type: "string", enum: ["yes", "no"] });
    expect((await graph.getState(thread)).interrupts).toEqual(interrupts);
  });

  test("a plain JSON Schema is shown, and checks nothing", async () => {
    const graph = reopening(open, (options) => chain({ sub: asking({ type: "number" }) }, options));
    expect((await graph.invoke({}, thread)).__interrupt__[0].response_schema).toEqual({ type: "number" });
    expect((await graph.invoke(resume("many"), thread)).value).toBe("many");
  });

  test("a good answer beside a bad one is kept", async () => {
    const options = { responseSchema: z.number() };
    const graph = reopening(open, (given) =>
      parallel({ a: asks("a", options), b: asks("b", options) }, given),
    );
    const [a, b] = (await graph.invoke({}, thread)).__interrupt__;
    expect((await rejection(graph.invoke(resume({ [a.id]: 1, [b.id]: "two" }), thread))).code).toBe(
      "INVALID_ANSWER",
    );
    expect((await graph.getState(thread)).interrupts).toEqual([b]);
    expect(await graph.invoke(resume(2), thread)).toEqual({ log: ["a: 1", "b: 2"] });
  });

  test("a refused answer is not tried again by invoke(null)", async () => {
    const graph = reopening(open, (options) => chain({ sub: asking(z.number()) }, options));
    const paused = await graph.invoke({}, thread);
    await rejection(graph.invoke(resume("many"), thread));
    expect(await graph.invoke(null, thread)).toEqual(paused);
  });
});
