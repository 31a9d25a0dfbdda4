import { Annotation, interrupt, START, StateGraph } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { collect, rejection } from "../support/async.ts";
import { chain, list, logs, parallel, resume, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { crashable, headerOf, refusal, SHORT_LEASE_MS } from "../support/storage.ts";

const Dollars = Annotation.Root({ log: list(), dollars: Annotation });
const Cents = Annotation.Root({ log: list(), cents: Annotation });
const toCents = ({ dollars, ...rest }) => ({ ...rest, cents: dollars * 100 });

const V1 = { state: Dollars };
const V2 = { state: Cents, version: 2, migrate: toCents };

const price = () => ({ dollars: 2, log: ["price"] });
const ask = () => ({ log: [interrupt("Pay?")] });
const pay = ({ cents }) => ({ log: [`paid ${cents}`] });

onEachSaver("a thread of an older version", (open) => {
  const on = async (version, more) => ({ ...version, ...more, checkpointer: await open() });
  const finishOld = async () => chain({ price }, await on(V1)).invoke({}, thread);

  test("is migrated once, for new input", async () => {
    await finishOld();
    const migrate = vi.fn(toCents);
    await chain({ pay }, await on(V2, { migrate })).invoke({}, thread);
    expect(await chain({ pay }, await on(V2, { migrate })).invoke({}, thread)).toEqual({
      log: ["price", "paid 200", "paid 200"],
      cents: 200,
    });
    expect(migrate.mock.calls).toEqual([[{ log: ["price"], dollars: 2 }, 1]]);
    expect((await headerOf(await open())).version).toBe(2);
  });

  test("goes through each step from its own version", async () => {
    await chain({ a: logs("a") }, await on({ version: 2 })).invoke({}, thread);
    const step = (entry) => (state) => ({ ...state, log: [...state.log, entry] });
    const migrate = { 1: step("1 to 2"), 2: step("2 to 3"), 3: step("3 to 4") };
    const { log } = await chain({ a: logs("b") }, await on({ version: 4, migrate })).invoke({}, thread);
    expect(log).toEqual(["a", "2 to 3", "3 to 4", "b"]);
  });

  test("is shown migrated, and reading changes nothing", async () => {
    await finishOld();
    const graph = chain({ price: pay }, await on(V2));
    expect((await graph.getState(thread)).values).toEqual({ log: ["price"], cents: 200 });
    expect((await collect(graph.getStateHistory(thread)))[0].values).toEqual({ log: ["price"], cents: 200 });
    expect((await headerOf(await open())).version).toBe(1);
  });

  test("is migrated for updateState and for a fork", async () => {
    await chain({ price, pay: logs("old") }, await on(V1)).invoke({}, thread);
    const build = async () => chain({ price: logs("again"), pay }, await on(V2));
    const { parentConfig } = await (await build()).getState(thread);
    await (await build()).updateState(thread, { log: ["edited"] }, "price");
    expect((await (await build()).invoke(null, thread)).log).toEqual(["price", "old", "edited", "paid 200"]);
    expect(await (await build()).invoke(null, parentConfig)).toEqual({
      log: ["price", "paid 200"],
      cents: 200,
    });
  });

  test.for(
    Object.entries({
      "there is no migrate": { migrate: undefined },
      "a step is missing": { version: 3, migrate: { 1: toCents } },
      "migrate returns nothing": { migrate: () => {} },
      "migrate is asynchronous": { migrate: async (state) => toCents(state) },
      "migrate leaves a key that is gone": { migrate: (state) => state },
    }),
  )("is left as it was if %s", async ([, options]) => {
    await chain({ price, ask }, await on(V1)).invoke({}, thread);
    const graph = chain({ price: pay, ask }, await on(V2, options));
    for (const input of [{}, null, resume("yes")])
      expect((await refusal(await open(), () => graph.invoke(input, thread))).code).toBe("MIGRATION_FAILED");
  });

  test("is left as it was if migrate throws, for the old graph to go on with", async () => {
    const [checkpointer, error] = [await open(), new Error("No rate.")];
    const old = chain({ price, ask }, { ...V1, checkpointer });
    await old.invoke({}, thread);
    const migrate = (state) => {
      state.log.push("half migrated");
      throw error;
    };
    const graph = chain({ price, ask }, { ...V2, migrate, checkpointer });
    const thrown = await refusal(checkpointer, () => graph.invoke(resume("yes"), thread));
    expect(thrown.cause ?? thrown).toBe(error);
    expect(await old.invoke(resume("yes"), thread)).toEqual({ log: ["price", "yes"], dollars: 2 });
  });

  test("is refused by the old graph once it has been migrated", async () => {
    await finishOld();
    await chain({ pay }, await on(V2)).invoke({}, thread);
    expect((await refusal(await open(), finishOld)).code).toBe("MIGRATION_FAILED");
  });

  test("keeps its question, its tasks and its key when it is paused", async () => {
    const [notify, keys] = [vi.fn(() => "sent"), []];
    const send = task("send", notify);
    const review = async (_, { idempotencyKey }) =>
      keys.push(idempotencyKey) && { log: [await send(), interrupt("?")] };
    const [{ id }] = (await chain({ price, review, pay }, await on(V1)).invoke({}, thread)).__interrupt__;
    expect(await chain({ price, review, pay }, await on(V2)).invoke(resume({ [id]: "yes" }), thread)).toEqual(
      {
        log: ["price", "sent", "yes", "paid 200"],
        cents: 200,
      },
    );
    expect([notify.mock.calls.length, keys]).toEqual([1, [keys[0], keys[0]]]);
  });

  test("takes in the writes and the routes of finished siblings, once, across further pauses", async () => {
    const sibling = vi.fn(price);
    const twice = () => ({ log: [interrupt("First?") + interrupt("Second?")] });
    const build = async (version) => {
      const { state, ...options } = await on(version);
      return new StateGraph(state)
        .addNode({ sibling, twice, pay })
        .addEdge(START, "sibling")
        .addEdge(START, "twice")
        .addConditionalEdges("sibling", () => "pay")
        .compile(options);
    };
    await (await build(V1)).invoke({}, thread);
    const paused = { values: { log: ["price"], cents: 200 }, next: ["twice"], status: "paused" };
    expect(await (await build(V2)).getState(thread)).toMatchObject(paused);
    await (await build(V2)).invoke(resume("a"), thread);
    expect(await (await build(V2)).getState(thread)).toMatchObject(paused);
    expect(await (await build(V2)).invoke(resume("b"), thread)).toEqual({
      log: ["price", "ab", "paid 200"],
      cents: 200,
    });
    expect(sibling).toHaveBeenCalledTimes(1);
  });

  test("keeps the writes of a finished sibling when the step ends at once", async () => {
    await parallel({ ask, price }, await on(V1)).invoke({}, thread);
    const { log, cents } = await parallel({ ask, price }, await on(V2)).invoke(resume("yes"), thread);
    expect([log.toSorted(), cents]).toEqual([["price", "yes"], 200]);
  });

  test("is migrated when it is recovered from a crash", async () => {
    const { saver, crash } = crashable(await open());
    await rejection(
      chain({ price, pay: crash }, { ...V1, checkpointer: saver, leaseMs: SHORT_LEASE_MS }).invoke(
        {},
        thread,
      ),
    );
    expect(await chain({ price, pay }, await on(V2)).invoke(null, thread)).toEqual({
      log: ["price", "paid 200"],
      cents: 200,
    });
  });

  test("migrates a paused subgraph by the subgraph's own version", async () => {
    const build = async (version) =>
      chain({ middle: chain({ child: chain({ price, ask, pay }, version) }) }, await on({}));
    await (await build(V1)).invoke({ log: ["in"] }, thread);
    expect(await (await build(V2)).invoke(resume("yes"), thread)).toEqual({
      log: ["in", "price", "yes", "paid 200"],
    });
  });

  test("migrates both graphs when a subgraph's write to a renamed key is still to be handed back", async () => {
    const build = async (version) => chain({ child: chain({ price, ask }, version), pay }, await on(version));
    await (await build(V1)).invoke({ dollars: 1 }, thread);
    expect(await (await build(V2)).invoke(resume("yes"), thread)).toEqual({
      log: ["price", "yes", "paid 200"],
      cents: 200,
    });
  });

  test("hands back a subgraph's earlier writes in their migrated form", async () => {
    const migrate = ({ log }) => ({ log: log.map((text) => ({ text })) });
    const build = async (version) =>
      chain({ child: chain({ a: logs("a"), ask }, version) }, await on(version));
    await (await build({})).invoke({ log: ["in"] }, thread);
    const { log } = await (await build({ version: 2, migrate })).invoke(resume({ text: "yes" }), thread);
    expect(log).toEqual([{ text: "in" }, { text: "a" }, { text: "yes" }]);
  });

  test("migrates a subgraph that keeps its state between calls", async () => {
    const build = async (node, version) =>
      chain({ child: chain({ node }, { ...version, checkpointer: true }) }, await on({}));
    await (await build(price, V1)).invoke({}, thread);
    expect((await (await build(pay, V2)).invoke({}, thread)).log.at(-1)).toBe("paid 200");
  });

  test("stays paused on its question if a subgraph cannot be migrated", async () => {
    const build = async (version) => chain({ child: chain({ price, ask }, version) }, await on({}));
    const { __interrupt__: interrupts } = await (await build(V1)).invoke({}, thread);
    const graph = await build({ ...V2, migrate: undefined });
    expect((await rejection(graph.invoke(resume("yes"), thread))).code).toBe("MIGRATION_FAILED");
    expect(await (await build(V1)).getState(thread)).toMatchObject({ status: "paused", interrupts });
  });
});
