import { InMemoryCache } from "@perdure/checkpoint-memory";
import { getConfig, interrupt } from "@perdure/core";
import { task } from "@perdure/functional";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { collect, hold, rejection } from "../support/async.ts";
import { failsOnce, onThread, resume } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { spiedTask, workflow } from "./workflows.ts";

const retry = { initialInterval: 0 };

withAndWithoutSaver("a task's retry policy", (open) => {
  test("runs the task again, and not its caller or its finished tasks", async () => {
    const [inner, attempts] = [spiedTask("inner"), []];
    const outer = task({ name: "outer", retry }, async () => {
      const result = await inner("inner");
      if (attempts.push(getConfig().executionInfo.nodeAttempt) < 3) throw new Error("Down.");
      return result;
    });
    const flow = workflow(open, async (_input, _runtime, run) => [await outer(), run]);
    expect(await flow.invoke({})).toEqual(["inner", 1]);
    expect([attempts, inner.runs]).toEqual([[1, 2, 3], ["inner"]]);
  });

  test("gives the caller the last error", async () => {
    const pay = spiedTask({ name: "pay", retry }, () => Promise.reject(Error(`Attempt ${pay.runs.length}`)));
    expect(await workflow(open, () => pay().catch(({ message }) => message)).invoke({})).toBe("Attempt 3");
  });

  test("runs a nested task that failed again", async () => {
    const inner = task(
      "inner",
      failsOnce(new Error("Down."), () => "inner"),
    );
    const outer = task({ name: "outer", retry }, () => inner());
    expect(await workflow(open, () => outer()).invoke({})).toBe("inner");
  });
});

withAndWithoutSaver("a timeout", (open) => {
  beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
  afterEach(() => void vi.useRealTimers());

  test("on a task aborts its signal, and gives the caller an error to catch", async () => {
    const stuck = hold();
    const slow = task({ name: "slow", timeout: 100 }, () => stuck.wait(getConfig().signal));
    const result = workflow(open, (_, { signal }) =>
      slow().catch(({ code, node, kind }) => [code, node, kind, signal.aborted]),
    ).invoke({});
    const signal = await stuck.reached;
    await vi.advanceTimersByTimeAsync(100);
    expect(await result).toEqual(["NODE_TIMEOUT", "slow", "run", false]);
    expect(signal.aborted).toBe(true);
  });

  test("on a task is retried, and the late result is dropped", async () => {
    const stuck = hold();
    const slow = spiedTask({ name: "slow", timeout: 100, retry }, () =>
      slow.runs.length === 1 ? stuck.wait() : (stuck.release("late") ?? "retried"),
    );
    const result = workflow(open, () => slow()).invoke({});
    await stuck.reached;
    await vi.advanceTimersByTimeAsync(100);
    // The wait before the retry begins when the failure has been committed. This moves the clock on meanwhile.
    await vi.waitFor(() => expect(slow.runs).toHaveLength(2), { timeout: 5000 });
    expect(await result).toBe("retried");
  });

  test("on an entrypoint reaches its tasks", async () => {
    const stuck = hold();
    const slow = task("slow", () => stuck.wait(getConfig().signal));
    const failure = rejection(workflow(open, () => slow(), { timeout: 100 }).invoke({}));
    const signal = await stuck.reached;
    await vi.advanceTimersByTimeAsync(100);
    expect(await failure).toMatchObject({ code: "NODE_TIMEOUT", node: "main", timeout: 100 });
    expect(signal.aborted).toBe(true);
  });
});

withAndWithoutSaver("a task's cache policy", (open) => {
  test("reuses a result for the same arguments, on any thread, until clearCache", async () => {
    const double = spiedTask({ name: "double", cachePolicy: true }, (number) => number * 2);
    const flow = workflow(open, (number) => double(number), { cache: new InMemoryCache() });
    expect([await flow.invoke(1), await flow.invoke(2)]).toEqual([2, 4]);
    expect(await collect(flow.stream(1, onThread("other")))).toEqual([
      { double: 2, __metadata__: { cached: true } },
      { main: 2 },
    ]);
    await (await flow.fresh()).clearCache();
    await flow.invoke(1);
    expect(double.runs).toEqual([1, 2, 1]);
  });

  test("goes by keyFunc, gives each caller a copy, and keeps no error", async () => {
    const cachePolicy = { keyFunc: ([id]) => id };
    const load = spiedTask(
      { name: "load", cachePolicy },
      failsOnce(new Error("Down."), () => []),
    );
    const flow = workflow(open, async (at) => (await load("id", at)).push(at), {
      cache: new InMemoryCache(),
    });
    await rejection(flow.invoke(1));
    expect([await flow.invoke(2), await flow.invoke(3), await flow.invoke(4)]).toEqual([1, 1, 1]);
    expect(load.runs).toHaveLength(2);
  });
});

onEachSaver("a cached task on a thread", (open) => {
  test("replays its hit after the cache has lost it", async () => {
    const cache = new InMemoryCache();
    const quote = spiedTask({ name: "quote", cachePolicy: true }, () => quote.runs.length);
    const flow = workflow(open, async () => [await quote(), interrupt("Go on?")], { cache });
    await flow.invoke({}, onThread("other"));
    await flow.invoke({});
    await cache.clear();
    expect(await flow.invoke(resume("yes"))).toEqual([1, "yes"]);
  });

  test.for([
    ["it", () => interrupt("Approve?")],
    ["a task in it", task("ask", () => interrupt("Approve?"))],
  ])("asks again on another thread if %s asked a question", async ([, ask]) => {
    const approve = task({ name: "approve", cachePolicy: true }, () => ask());
    const flow = workflow(open, () => approve(), { cache: new InMemoryCache() });
    await flow.invoke({});
    await flow.invoke(resume(true));
    expect(await flow.invoke({}, onThread("other"))).toMatchObject({
      __interrupt__: [{ value: "Approve?" }],
    });
  });
});
