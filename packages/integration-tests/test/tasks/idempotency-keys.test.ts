import { getConfig, interrupt, Send, START, StateGraph } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, test } from "vitest";
import { collect, gate, rejection } from "../support/async.ts";
import { chain, failsOnce, logs, loop, onThread, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { spiedTask, workflow } from "./workflows.ts";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const distinct = (keys) => new Set(keys).size;

withAndWithoutSaver("idempotency keys differ", (open) => {
  test("for each node, task, nested task, loop pass, input and thread", async () => {
    const keys = [];
    const note = () => void keys.push(getConfig().idempotencyKey);
    const inner = task({ name: "inner", key: () => "same" }, note);
    const outer = task("outer", () => note() ?? inner());
    const node = async () => note() ?? void (await Promise.all([outer(), outer(), inner()]));
    const graph = loop(2, node, { checkpointer: await open() });
    for (const id of ["a", "a", "b"]) await graph.invoke({ count: 0 }, onThread(id));
    expect([keys.length, distinct(keys)]).toEqual([36, 36]);
    for (const key of keys) expect(key).toMatch(UUID);
  });

  test("for each Send and each call of a subgraph", async () => {
    const pay = spiedTask("pay");
    const child = chain({ leaf: async () => void (await pay()) });
    await new StateGraph(State)
      .addNode("work", async () => void [await child.invoke({}), await child.invoke({})])
      .addConditionalEdges(START, () => [new Send("work", 1), new Send("work", 1)])
      .compile({ checkpointer: await open() })
      .invoke({}, thread);
    expect([pay.keys.length, distinct(pay.keys)]).toEqual([4, 4]);
  });
});

onEachSaver("an idempotency key", (open) => {
  test("is the same across a retry, a pause, a failure and a crash", async () => {
    const nodeKeys = [];
    const pay = spiedTask({ name: "pay", retry: { maxAttempts: 2, initialInterval: 0 } }, (crash) => {
      if (pay.runs.length === 1) throw new Error("Down.");
      interrupt("Pay?");
      if (pay.runs.length <= 4) throw new Error("Down again.");
      crash();
      return "paid";
    });
    const flow = workflow(open, (_input, runtime, _run, crash) => {
      nodeKeys.push(runtime.idempotencyKey);
      return pay(crash);
    });
    await flow.invoke({});
    await rejection(flow.invoke(resume(true)));
    await flow.invokeAndCrash(null);
    expect(await flow.invoke(null)).toBe("paid");
    expect([pay.keys.length, distinct(pay.keys)]).toEqual([6, 1]);
    expect([nodeKeys.length, distinct(nodeKeys)]).toEqual([4, 1]);
  });

  test("stays with its call when parallel calls come in another order after a crash", async () => {
    const [keys, all] = [{ a: [], b: [], c: [] }, gate()];
    const pay = task("pay", async (name, crash) => {
      keys[name].push(getConfig().idempotencyKey);
      if (Object.values(keys).flat().length === 3) all.open(crash());
      await all.opened;
    });
    const flow = workflow(open, (_input, _runtime, run, crash) =>
      Promise.all([...(run === 1 ? "abc" : "cab")].map((name) => pay(name, crash))),
    );
    await flow.invokeAndCrash({});
    await flow.invoke(null);
    expect(Object.values(keys).map((each) => [each.length, distinct(each)])).toEqual(Array(3).fill([2, 1]));
    expect(distinct(Object.values(keys).flat())).toBe(3);
  });

  test("of a pending task outlasts updateState, and a fork gets another", async () => {
    const pay = spiedTask("pay", failsOnce(new Error("Down."), logs("paid")));
    const build = async () => chain({ a: logs("a"), b: () => pay() }, { checkpointer: await open() });
    await rejection((await build()).invoke({}, thread));
    await (await build()).updateState(thread, { value: "fixed" });
    expect(await (await build()).invoke(null, thread)).toEqual({ log: ["a", "paid"], value: "fixed" });
    expect(pay.keys).toEqual([pay.keys[0], pay.keys[0]]);

    const history = await collect((await build()).getStateHistory(thread));
    await (await build()).invoke(null, history.find(({ next }) => next[0] === "b").config);
    expect([pay.keys.length, distinct(pay.keys)]).toEqual([3, 2]);
  });
});
