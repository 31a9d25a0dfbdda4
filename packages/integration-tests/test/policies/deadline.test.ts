import { DeadlineExceededError, interrupt } from "@perdure/core";
import { describe, expect, test, vi } from "vitest";
import { hold, rejection } from "../support/async.ts";
import { chain, logs, loop, resume, thread } from "../support/graphs.ts";
import { onEachSaver } from "../support/savers.ts";
import { crashable, observe, SHORT_LEASE_MS } from "../support/storage.ts";
import { fastForward, never, single, sleep, turns, useVirtualTime } from "./fixtures.ts";

const inMs = (ms) => ({ ...thread, deadline: Date.now() + ms });

useVirtualTime();

describe("a deadline", () => {
  test("aborts the nodes of subgraphs, and is neither retried nor handled", async () => {
    const [signals, errorHandler, deadline] = [[], vi.fn(), new Date(Date.now() + 500)];
    const child = chain({ stuck: (_, { signal }) => signals.push(signal) && never() });
    const error = await rejection(
      fastForward(single(child, { errorHandler, retryPolicy: {} }).invoke({}, { deadline })),
    );
    expect(error).toBeInstanceOf(DeadlineExceededError);
    expect(error).toMatchObject({ code: "DEADLINE_EXCEEDED", deadline });
    expect(Date.now()).toBe(deadline.getTime());
    expect([signals.map(({ aborted }) => aborted), errorHandler.mock.calls]).toEqual([[true], []]);
  });

  test("ends the wait for a retry", async () => {
    const graph = single(() => Promise.reject(new Error("Down.")), {
      retryPolicy: { initialInterval: 9000 },
    });
    expect((await rejection(fastForward(graph.invoke({}, inMs(100))))).code).toBe("DEADLINE_EXCEEDED");
  });

  test("that has passed runs no node", async () => {
    const node = vi.fn();
    expect((await rejection(chain({ node }).invoke({}, inMs(-1)))).code).toBe("DEADLINE_EXCEEDED");
    expect(node).not.toHaveBeenCalled();
  });

  test("may be months away", async () => {
    const graph = chain({ a: () => sleep(1000).then(logs("a")) });
    expect(await fastForward(graph.invoke({}, inMs(2 ** 33)))).toEqual({ log: ["a"] });
  });

  test("that is given to a subgraph is kept or refused, not ignored", async () => {
    const child = chain({ slow: () => sleep(1000) });
    const graph = chain({ node: () => child.invoke({}, { deadline: Date.now() + 100 }) });
    const error = await rejection(fastForward(graph.invoke({})));
    expect(error.code).toBeOneOf(["DEADLINE_EXCEEDED", "INVALID_OPTION"]);
  });

  test.for([60_000, "2031-01-01", new Date(Number.NaN)])("of %j is refused", async (deadline) => {
    expect((await rejection(loop(1).invoke({}, { deadline }))).code).toBe("INVALID_OPTION");
  });
});

onEachSaver("a deadline on a thread", (open) => {
  test("keeps finished work, and holds until a later one continues the run", async () => {
    const [stuck, a] = [hold(), vi.fn(logs("a"))];
    const build = async (b) => chain({ child: chain({ a, b }) }, { checkpointer: await open() });
    const failure = rejection((await build(() => stuck.wait())).invoke({}, inMs(100)));
    await stuck.reached;
    await vi.advanceTimersByTimeAsync(100);
    expect((await failure).code).toBe("DEADLINE_EXCEEDED");

    const graph = await build(logs("b"));
    expect(await graph.getState(thread)).toMatchObject({
      status: "failed",
      error: { code: "DEADLINE_EXCEEDED" },
    });
    expect((await rejection(graph.invoke(null, thread))).code).toBe("DEADLINE_EXCEEDED");
    expect(await graph.invoke(null, inMs(100))).toEqual({ log: ["a", "b"] });
    expect(a).toHaveBeenCalledTimes(1);
  });

  test("counts across a pause, keeps the late answer, and ends with new input", async () => {
    const build = async () =>
      chain({ ask: () => ({ log: [interrupt("?")] }) }, { checkpointer: await open() });
    await (await build()).invoke({}, inMs(100));
    vi.advanceTimersByTime(101);
    expect((await rejection((await build()).invoke(resume("late"), thread))).code).toBe("DEADLINE_EXCEEDED");
    expect(await (await build()).invoke(null, inMs(100))).toEqual({ log: ["late"] });
    vi.advanceTimersByTime(101);
    expect((await (await build()).invoke({}, thread)).__interrupt__).toHaveLength(1);
  });

  test("counts across a crash, and does not stop the input that finds the crashed run", async () => {
    vi.useRealTimers();
    const [{ saver, crash }, config] = [crashable(await open()), inMs(3_600_000)];
    await rejection(chain({ a: crash }, { checkpointer: saver, leaseMs: SHORT_LEASE_MS }).invoke({}, config));
    vi.useFakeTimers({ toFake: ["Date"], now: config.deadline + 1, shouldAdvanceTime: true });
    const graph = chain({ a: logs("a") }, { checkpointer: await open() });
    expect(await graph.invoke({ log: ["new"] }, thread)).toEqual({ log: ["new", "a"] });
  });

  test("ends the wait for a busy thread", async () => {
    const [{ saver, turnedAway }, busy, onEnd] = [observe(await open()), hold(), vi.fn()];
    const graph = chain({ busy: () => busy.wait() }, { checkpointer: saver });
    const first = graph.invoke({}, thread);
    await busy.reached;
    const second = graph.invoke({}, inMs(100)).catch(({ code }) => onEnd(code));
    await turnedAway();
    await vi.advanceTimersByTimeAsync(1000);
    await turns();
    const endedInTime = onEnd.mock.calls.flat();
    busy.release();
    await Promise.all([first, second]);
    expect(endedInTime).toEqual(["DEADLINE_EXCEEDED"]);
  });
});
