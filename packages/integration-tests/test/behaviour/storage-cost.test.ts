import { createHash } from "node:crypto";
import { Annotation, interrupt, MessagesAnnotation, Send, START, StateGraph } from "@perdure/core";
import { expect, test } from "vitest";
import { collect, hold } from "../support/async.ts";
import { chain, logs, loop, onThread, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { observe, storedText } from "../support/storage.ts";

const KB = 1024;
const unlimited = { ...thread, recursionLimit: 10_000 };

/** A kilobyte of text that no other label gives. */
const text = (label) =>
  createHash("shake256", { outputLength: KB / 2 })
    .update(`${label}`)
    .digest("hex");
const items = (count) => Array.from({ length: count }, (_, id) => ({ id, text: text(id) }));

onEachSaver("calls to the saver", (open) => {
  const methodsOf = (calls) =>
    calls
      .splice(0)
      .map(({ method }) => method)
      .filter((method) => method !== "renew");
  const claimAndAppends = (count) => ["claim", ...Array(count).fill("append")];

  test("a run is one claim, one append for its input, and one for each step, of which the last releases", async () => {
    const { saver, calls } = observe(await open());
    const graph = chain({ a: logs("a"), b: logs("b"), c: logs("c") }, { checkpointer: saver });
    for (const _ of ["a new thread", "an old one"]) {
      await graph.invoke({}, thread);
      expect(calls.at(-1).request.release).toBeDefined();
      expect(methodsOf(calls)).toEqual(claimAndAppends(4));
    }
  });

  test("a pause takes one append, and so does an answer", async () => {
    const { saver, calls } = observe(await open());
    const graph = chain({ ask: () => ({ value: interrupt("Approve?") }) }, { checkpointer: saver });
    await graph.invoke({}, thread);
    expect(methodsOf(calls)).toEqual(claimAndAppends(2));
    await graph.invoke(resume(true), thread);
    expect(methodsOf(calls)).toEqual(claimAndAppends(2));
  });

  test("results that arrive together share an append", async () => {
    const { saver, calls } = observe(await open());
    const nodes = Object.fromEntries(
      Array.from({ length: 50 }, (_, at) => [`n${at}`, async () => ({ log: [at] })]),
    );
    await parallel(nodes, { checkpointer: saver }).invoke({}, thread);
    expect(methodsOf(calls)).toEqual(claimAndAppends(2));
  });

  test("a result that arrives early has an append of its own", async () => {
    const [{ saver, calls }, slow] = [observe(await open()), hold()];
    const stream = await parallel(
      { fast: logs("fast"), slow: () => slow.wait() },
      { checkpointer: saver },
    ).stream({}, thread);
    await stream.next();
    slow.release();
    await collect(stream);
    expect(methodsOf(calls)).toEqual(claimAndAppends(3));
  });
});

onEachSaver("bytes stored", (open) => {
  const TURNS = 200;
  const replace = (all, at, item) => all.map((old, index) => (index === at ? item : old));
  const byId = () => Object.fromEntries(items(100).map((item) => [`k${item.id}`, item]));

  // Each turn writes one new kilobyte, so a log of whole values would be some 100 times the bound.
  test.for([
    ["appending through a reducer", 0, () => 0, ({ count }) => ({ log: [text(count)] })],
    ["appending to a copy", 0, () => [], ({ count, value }) => ({ value: [...value, text(count)] })],
    ["prepending", 0, () => [], ({ count, value }) => ({ value: [text(count), ...value] })],
    [
      "editing the middle",
      100,
      () => items(100),
      ({ count, value }) => ({ value: replace(value, 50, { id: 50, text: text(-count) }) }),
    ],
    [
      "dropping the first item",
      100,
      () => items(100),
      ({ count, value }) => ({ value: [...value.slice(1), { id: -count, text: text(-count) }] }),
    ],
    ["growing a string", 0, () => "", ({ count, value }) => ({ value: value + text(count) })],
    [
      "growing a nested string",
      0,
      () => [{ draft: "" }],
      ({ count, value }) => ({ value: [{ draft: value[0].draft + text(count) }] }),
    ],
    [
      "setting one field",
      100,
      byId,
      ({ count, value }) => ({ value: { ...value, [`k${count % 100}`]: text(-count) } }),
    ],
    [
      "adding to a Map in place",
      0,
      () => new Map(),
      ({ count, value }) => ({ value: value.set(count, text(count)) }),
    ],
    [
      "returning a large value unchanged",
      100,
      () => items(100),
      ({ count, value }) => ({ value, log: [text(-count)] }),
    ],
  ])("grow with what is written when %s", async ([, initialKb, initial, turn]) => {
    const graph = loop(TURNS, turn, { checkpointer: await open() });
    const output = await graph.invoke({ value: initial() }, unlimited);
    const reader = loop(TURNS, turn, { checkpointer: await open() });
    expect((await reader.getState(thread)).values).toEqual(output);
    expect((await storedText(graph.checkpointer)).length).toBeLessThan(2 * (initialKb + TURNS) * KB);
  });

  test("grow with what is said over many turns of a conversation, each from a new saver", async () => {
    const reply = ({ messages }) => ({ messages: { role: "assistant", content: text(-messages.length) } });
    for (let turn = 0; turn < 40; turn++) {
      await chain({ reply }, { state: MessagesAnnotation, checkpointer: await open() }).invoke(
        { messages: text(turn) },
        thread,
      );
    }
    expect((await storedText(await open())).length).toBeLessThan(2 * 80 * KB);
  });

  const fanOut = (checkpointer, count, toInput, work) =>
    new StateGraph(State)
      .addNode({ plan: () => ({ value: items(100) }), work })
      .addEdge(START, "plan")
      .addConditionalEdges("plan", (state) =>
        Array.from({ length: count }, (_, n) => new Send("work", toInput(state, n))),
      )
      .compile({ checkpointer });
  const copiesOf = async (saver, part) => (await storedText(saver)).split(part).length - 1;

  test.for([
    ["the whole state", (state) => state],
    ["a copy of the state with a field added", (state, n) => ({ ...state, n })],
  ])("a thousand Sends with %s store it once", async ([, toInput]) => {
    const checkpointer = await open();
    const graph = fanOut(checkpointer, 1000, toInput, ({ value }) => ({ log: [value.length] }));
    expect((await graph.invoke({}, thread)).log).toEqual(Array(1000).fill(100));
    // A snapshot may hold one more copy.
    expect(await copiesOf(checkpointer, text(7))).toBeLessThanOrEqual(2);
    expect((await storedText(checkpointer)).length).toBeLessThan(2 * 100 * KB + 1000 * 200);
  });

  test("an item is stored once, though it is in an update, the state, a Send and that Send's result", async () => {
    const checkpointer = await open();
    await fanOut(
      checkpointer,
      100,
      ({ value }, n) => value[n],
      (item) => ({ log: [item] }),
    ).invoke({}, thread);
    expect(await copiesOf(checkpointer, text(7))).toBe(1);
  });

  test("an input is stored once, and so is a result that waited for a pause", async () => {
    const nodes = { ask: () => void interrupt("Go on?"), work: () => ({ log: [{ text: text("result") }] }) };
    await parallel(nodes, { checkpointer: await open() }).invoke({ value: text("input") }, thread);
    const checkpointer = await open();
    await parallel(nodes, { checkpointer }).invoke(resume(true), thread);
    expect([
      await copiesOf(checkpointer, text("input")),
      await copiesOf(checkpointer, text("result")),
    ]).toEqual([1, 1]);
  });
});

onEachSaver("bytes read", (open) => {
  const BOUND = 16 * KB;
  const keys = { value: Annotation };

  /** How much a saver that has never seen the thread hands over during `use`. */
  async function bytesRead(use) {
    const { saver, calls } = observe(await open());
    await use(loop(0, undefined, { keys, checkpointer: saver }));
    return calls
      .flatMap(({ result }) => result?.records ?? [])
      .reduce((sum, { data }) => sum + data.length, 0);
  }

  async function expectCheapLoads(config) {
    expect(await bytesRead((graph) => graph.getState(config))).toBeLessThan(BOUND);
    expect(await bytesRead((graph) => graph.invoke({}, config))).toBeLessThan(BOUND);
  }

  test("stay bounded after a long run", async () => {
    const graph = loop(1000, ({ count }) => ({ value: text(count) }), { keys, checkpointer: await open() });
    await graph.invoke({}, unlimited);
    await expectCheapLoads(thread);
    const latest = (reader) => collect(reader.getStateHistory(thread, { limit: 3 }));
    expect(await bytesRead(latest)).toBeLessThan(200 * KB);
  });

  test("stay bounded after many short runs", async () => {
    const graph = loop(0, undefined, { keys, checkpointer: await open() });
    for (let run = 0; run < 200; run++) await graph.invoke({ value: run }, onThread("old"));
    await expectCheapLoads(onThread("old"));
  });

  test("fall when the state shrinks", async () => {
    const graph = loop(0, undefined, { keys, checkpointer: await open() });
    await graph.invoke({ value: items(500) }, thread);
    await graph.invoke({ value: "summary" }, thread);
    await expectCheapLoads(thread);
  });
});
