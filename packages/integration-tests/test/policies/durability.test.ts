import { interrupt, SaverError } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, test, vi } from "vitest";
import { collect, hold, rejection } from "../support/async.ts";
import { chain, failsOnce, logs, loop, resume, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { crashable, headerOf, observe, SHORT_LEASE_MS } from "../support/storage.ts";
import { turns } from "./fixtures.ts";

// Vitest fails the run on any unhandled rejection, so each test here checks for those too.

const long = (durability) => ({ ...thread, durability, recursionLimit: 1000 });

/** Hands the `nth` append to `around`, in place of the saver. */
function atAppend(saver, nth, around) {
  let appends = 0;
  return intercept(saver, (method, _request, proceed) =>
    method === "append" && ++appends === nth ? around(proceed) : proceed(),
  );
}

onEachSaver("every durability", (open) => {
  test.for(["sync", "async", "exit"])(
    "%s keeps a pause, a failure, tasks and subgraphs",
    async (durability) => {
      const [a, notify] = [vi.fn(logs("a")), vi.fn(() => "sent")];
      const send = task("send", notify);
      const child = chain({ a, ask: async () => ({ log: [await send(), interrupt("?")] }) });
      const nodes = { child, last: failsOnce(new Error("Down."), logs("last")) };
      const invoke = async (input) =>
        chain(nodes, { checkpointer: await open() }).invoke(input, {
          ...long(durability),
          multitaskStrategy: "reject",
        });
      expect((await invoke({})).__interrupt__).toHaveLength(1);
      expect((await rejection(invoke(resume("yes")))).message).toBe("Down.");
      const values = { log: ["a", "sent", "yes", "last"] };
      expect(await invoke(null)).toEqual(values);
      expect(await chain(nodes, { checkpointer: await open() }).getState(thread)).toMatchObject({
        status: "done",
        values,
      });
      expect([a.mock.calls.length, notify.mock.calls.length]).toEqual([1, 1]);
    },
  );

  test.for(["sync", "async", "exit"])("%s reports a last save that fails", async (durability) => {
    const error = new SaverError("STORAGE_FULL", "The disk is full.");
    const checkpointer = intercept(await open(), (method, request, proceed) =>
      method === "append" && request.release ? Promise.reject(error) : proceed(),
    );
    expect(await rejection(loop(3, undefined, { checkpointer }).invoke({}, long(durability)))).toBe(error);
  });
});

onEachSaver("durability sync", (open) => {
  test("is the default, and starts no step before the last is committed", async () => {
    const [save, step] = [hold(), vi.fn()];
    const checkpointer = atAppend(await open(), 2, (proceed) => save.wait().then(proceed));
    const result = loop(3, step, { checkpointer }).invoke({}, thread);
    await save.reached;
    await turns();
    expect(step).toHaveBeenCalledTimes(1);
    save.release();
    expect((await result).count).toBe(3);
  });
});

onEachSaver("durability async", (open) => {
  const ping = task("ping", (step) => step());
  const inOneNode = (step, options) =>
    loop(
      1,
      async () => {
        for (let call = 0; call < 200; call++) await ping(step);
      },
      options,
    );

  test.for([
    ["steps", (step, options) => loop(200, step, options)],
    ["tasks", inOneNode],
  ])("runs ahead of a slow save, by a bounded number of %s", async ([, build]) => {
    const [save, step] = [hold(), vi.fn()];
    const checkpointer = atAppend(await open(), 1, (proceed) => save.wait().then(proceed));
    const result = build(step, { checkpointer }).invoke({}, long("async"));
    await save.reached;
    await turns(250);
    expect(step.mock.calls.length).toBeGreaterThan(1);
    expect(step.mock.calls.length).toBeLessThanOrEqual(32);
    save.release();
    await result;
    expect(step).toHaveBeenCalledTimes(200);
  });

  test("releases the thread when the run ends with saves still under way", async () => {
    const save = hold();
    const checkpointer = atAppend(await open(), 1, (proceed) => save.wait().then(proceed));
    const result = loop(3, undefined, { checkpointer }).invoke({}, long("async"));
    await save.reached;
    await turns();
    save.release();
    await result;
    expect(await headerOf(checkpointer)).toMatchObject({ status: "done", leaseExpiresAt: null });
  });

  test("stops with the error of a save that fails, and skips no checkpoint", async () => {
    const [error, step] = [new SaverError("STORAGE_FULL", "The disk is full."), vi.fn()];
    const checkpointer = atAppend(await open(), 2, () => Promise.reject(error));
    expect(await rejection(loop(150, step, { checkpointer }).invoke({}, long("async")))).toBe(error);
    expect(step.mock.calls.length).toBeLessThan(100);

    const graph = loop(150, undefined, { checkpointer: await open() });
    expect((await graph.invoke(null, long("async"))).count).toBe(150);
    const steps = (await collect(graph.getStateHistory(thread))).map(({ metadata }) => metadata.step);
    expect(steps).toEqual(Array.from({ length: 152 }, (_, at) => 150 - at));
  });

  test("retries a save that fails for a moment", async () => {
    const reset = () => Promise.reject(new SaverError("STORAGE_UNAVAILABLE", "The connection was reset."));
    await loop(50, undefined, { checkpointer: atAppend(await open(), 2, reset) }).invoke({}, long("async"));
    const { status, values } = await loop(50, undefined, { checkpointer: await open() }).getState(thread);
    expect([status, values.count]).toEqual(["done", 50]);
  });
});

onEachSaver("durability exit", (open) => {
  test("saves once, and history has one checkpoint", async () => {
    const { saver, calls } = observe(await open());
    await loop(5, undefined, { checkpointer: saver }).invoke({}, long("exit"));
    expect(calls.filter(({ method }) => method === "append")).toHaveLength(1);
    const history = await collect(loop(5, undefined, { checkpointer: await open() }).getStateHistory(thread));
    expect(history.map(({ values }) => values.count)).toEqual([5]);
  });

  test("loses the run in a crash, and leaves the thread as it was", async () => {
    await chain({ a: logs("first") }, { checkpointer: await open() }).invoke({}, thread);
    const { saver, crash } = crashable(await open());
    const dying = chain({ a: logs("lost"), b: crash }, { checkpointer: saver, leaseMs: SHORT_LEASE_MS });
    expect((await rejection(dying.invoke({}, long("exit")))).code).toBe("STORAGE_CLOSED");
    const graph = chain({ a: logs("next") }, { checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["first", "next"] });
  });

  test("saves what had finished when the run is aborted", async () => {
    const controller = new AbortController();
    const graph = loop(9, ({ count }) => count === 3 && controller.abort(), { checkpointer: await open() });
    await rejection(graph.invoke({}, { ...long("exit"), signal: controller.signal }));
    const { status, values } = await loop(9, undefined, { checkpointer: await open() }).getState(thread);
    expect([status, values.count]).toEqual(["aborted", 3]);
  });
});
