import { interrupt, SaverError } from "@perdure/core";
import { expect, test, vi } from "vitest";
import { collect, hold, rejection, untilAborted } from "../support/async.ts";
import { chain, logs, parallel, resume, thread } from "../support/graphs.ts";
import { intercept } from "../support/intercept.js";
import { onEachSaver } from "../support/savers.ts";
import { headerOf, refusal } from "../support/storage.ts";

// Vitest fails the run on any unhandled rejection, so each test here checks for those too.

const unavailable = () => new SaverError("STORAGE_UNAVAILABLE", "The connection was reset.");
const full = () => new SaverError("STORAGE_FULL", "The disk is full.");
const lose = (proceed) => proceed().then(() => Promise.reject(unavailable()));

/** Hands the `nth` call of `method` to `fault`, in place of the saver. */
function faulty(saver, method, nth, fault) {
  let calls = 0;
  return intercept(saver, (name, _request, proceed) =>
    name === method && ++calls === nth ? fault(proceed) : proceed(),
  );
}

const spiedNodes = () => ({ a: vi.fn(logs("a")), b: vi.fn(logs("b")), c: vi.fn(logs("c")) });
const runsOf = (nodes) => Object.values(nodes).map((node) => node.mock.calls.length);
const stepsOf = async (graph) =>
  (await collect(graph.getStateHistory(thread))).map(({ metadata }) => metadata.step);

onEachSaver("a failing save", (open) => {
  const CALLS = [["claim", 1], ...[1, 2, 3, 4].map((nth) => ["append", nth])];

  for (const [problem, fault] of [
    ["fails for a moment", () => Promise.reject(unavailable())],
    ["loses its reply", lose],
  ]) {
    test.for(CALLS)(`%s %i ${problem}: nothing is skipped or repeated`, async ([method, nth]) => {
      const nodes = spiedNodes();
      const graph = chain(nodes, { checkpointer: faulty(await open(), method, nth, fault) });
      expect(await graph.invoke({}, thread)).toEqual({ log: ["a", "b", "c"] });
      expect(runsOf(nodes)).toEqual([1, 1, 1]);
      expect(await stepsOf(graph)).toEqual([3, 2, 1, 0, -1]);
      expect(await headerOf(graph.checkpointer)).toMatchObject({ status: "done", leaseExpiresAt: null });
    });
  }

  test("a lost last reply is a success, though another run has had the thread since", async () => {
    const other = chain({ a: logs("other") }, { checkpointer: await open() });
    const overtaken = (proceed) => lose(() => proceed().then(() => other.invoke({}, thread)));
    const graph = chain({ a: logs("a") }, { checkpointer: faulty(await open(), "append", 2, overtaken) });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["a"] });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["a", "other", "a"] });
  });

  test.for([
    [2, [1, 0, 0]],
    [3, [1, 1, 0]],
    [4, [1, 1, 1]],
  ])(
    "a full disk at append %i stops the run with that error, and it can be continued",
    async ([nth, runs]) => {
      const [nodes, error] = [spiedNodes(), full()];
      const graph = chain(nodes, {
        checkpointer: faulty(await open(), "append", nth, () => Promise.reject(error)),
      });
      expect(await rejection(graph.invoke({}, thread))).toBe(error);
      expect(runsOf(nodes)).toEqual(runs);
      expect((await headerOf(graph.checkpointer)).leaseExpiresAt).toBeNull();
      expect(await graph.invoke(null, thread)).toEqual({ log: ["a", "b", "c"] });
      expect(await stepsOf(graph)).toEqual([3, 2, 1, 0, -1]);
    },
  );

  test("an input that cannot be saved runs nothing, and leaves no thread", async () => {
    const nodes = spiedNodes();
    const checkpointer = faulty(await open(), "append", 1, () => Promise.reject(full()));
    const error = await refusal(checkpointer, () => chain(nodes, { checkpointer }).invoke({}, thread));
    expect(error.code).toBe("STORAGE_FULL");
    expect(runsOf(nodes)).toEqual([0, 0, 0]);
  });

  test("an answer that cannot be saved is not used, and can be given again", async () => {
    const checkpointer = faulty(await open(), "append", 3, () => Promise.reject(full()));
    const graph = chain({ ask: () => ({ value: interrupt("Approve?") }) }, { checkpointer });
    await graph.invoke({}, thread);
    expect((await refusal(checkpointer, () => graph.invoke(resume("lost"), thread))).code).toBe(
      "STORAGE_FULL",
    );
    expect((await graph.invoke(resume("kept"), thread)).value).toBe("kept");
  });

  test("a step that cannot be saved is not streamed", async () => {
    const graph = chain(spiedNodes(), {
      checkpointer: faulty(await open(), "append", 3, () => Promise.reject(full())),
    });
    const stream = await graph.stream({}, thread);
    expect((await stream.next()).value).toEqual({ a: { log: ["a"] } });
    expect((await rejection(stream.next())).code).toBe("STORAGE_FULL");
  });

  test("a result that cannot be saved aborts the siblings that still run", async () => {
    const aborted = vi.fn();
    const nodes = { fast: logs("fast"), slow: (_, { signal }) => untilAborted(signal).finally(aborted) };
    const graph = parallel(nodes, {
      checkpointer: faulty(await open(), "append", 2, () => Promise.reject(full())),
    });
    expect((await rejection(graph.invoke({}, thread))).code).toBe("STORAGE_FULL");
    expect(aborted).toHaveBeenCalledTimes(1);
  });

  test("a failed renewal does not stop the run", async () => {
    const failed = vi.fn(() => Promise.reject(unavailable()));
    const outlast = () =>
      vi.waitUntil(() => failed.mock.calls.length, { timeout: 10_000 }).then(logs("done"));
    const graph = chain({ outlast }, { checkpointer: faulty(await open(), "renew", 1, failed), leaseMs: 60 });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["done"] });
  });

  test("an abort ends the retries", async () => {
    const controller = new AbortController();
    const checkpointer = intercept(await open(), (method, _request, proceed) => {
      if (method !== "append") return proceed();
      setImmediate(() => controller.abort());
      throw unavailable();
    });
    await refusal(checkpointer, () =>
      chain(spiedNodes(), { checkpointer }).invoke({}, { ...thread, signal: controller.signal }),
    );
  });
});

onEachSaver("a connection that drops under every other call", (open) => {
  test("fails no read, refusal, fork or cancel", async () => {
    const dropped = new Set();
    const flaky = intercept(await open(), (method, _request, proceed) =>
      dropped.delete(method) || !dropped.add(method) ? proceed() : Promise.reject(unavailable()),
    );
    const place = hold();
    const nodes = { a: logs("a"), b: ({ value }) => (value === "hold" ? place.wait() : { log: ["b"] }) };
    const graph = chain(nodes, { checkpointer: flaky });
    await graph.invoke({}, thread);
    expect(await refusal(await open(), () => graph.invoke(resume(1), thread))).toMatchObject({
      code: "NOTHING_TO_RESUME",
    });
    const [, beforeB] = await collect(graph.getStateHistory(thread));
    expect(await graph.invoke(null, beforeB.config)).toEqual({ log: ["a", "b"] });

    const held = rejection(
      chain(nodes, { checkpointer: await open(), leaseMs: 600 }).invoke({ value: "hold" }, thread),
    );
    await place.reached;
    const output = await graph.invoke({ value: "go" }, { ...thread, multitaskStrategy: "rollback" });
    expect(output.log).toEqual(["a", "b", "a", "b"]);
    expect(await held).toMatchObject({ code: "RUN_ABORTED" });
  });
});
