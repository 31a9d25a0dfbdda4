import { Command, interrupt, Send, START, StateGraph } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { collect, hold, rejection } from "../support/async.ts";
import { chain, failsOnce, logs, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { crashable, SHORT_LEASE_MS } from "../support/storage.ts";
import { never, single } from "./fixtures.ts";

const failing = (error = new Error("Declined.")) => vi.fn(() => Promise.reject(error));
const report = (_, { node, error }) => ({ log: [`${node}: ${error.message}`] });

/** `pay` leads to `ship`, and only a command leads to `refund`. */
function order(pay, policies, options) {
  return new StateGraph(State)
    .addNode("pay", pay, policies)
    .addNode({ ship: logs("ship"), refund: logs("refund") })
    .addEdge(START, "pay")
    .addEdge("pay", "ship")
    .compile(options);
}

withAndWithoutSaver("an error handler", (open) => {
  const run = async (pay, policies, config) =>
    order(pay, policies, { checkpointer: await open() }).invoke({ value: 1 }, { ...thread, ...config });

  test("runs once retries are spent, and the node's edges are not followed", async () => {
    const error = new Error("Declined.");
    const [pay, errorHandler] = [failing(error), vi.fn(report)];
    const result = await run(
      pay,
      { errorHandler, retryPolicy: { initialInterval: 0 } },
      { context: "given" },
    );
    expect(result).toEqual({ log: ["pay: Declined."], value: 1 });
    expect(pay).toHaveBeenCalledTimes(3);
    const [[state, failure, runtime], ...others] = errorHandler.mock.calls;
    expect([state, runtime.context, others]).toEqual([{ log: [], value: 1 }, "given", []]);
    expect(failure.error).toBe(error);
  });

  test("may route with a Command, and streams under its own name", async () => {
    const errorHandler = () => new Command({ update: { value: 0 }, goto: "refund" });
    const graph = order(failing(), { errorHandler }, { checkpointer: await open() });
    expect(await collect(graph.stream({}, thread))).toEqual([
      { __error_handler__pay: { value: 0 } },
      { refund: { log: ["refund"] } },
    ]);
  });

  test("fails the run with its own error", async () => {
    const error = new Error("No refund either.");
    const errorHandler = failing(error);
    expect(await rejection(run(failing(), { errorHandler }))).toBe(error);
    expect(errorHandler).toHaveBeenCalledTimes(1);
  });

  test("takes a timeout, with a signal of its own", async () => {
    const errorHandler = (_, { error }, { signal }) => ({ log: [error.code, signal.aborted] });
    expect((await run(never, { errorHandler, timeout: 1 })).log).toEqual(["NODE_TIMEOUT", false]);
  });

  test("takes the failure of a subgraph, and of a task", async () => {
    const pay = task("charge", failing());
    for (const node of [chain({ a: logs("a"), b: failing() }), () => pay()])
      expect((await run(node, { errorHandler: report })).log.at(-1)).toBe("pay: Declined.");
  });

  test("does not take an abort", async () => {
    const [controller, errorHandler] = [new AbortController(), vi.fn()];
    const pay = (_, { signal }) => controller.abort() ?? signal.throwIfAborted();
    expect((await rejection(run(pay, { errorHandler }, { signal: controller.signal }))).name).toBe(
      "AbortError",
    );
    expect(errorHandler).not.toHaveBeenCalled();
  });

  test("gets its Send's input, and leaves the other Sends running", async () => {
    const handled = hold();
    const work = async (name, { signal }) => {
      if (name === "bad") throw new Error("Bad.");
      await handled.reached;
      return { log: [`${name} ${signal.aborted}`] };
    };
    const graph = new StateGraph(State)
      .addNode("work", work, { errorHandler: (name) => handled.wait() && { log: [`handled ${name}`] } })
      .addConditionalEdges(START, () => ["a", "bad", "c"].map((name) => new Send("work", name)))
      .compile({ checkpointer: await open() });
    expect((await graph.invoke({}, thread)).log).toEqual(["a false", "handled bad", "c false"]);
  });
});

onEachSaver("an error handler on a thread", (open) => {
  test("does not take an interrupt", async () => {
    const errorHandler = vi.fn();
    const graph = order(() => interrupt("Pay?"), { errorHandler }, { checkpointer: await open() });
    expect((await graph.invoke({}, thread)).__interrupt__).toHaveLength(1);
    expect(errorHandler).not.toHaveBeenCalled();
  });

  test("is what runs again after a crash, with the same error and key", async () => {
    const [{ saver, crash }, seen] = [crashable(await open()), []];
    const pay = failing(Object.assign(new TypeError("Declined."), { status: 402 }));
    const errorHandler = (_, { node, error }, { idempotencyKey }) => {
      seen.push([node, error.name, error.message, error.status, idempotencyKey]);
      crash();
      return new Command({ goto: "refund" });
    };
    const dying = order(pay, { errorHandler }, { checkpointer: saver, leaseMs: SHORT_LEASE_MS });
    expect((await rejection(dying.invoke({}, thread))).code).toBe("STORAGE_CLOSED");
    const graph = order(pay, { errorHandler }, { checkpointer: await open() });
    expect(await graph.invoke(null, thread)).toEqual({ log: ["refund"] });
    expect(pay).toHaveBeenCalledTimes(1);
    expect(seen).toEqual([["pay", "TypeError", "Declined.", 402, expect.any(String)], seen[0]]);
  });

  test("may pause, and neither its node nor its task runs again", async () => {
    const [pay, notify] = [failing(), vi.fn(() => "notified")];
    const tell = task("tell", notify);
    const errorHandler = async (_, { error }) => ({ log: [await tell(), interrupt(error.message)] });
    const build = async () => order(pay, { errorHandler }, { checkpointer: await open() });
    expect((await (await build()).invoke({}, thread)).__interrupt__[0].value).toBe("Declined.");
    expect(await (await build()).invoke(resume("skip"), thread)).toEqual({ log: ["notified", "skip"] });
    expect([pay.mock.calls.length, notify.mock.calls.length]).toEqual([1, 1]);
  });

  test("that failed leaves a thread that can continue", async () => {
    const policies = { errorHandler: failsOnce(new Error("Not now."), report) };
    await rejection(order(failing(), policies, { checkpointer: await open() }).invoke({}, thread));
    const graph = order(failing(), policies, { checkpointer: await open() });
    expect(await graph.invoke(null, thread)).toEqual({ log: ["pay: Declined."] });
  });

  test("that finished beside a pause keeps its result, and its node's edges stay unfollowed", async () => {
    const errorHandler = vi.fn(report);
    const build = async () =>
      new StateGraph(State)
        .addNode("pay", failing(), { errorHandler })
        .addNode({ ship: logs("ship"), ask: () => ({ log: [interrupt("?")] }) })
        .addEdge(START, "pay")
        .addEdge(START, "ask")
        .addEdge("pay", "ship")
        .compile({ checkpointer: await open() });
    await (await build()).invoke({}, thread);
    expect(await (await build()).invoke(resume("yes"), thread)).toEqual({ log: ["yes", "pay: Declined."] });
    expect(errorHandler).toHaveBeenCalledTimes(1);
  });

  test("sees the state without what the node changed in place", async () => {
    const node = ({ value }) => value.push("half done") && Promise.reject(new Error("Down."));
    const graph = single(
      node,
      { errorHandler: ({ value }) => ({ log: [value.length] }) },
      { checkpointer: await open() },
    );
    expect(await graph.invoke({ value: [] }, thread)).toEqual({ log: [0], value: [] });
  });
});
