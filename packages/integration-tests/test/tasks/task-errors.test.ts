import { getConfig, interrupt, START, StateGraph } from "@perdure/core";
import { task } from "@perdure/functional";
import { expect, onTestFinished, test, vi } from "vitest";
import { gate, hold, rejection, untilAborted } from "../support/async.ts";
import { failsOnce, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { storedText } from "../support/storage.ts";
import { spiedTask, turns, workflow } from "./workflows.ts";

// Vitest fails the run on any unhandled rejection, so each test here checks for those too.

const flaky = (name, error = new Error(`${name} is down.`)) =>
  spiedTask(
    name,
    failsOnce(error, () => name),
  );

onEachSaver("an error that the caller caught", (open) => {
  /** What the caller catches when it runs again, of a task that threw `error` only the first time. */
  async function replayed(error) {
    const [pay, caught] = [flaky("pay", error), []];
    const flow = workflow(open, async () => {
      await pay().catch((thrown) => caught.push(thrown));
      return interrupt("Go on?");
    });
    await flow.invoke({});
    await flow.invoke(resume(true));
    expect([pay.runs.length, caught.length]).toEqual([1, 2]);
    return caught[1];
  }

  test("replays with its class, fields and cause", async () => {
    const error = Object.assign(new RangeError("Too much.", { cause: new Error("Limit.") }), { status: 402 });
    const caught = await replayed(error);
    expect(caught).toBeInstanceOf(RangeError);
    expect(caught).toMatchObject({ message: "Too much.", status: 402, cause: { message: "Limit." } });
  });

  test.for(["declined", 0, null, { reason: "declined" }])("replays if it is %o", async (thrown) => {
    expect(await replayed(thrown)).toEqual(thrown);
  });

  test("replays its name and code, without the client that it holds", async () => {
    class ApiError extends Error {
      name = "ApiError";
      code = "card_declined";
      request = { authorization: "a secret", send() {} };
    }
    const caught = await replayed(new ApiError("Declined."));
    expect(caught).toMatchObject({ name: "ApiError", message: "Declined.", code: "card_declined" });
    expect(await storedText(await open())).not.toContain("a secret");
  });

  test("replays after a crash", async () => {
    const pay = flaky("pay");
    const flow = workflow(open, (_input, _runtime, _run, crash) =>
      pay().catch(({ message }) => crash() ?? message),
    );
    await flow.invokeAndCrash({});
    expect(await flow.invoke(null)).toBe("pay is down.");
  });

  test.for([
    ["another message", "The backup is down."],
    ["the same message", "fetch failed"],
  ])("replays though a later task failed the node with %s", async ([, message]) => {
    const [primary, backup] = [flaky("primary", Error("fetch failed")), flaky("backup", Error(message))];
    const flow = workflow(open, () => primary().catch(() => backup()));
    await rejection(flow.invoke({}));
    expect(await flow.invoke(null)).toBe("backup");
    expect(primary.runs).toHaveLength(1);
  });

  test("replays in a loop that tries again by hand", async () => {
    const pay = flaky("pay");
    const flow = workflow(open, async () => {
      const outcomes = [await pay().catch(() => "failed"), await pay().catch(() => "failed")];
      return interrupt("Go on?") && outcomes;
    });
    await flow.invoke({});
    expect(await flow.invoke(resume(true))).toEqual(["failed", "pay"]);
    expect(pay.runs).toHaveLength(2);
  });
});

onEachSaver("an error that failed the node", (open) => {
  test.for(
    Object.entries({
      "as it is": (pay) => pay(),
      "as a cause": (pay) => pay().catch((cause) => Promise.reject(new Error("No payment.", { cause }))),
      "in a message": (pay) => pay().catch(({ message }) => Promise.reject(new Error(`Sorry: ${message}`))),
      "through Promise.any": (pay) => Promise.any([pay()]),
      "through another task": task("outer", (pay) => pay()),
    }),
  )("%s is cleared by invoke(null), and the task runs under the same key", async ([, call]) => {
    const [reserve, pay] = [spiedTask("reserve"), flaky("pay")];
    const flow = workflow(open, async () => [await reserve("reserve"), await call(pay)]);
    await rejection(flow.invoke({}));
    expect((await flow.getState()).status).toBe("failed");
    expect(await flow.invoke(null)).toEqual(["reserve", "pay"]);
    expect(reserve.runs).toHaveLength(1);
    expect(pay.keys).toEqual([pay.keys[0], pay.keys[0]]);
  });

  test("is cleared for every task that failed under Promise.all", async () => {
    const tasks = [flaky("a"), flaky("b"), spiedTask("c", () => "c"), flaky("d")];
    // With the clock still, all four start in one turn of the event loop.
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const flow = workflow(open, () => Promise.all(tasks.map((each) => each())));
    expect((await rejection(flow.invoke({}))).message).toBe("a is down.");
    expect(await flow.invoke(null)).toEqual(["a", "b", "c", "d"]);
    expect(tasks.map(({ runs }) => runs.length)).toEqual([2, 2, 1, 2]);
  });

  test("is cleared though the caller cleaned up in a task before it gave up", async () => {
    const [a, b, cleanUp] = [flaky("a"), flaky("b"), spiedTask("cleanUp", () => turns())];
    const flow = workflow(open, () => Promise.all([a(), b()]).finally(() => cleanUp()));
    await rejection(flow.invoke({}));
    expect(await flow.invoke(null)).toEqual(["a", "b"]);
  });

  test("keeps the result of a task that ignored the signal and finished", async () => {
    const started = gate();
    const slow = spiedTask(
      "slow",
      () => started.open() ?? untilAborted(getConfig().signal).catch(() => "slow"),
    );
    const attempt = failsOnce(new Error("Down."), () => "pay");
    const pay = task("pay", () => started.opened.then(attempt));
    const flow = workflow(open, () => Promise.all([slow(), pay()]));
    await rejection(flow.invoke({}));
    expect(await flow.invoke(null)).toEqual(["slow", "pay"]);
    expect(slow.runs).toHaveLength(1);
  });

  test("is cleared if nobody awaited the task", async () => {
    const audit = flaky("audit");
    const flow = workflow(open, () => audit() && "done");
    await rejection(flow.invoke({}));
    expect(await flow.invoke(null)).toBe("done");
    expect(audit.runs).toHaveLength(2);
  });

  test("an abort is not recorded as the task's error", async () => {
    const [controller, busy] = [new AbortController(), hold()];
    const work = spiedTask("work", () => work.runs.length > 1 || busy.wait(getConfig().signal));
    const flow = workflow(open, () => work().catch(() => "gave up"));
    const aborted = rejection(flow.invoke({}, { ...thread, signal: controller.signal }));
    const signal = await busy.reached;
    controller.abort();
    expect([(await aborted).name, signal.aborted]).toEqual(["AbortError", true]);
    expect(await flow.invoke(null)).toBe(true);
  });
});

withAndWithoutSaver("a failing task", (open) => {
  const retried = async (node) =>
    new StateGraph(State)
      .addNode("node", node, { retryPolicy: { initialInterval: 0 } })
      .addEdge(START, "node")
      .compile({ checkpointer: await open() })
      .invoke({}, thread);

  test("runs again under the same key when its node is retried, and the finished ones do not", async () => {
    const [reserve, pay] = [spiedTask("reserve"), flaky("pay")];
    const { log } = await retried(async () => ({ log: [await reserve("reserve"), await pay()] }));
    expect(log).toEqual(["reserve", "pay"]);
    expect(reserve.runs).toHaveLength(1);
    expect(pay.keys).toEqual([pay.keys[0], pay.keys[0]]);
  });

  test("leaves the retry the results as they were returned, not as the node changed them", async () => {
    const [load, pay] = [task("load", () => ["item"]), flaky("pay")];
    const { log } = await retried(async () => {
      const items = await load();
      items.push("fee");
      await pay();
      return { log: items };
    });
    expect(log).toEqual(["item", "fee"]);
  });

  test("fails its caller though nobody awaits it", async () => {
    const error = new Error("Down.");
    const audit = task("audit", () => turns().then(() => Promise.reject(error)));
    expect(await rejection(workflow(open, () => audit() && "done").invoke({}))).toBe(error);
  });

  test("can be awaited long after it failed", async () => {
    const pay = flaky("pay");
    const flow = workflow(open, async () => {
      const paying = pay();
      await turns(10);
      return paying.catch(({ message }) => message);
    });
    expect(await flow.invoke({})).toBe("pay is down.");
  });

  test("does not fail a caller whose race it lost", async () => {
    const won = gate();
    const [fast, slow] = [task("fast", () => 1), task("slow", () => won.opened.then(flaky("late")))];
    expect(await workflow(open, () => Promise.race([slow(), fast()]).finally(won.open)).invoke({})).toBe(1);
  });

  test("aborts the tasks beside it, and is the run's only error", async () => {
    const [error, started] = [new Error("Down."), gate()];
    const wait = task("wait", () => started.open() ?? untilAborted(getConfig().signal));
    const fail = task("fail", () => started.opened.then(() => Promise.reject(error)));
    expect(await rejection(workflow(open, () => Promise.all([wait(), fail()])).invoke({}))).toBe(error);
  });
});
