import { BudgetExceededError, getConfig, interrupt, RunControl, START, StateGraph } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { gate, rejection } from "../support/async.ts";
import { chain, logs, loop, parallel, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { crashable, SHORT_LEASE_MS } from "../support/storage.ts";
import { single } from "./fixtures.ts";

const within = (budget) => ({ ...thread, budget });
const spend = (amounts, options) => () => void getConfig().charge(amounts, options);
const call = spend({ calls: 1 });

/** A function that resolves once it has been called `count` times. */
function meeting(count) {
  const all = gate();
  let arrived = 0;
  return () => (++arrived >= count && all.open()) || all.opened;
}

withAndWithoutSaver("a budget", (open) => {
  test("can be spent to the last, in fractions too, and limits only what it names", async () => {
    const graph = loop(3, spend({ usd: 0.1, tokens: 900 }), { checkpointer: await open() });
    expect((await graph.invoke({}, within({ usd: 0.3 }))).count).toBe(3);
  });

  test("refuses the charge that would pass it", async () => {
    const acted = vi.fn();
    const graph = loop(9, () => spend({ tokens: 40 })() ?? acted(), { checkpointer: await open() });
    const error = await rejection(graph.invoke({}, within({ tokens: 100 })));
    expect(error).toBeInstanceOf(BudgetExceededError);
    expect(error).toMatchObject({ code: "BUDGET_EXCEEDED", resource: "tokens", limit: 100, spent: 80 });
    expect(acted).toHaveBeenCalledTimes(2);
  });

  test("is shared by subgraphs and tasks", async () => {
    const paid = task("paid", call);
    const nodes = {
      own: call,
      child: chain({ inner: chain({ call }) }),
      tasks: () => paid().then(() => paid()),
    };
    const error = await rejection(
      chain(nodes, { checkpointer: await open() }).invoke({}, within({ calls: 3 })),
    );
    expect(error).toMatchObject({ code: "BUDGET_EXCEEDED", spent: 3 });
  });

  test("counts failed attempts, and running out is not retried", async () => {
    const node = vi.fn(() => call() ?? Promise.reject(new Error("Down.")));
    const graph = single(
      node,
      { retryPolicy: { initialInterval: 0, maxAttempts: 9 } },
      { checkpointer: await open() },
    );
    expect((await rejection(graph.invoke({}, within({ calls: 2 })))).code).toBe("BUDGET_EXCEEDED");
    expect(node).toHaveBeenCalledTimes(3);
  });

  test("stops the run though the node catches the error", async () => {
    const [next, later] = [vi.fn(), vi.fn()];
    const greedy = async () => {
      await (async () => call())().catch(() => {});
      await task("later", later)().catch(() => {});
    };
    const graph = chain({ greedy, next }, { checkpointer: await open() });
    expect((await rejection(graph.invoke({}, within({ calls: 0 })))).code).toBe("BUDGET_EXCEEDED");
    expect([next.mock.calls, later.mock.calls]).toEqual([[], []]);
  });

  test("is one error when parallel nodes run out", async () => {
    const graph = parallel({ a: call, b: call, c: call }, { checkpointer: await open() });
    expect((await rejection(graph.invoke({}, within({ calls: 1 })))).code).toBe("BUDGET_EXCEEDED");
  });

  test("that runs out goes to no error handler, in any of the nodes", async () => {
    const errorHandler = vi.fn();
    const graph = new StateGraph(State)
      .setNodeDefaults({ errorHandler })
      .addNode({ a: call, b: call })
      .addEdge(START, "a")
      .addEdge(START, "b")
      .compile({ checkpointer: await open() });
    expect((await rejection(graph.invoke({}, within({ calls: 0 })))).code).toBe("BUDGET_EXCEEDED");
    expect(errorHandler).not.toHaveBeenCalled();
  });

  test("that is given to a subgraph is kept or refused, not ignored", async () => {
    const node = () =>
      loop(5, call)
        .invoke({}, { budget: { calls: 2 } })
        .then(logs("overspent"));
    const error = await rejection(chain({ node }, { checkpointer: await open() }).invoke({}, thread));
    expect(error.code).toBeOneOf(["BUDGET_EXCEEDED", "INVALID_OPTION"]);
  });
});

onEachSaver("a budget on a thread", (open) => {
  const looping = async (step = call) => loop(5, step, { checkpointer: await open() });

  test("holds until a larger one continues the run", async () => {
    await rejection((await looping()).invoke({}, within({ calls: 2 })));
    expect(await (await looping()).getState(thread)).toMatchObject({
      status: "failed",
      error: { code: "BUDGET_EXCEEDED" },
      spent: { calls: 2 },
      values: { count: 2 },
    });
    expect(await rejection((await looping()).invoke(null, thread))).toMatchObject({ limit: 2, spent: 2 });
    expect(await rejection((await looping()).invoke(null, within({ calls: 3 })))).toMatchObject({
      limit: 3,
      spent: 3,
    });
    expect((await (await looping()).invoke(null, within({ calls: 5 }))).count).toBe(5);
  });

  test("ends with new input, and so does the count", async () => {
    await rejection((await looping()).invoke({}, within({ calls: 2 })));
    await (await looping()).invoke({}, thread);
    expect((await (await looping()).getState(thread)).spent).toEqual({ calls: 3 });
  });

  test("keeps the result of a node whose cost was incurred already", async () => {
    const step = vi.fn(spend({ tokens: 70 }, { incurred: true }));
    const error = await rejection((await looping(step)).invoke({}, within({ tokens: 100 })));
    expect(error).toMatchObject({ code: "BUDGET_EXCEEDED", spent: 140 });
    expect((await (await looping(step)).invoke(null, within({ tokens: 350 }))).count).toBe(5);
    expect(step).toHaveBeenCalledTimes(5);
  });

  test("counts across resumes, and a replayed task is not charged again", async () => {
    const paid = task("paid", call);
    const step = async () => (await paid()) ?? void interrupt("More?");
    await (await looping(step)).invoke({}, within({ calls: 2 }));
    await (await looping(step)).invoke(resume(true), thread);
    expect(await rejection((await looping(step)).invoke(resume(true), thread))).toMatchObject({
      limit: 2,
      spent: 2,
    });
  });

  test("counts across updateState and a drain", async () => {
    const control = new RunControl();
    await rejection(
      (await looping(() => call() ?? control.requestDrain())).invoke(
        {},
        { ...within({ calls: 2 }), control },
      ),
    );
    await (await looping()).updateState(thread, { value: "edited" });
    expect(await rejection((await looping()).invoke(null, thread))).toMatchObject({ limit: 2, spent: 2 });
    expect((await (await looping()).getState(thread)).values.count).toBe(2);
  });

  test("counts an awaited charge across a crash", async () => {
    const { saver, crash } = crashable(await open());
    const step = async ({ count }, { charge }) => (await charge({ calls: 1 })) ?? (count === 1 && crash());
    await rejection(
      loop(5, step, { checkpointer: saver, leaseMs: SHORT_LEASE_MS }).invoke({}, within({ calls: 3 })),
    );
    expect(await rejection((await looping()).invoke(null, thread))).toMatchObject({ limit: 3, spent: 3 });
    expect((await (await looping()).getState(thread)).values.count).toBe(2);
  });

  test("continues inside a subgraph", async () => {
    const step = vi.fn(call);
    const build = async () => chain({ child: loop(4, step) }, { checkpointer: await open() });
    await rejection((await build()).invoke({}, within({ calls: 2 })));
    await (await build()).invoke(null, within({ calls: 4 }));
    expect((await (await build()).getState(thread)).spent).toEqual({ calls: 4 });
    expect(step).toHaveBeenCalledTimes(5);
  });

  test.for(
    Object.entries({
      "Promise.all": (calls) => Promise.all(calls),
      "Promise.allSettled": async (calls) => (await Promise.allSettled(calls)).map(({ value }) => value),
    }),
  )("that is raised lets every task that ran out under %s run again", async ([, gather]) => {
    const meet = meeting(3);
    const search = task("search", (query) => meet().then(() => spend({ calls: query.length })() ?? query));
    const node = async () => {
      const found = await gather(["a", "bb", "ccc"].map((query) => search(query)));
      return { log: await task("write", () => found)() };
    };
    const build = async () => chain({ node }, { checkpointer: await open() });
    expect((await rejection((await build()).invoke({}, within({ calls: 1 })))).code).toBe("BUDGET_EXCEEDED");
    expect(await (await build()).invoke(null, within({ calls: 9 }))).toEqual({ log: ["a", "bb", "ccc"] });
  });
});

test.for([{ calls: -1 }, { calls: Number.NaN }, { calls: "1" }, 5])(
  "the amounts %j are refused",
  async (amounts) => {
    expect((await rejection(loop(1).invoke({}, { budget: amounts }))).code).toBe("INVALID_OPTION");
    expect((await rejection(loop(1, spend(amounts)).invoke({}))).code).toBe("INVALID_OPTION");
  },
);
