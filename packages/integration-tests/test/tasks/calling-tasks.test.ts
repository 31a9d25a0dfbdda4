import { END, interrupt, Send, START, StateGraph } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, onTestFinished, test, vi } from "vitest";
import { collect, gate, hold, rejection } from "../support/async.ts";
import { chain, failsOnce, logs, loop, resume, State, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { storedText } from "../support/storage.ts";
import { questionsOf, spiedTask, turns, workflow } from "./workflows.ts";

withAndWithoutSaver("tasks", (open) => {
  test("run side by side", async () => {
    const all = gate();
    const meet = spiedTask("meet", (number) => {
      if (meet.runs.length === 3) all.open();
      return all.opened.then(() => number * 2);
    });
    const flow = workflow(open, (numbers) => Promise.all(numbers.map((number) => meet(number))));
    expect(await flow.invoke([1, 2, 3])).toEqual([2, 4, 6]);
  });

  test("keep to maxConcurrency, and nested ones do not wait for their callers", async () => {
    let [running, most] = [0, 0];
    const inner = task("inner", (number) => turns(2).then(() => number));
    const outer = task("outer", async (number) => {
      most = Math.max(most, ++running);
      return inner(number).finally(() => running--);
    });
    const flow = workflow(open, (numbers) => Promise.all(numbers.map((number) => outer(number))));
    expect(await flow.invoke([1, 2, 3, 4, 5], { ...thread, maxConcurrency: 2 })).toEqual([1, 2, 3, 4, 5]);
    expect(most).toBeLessThanOrEqual(2);
  });

  test("start in the order of their calls, however long the caller has been running", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const send = spiedTask("send");
    const flow = workflow(open, (numbers) => {
      vi.setSystemTime(Date.now() + 1000);
      return Promise.all(numbers.map((number) => send(number)));
    });
    await flow.invoke([1, 2, 3], { ...thread, maxConcurrency: 1 });
    expect(send.runs).toEqual([1, 2, 3]);
  });

  test("call themselves, and do not count against the recursionLimit", async () => {
    const sum = task("sum", async (number) => (number === 0 ? 0 : number + (await sum(number - 1))));
    expect(await workflow(open, (number) => sum(number)).invoke(40)).toBe(820);
  });

  test("take arguments that cannot be stored", async () => {
    const client = { send: (text) => `sent ${text}` };
    client.self = client;
    const send = task("send", (through, text) => through.send(text));
    expect(await workflow(open, (text) => send(client, text)).invoke("hello")).toBe("sent hello");
  });

  test("are waited for, though nobody awaits them", async () => {
    const finish = vi.fn();
    const slow = task("slow", () => turns().then(finish));
    expect(await workflow(open, () => void slow()).invoke({})).toBeUndefined();
    expect(finish).toHaveBeenCalledTimes(1);
  });

  test("do not start once their caller has ended", async () => {
    const late = spiedTask("late");
    const calls = [];
    await workflow(open, (_, runtime) => calls.push(late.with(runtime))).invoke({});
    expect((await rejection(calls[0]())).code).toBe("RUN_ABORTED");
    expect(late.runs).toEqual([]);
  });
});

onEachSaver("a task's result", (open) => {
  test("is committed before the caller gets it", async () => {
    const [commit, events] = [hold(), []];
    const slowToCommit = async () =>
      intercept(await open(), async (method, request, proceed) => {
        if (method === "append" && request.records.join().includes("receipt-7")) await commit.wait();
        return proceed();
      });
    const pay = task("pay", () => "receipt-7");
    const result = workflow(slowToCommit, async () => events.push(await pay())).invoke({});
    await commit.reached;
    await turns();
    expect(events).toEqual([]);
    commit.release();
    expect(await result).toBe(1);
  });

  test("outlives a crash right after it is returned", async () => {
    const [pay, ship] = [spiedTask("pay"), spiedTask("ship")];
    const flow = workflow(open, async (order, _runtime, _run, crash) => {
      const paid = await pay(order);
      crash();
      return [paid, await ship(order)];
    });
    await flow.invokeAndCrash("A-1");
    expect(await flow.invoke(null)).toEqual(["A-1", "A-1"]);
    expect(pay.runs).toEqual(["A-1"]);
  });

  test("replays exactly", async () => {
    const values = [
      undefined,
      null,
      false,
      -0,
      Number.NaN,
      1n,
      new Date(5),
      new Set([new Map()]),
      Error("x"),
    ];
    const give = spiedTask("give", (at) => values[at]);
    const flow = workflow(open, async () => {
      const results = [];
      for (const at of values.keys()) results.push(await give(at));
      return interrupt("Go on?") && results;
    });
    await flow.invoke({});
    expect(await flow.invoke(resume(true))).toEqual(values);
    expect(give.runs).toHaveLength(values.length);
  });

  test("is refused by name if it cannot be stored", async () => {
    const connect = task("connect", () => ({ close() {} }));
    const error = await rejection(workflow(open, async () => void (await connect())).invoke({}));
    expect(error).toMatchObject({
      code: "UNSTORABLE_VALUE",
      message: expect.stringMatching(/connect.*close/s),
    });
  });

  test("is stored without the task's arguments", async () => {
    const signIn = task("signIn", () => "in");
    await workflow(open, () => signIn("a secret password")).invoke({});
    expect(await storedText(await open())).not.toContain("secret");
  });

  test("is streamed as cached when it replays", async () => {
    const quote = task("quote", () => 250);
    const flow = workflow(open, async () => interrupt(await quote()));
    await flow.invoke({});
    expect(await collect(flow.stream(resume("yes")))).toEqual([
      { quote: 250, __metadata__: { cached: true } },
      { main: "yes" },
    ]);
  });
});

onEachSaver("a task in a graph", (open) => {
  test("is skipped when its node runs again", async () => {
    const notify = spiedTask("notify");
    const finish = failsOnce(new Error("Down."), (entry) => ({ log: [entry] }));
    const node = async () => finish(`${await notify("sent")}:${interrupt("Go on?")}`);
    const invoke = async (input) => chain({ node }, { checkpointer: await open() }).invoke(input, thread);
    await invoke({});
    await rejection(invoke(resume("yes")));
    expect(await invoke(null)).toEqual({ log: ["sent:yes"] });
    expect(notify.runs).toEqual(["sent"]);
  });

  test("runs anew in each pass of a loop", async () => {
    const next = spiedTask("next", () => next.runs.length);
    const graph = loop(3, async () => ({ log: [await next()] }), { checkpointer: await open() });
    expect((await graph.invoke({}, thread)).log).toEqual([1, 2, 3]);
  });

  test("belongs to its own Send", async () => {
    const fetch = spiedTask("fetch");
    const build = async () =>
      new StateGraph(State)
        .addNode("work", async (name) => ({ log: [(await fetch(name)) + interrupt(name)] }))
        .addConditionalEdges(START, () => ["a", "b"].map((name) => new Send("work", name)))
        .compile({ checkpointer: await open() });
    const { __interrupt__: questions } = await (await build()).invoke({}, thread);
    const answers = Object.fromEntries(questions.map(({ id, value }) => [id, value.toUpperCase()]));
    expect(await (await build()).invoke(resume(answers), thread)).toEqual({ log: ["aA", "bB"] });
    expect(fetch.runs.toSorted()).toEqual(["a", "b"]);
  });

  test.for(["first", START])("is replayed in a router from %s, apart from the node's calls", async (from) => {
    const pick = spiedTask("pick");
    const build = async () =>
      new StateGraph(State)
        .addNode({ first: async () => ({ log: [await pick("first")] }), last: logs("last") })
        .addEdge(START, "first")
        .addConditionalEdges(from, async () => {
          const to = await pick("last");
          return interrupt(to) ? to : END;
        })
        .compile({ checkpointer: await open() });
    expect(questionsOf(await (await build()).invoke({}, thread))).toEqual(["last"]);
    expect(await (await build()).invoke(resume(true), thread)).toEqual({ log: ["first", "last"] });
    expect(pick.runs.toSorted()).toEqual(["first", "last"]);
  });

  test("is replayed two subgraphs down, and may itself call a graph", async () => {
    const [notify, before] = [spiedTask("notify"), spiedTask("before")];
    const asking = chain({ ask: async () => ({ value: (await notify("sent ")) + interrupt("?") }) });
    const delegate = task("delegate", async () => (await asking.invoke({})).value);
    const leaf = async () => ({ log: [await before("before"), await delegate()] });
    const build = async () =>
      chain({ top: chain({ middle: chain({ leaf }) }) }, { checkpointer: await open() });
    await (await build()).invoke({}, thread);
    expect(await (await build()).invoke(resume("ok"), thread)).toEqual({ log: ["before", "sent ok"] });
    expect([before.runs, notify.runs]).toEqual([["before"], ["sent "]]);
  });
});
