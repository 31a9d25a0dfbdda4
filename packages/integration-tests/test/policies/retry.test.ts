import { Annotation, END, interrupt, START, StateGraph } from "@perdure/core";
import { afterEach, describe, expect, test, vi } from "vitest";
import { hold, rejection, thrownBy } from "../support/async.ts";
import { chain, failsOnce, list, logs, resume, State, thread } from "../support/graphs.ts";
import { onEachSaver, withAndWithoutSaver } from "../support/savers.ts";
import { fastForward, single, turns, useVirtualTime } from "./fixtures.ts";

const failure = (fields) => Object.assign(new Error("Down."), fields);
const retryPolicy = { initialInterval: 0 };

afterEach(() => void vi.restoreAllMocks());

describe("the waits between attempts", () => {
  useVirtualTime();

  /** The waits of a node that always throws `error`. */
  async function waits(policy, error = failure()) {
    const times = [];
    const node = () => {
      times.push(Date.now());
      throw error;
    };
    expect(await rejection(fastForward(single(node, { retryPolicy: policy }).invoke({})))).toBe(error);
    return times.slice(1).map((time, at) => time - times[at]);
  }

  test("double from half a second, for three attempts", async () => {
    expect(await waits({ jitter: false })).toEqual([500, 1000]);
  });

  test("are capped after jitter", async () => {
    vi.spyOn(Math, "random").mockReturnValue(0.5);
    const policy = { maxAttempts: 5, initialInterval: 400, backoffFactor: 3, maxInterval: 4000 };
    expect(await waits(policy)).toEqual([600, 1700, 4000, 4000]);
  });

  test.for(
    Object.entries({
      "a plain object": { headers: { "Retry-After": "7" } },
      "a Headers": { headers: new Headers({ "retry-after": "7" }) },
      "a response": { response: new Response(null, { status: 429, headers: { "retry-after": "7" } }) },
      responseHeaders: { responseHeaders: { "retry-after": "7" } },
      "a date": { headers: { "retry-after": "Tue, 01 Jan 2030 00:00:07 GMT" } },
    }),
  )("honour Retry-After, above the cap, in %s", async ([, fields]) => {
    expect(await waits({ maxAttempts: 2, maxInterval: 1000 }, failure(fields))).toEqual([7000]);
  });

  test.for(["soon", "", "-5", "0", "Mon, 01 Jan 2001 00:00:00 GMT"])(
    "ignore a Retry-After of %j",
    async (value) => {
      const error = failure({ headers: { "retry-after": value } });
      expect(await waits({ maxAttempts: 2, jitter: false }, error)).toEqual([500]);
    },
  );

  test.for([
    ...[400, 401, 404, 407, 409].map((status) => [{ status }, 0]),
    ...[408, 429, 500, 503].map((status) => [{ status }, 2]),
    [{ response: { status: 403 } }, 0],
    [{ name: "AbortError" }, 0],
    [{ code: "ECONNABORTED" }, 0],
    [{ error: { code: "insufficient_quota" } }, 0],
    [{ code: "ECONNRESET" }, 2],
  ])("by default, after %j there are %i", async ([fields, count]) => {
    expect(await waits({}, failure(fields))).toHaveLength(count);
  });

  test("are up to retryOn, if there is one", async () => {
    const policy = { retryOn: ({ status }) => status === 404 };
    expect(await waits(policy, failure({ status: 404 }))).toHaveLength(2);
    expect(await waits(policy, failure({ status: 500 }))).toHaveLength(0);
  });

  test("follow anything that is thrown", async () => {
    for (const thrown of ["text", null, Object.create(null)]) expect(await waits({}, thrown)).toHaveLength(2);
  });

  test("print nothing", async () => {
    const spies = ["log", "info", "warn", "error", "debug"].map((method) => vi.spyOn(console, method));
    await waits({ logWarning: true });
    expect(spies.flatMap((spy) => spy.mock.calls)).toEqual([]);
  });

  test("show in executionInfo", async () => {
    const [start, seen] = [Date.now(), []];
    const node = (_, { executionInfo }) => {
      if (seen.push([executionInfo.nodeAttempt, executionInfo.nodeFirstAttemptTime]) < 2) throw failure();
    };
    await fastForward(single(node, { retryPolicy: {} }).invoke({}));
    expect(seen).toEqual([
      [1, start],
      [2, start],
    ]);
  });

  test("end when the run is aborted, in a subgraph too", async () => {
    const [controller, node] = [new AbortController(), vi.fn(() => Promise.reject(failure()))];
    const graph = chain({ child: single(node, { retryPolicy: {} }) });
    const aborted = rejection(graph.invoke({}, { signal: controller.signal }));
    await turns();
    expect(vi.getTimerCount()).toBe(1);
    controller.abort("enough");
    expect(await aborted).toBe("enough");
    expect([node.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
  });

  test("end when another node fails, whose error is the run's", async () => {
    const [other, error] = [hold(), new Error("Fatal.")];
    const graph = new StateGraph(State)
      .addNode("flaky", () => Promise.reject(failure()), { retryPolicy: {} })
      .addNode("fatal", () => other.wait().then(() => Promise.reject(error)))
      .addEdge(START, "flaky")
      .addEdge(START, "fatal")
      .compile();
    const failed = rejection(graph.invoke({}));
    await turns();
    other.release();
    expect(await failed).toBe(error);
    expect(vi.getTimerCount()).toBe(0);
  });
});

withAndWithoutSaver("a retry", (open) => {
  const run = async (node, input = {}, options = {}) =>
    single(node, { retryPolicy }, { checkpointer: await open(), ...options }).invoke(input, thread);

  test("commits one result, under one idempotency key", async () => {
    const keys = [];
    const node = (_, { idempotencyKey }) => {
      if (keys.push(idempotencyKey) < 3) throw failure();
      return { log: ["done"] };
    };
    expect(await run(node)).toEqual({ log: ["done"] });
    expect(keys).toEqual([keys[0], keys[0], keys[0]]);
  });

  test.for([
    ["UNKNOWN_STATE_KEY", () => ({ lgo: [] })],
    ["INVALID_GRAPH_NODE_RETURN_VALUE", () => 5],
    ["UNKNOWN_STATE_KEY", (_, runtime) => chain({ inner: () => ({ lgo: [] }) }).invoke({}, runtime)],
    ["INVALID_OPTION", (_, { charge }) => charge({ tokens: -1 })],
  ])("is not made for %s, even if retryOn allows it", async ([code, action]) => {
    const node = vi.fn(action);
    const policies = { retryPolicy: { ...retryPolicy, retryOn: () => true } };
    const error = await rejection(single(node, policies, { checkpointer: await open() }).invoke({}, thread));
    expect([error.code, node.mock.calls.length]).toEqual([code, 1]);
  });

  test("of a router does not run its node again", async () => {
    const node = vi.fn(logs("node"));
    const graph = new StateGraph(State)
      .addNode("node", node, { retryPolicy })
      .addEdge(START, "node")
      .addConditionalEdges(
        "node",
        failsOnce(failure(), () => END),
      )
      .compile({ checkpointer: await open() });
    expect(await graph.invoke({}, thread)).toEqual({ log: ["node"] });
    expect(node).toHaveBeenCalledTimes(1);
  });

  test("of a subgraph writes each of its results once", async () => {
    const child = chain({ a: logs("a"), b: failsOnce(failure(), logs("b")) });
    expect(await run(child, { log: ["in"] })).toEqual({ log: ["in", "a", "b"] });
  });
});

onEachSaver("a retry on a thread", (open) => {
  test("starts from the state as it was, whatever the failed attempt changed in place", async () => {
    const finish = failsOnce(failure(), (value) => ({ value }));
    const node = ({ value }) => value.push("added") && finish(value);
    const state = Annotation.Root({ log: list(), value: Annotation });
    const graph = single(node, { retryPolicy }, { state, checkpointer: await open() });
    expect((await graph.invoke({ value: [] }, thread)).value).toEqual(["added"]);
  });

  test("keeps the answer that the failed attempt had", async () => {
    const finish = failsOnce(failure(), (value) => ({ value }));
    const build = async () =>
      single(() => finish(interrupt("?")), { retryPolicy }, { checkpointer: await open() });
    await (await build()).invoke({}, thread);
    expect((await (await build()).invoke(resume("yes"), thread)).value).toBe("yes");
  });

  test("does not run a subgraph's finished nodes again", async () => {
    const a = vi.fn(logs("a"));
    const child = chain({ a, b: failsOnce(failure(), logs("b")) });
    await single(child, { retryPolicy }, { checkpointer: await open() }).invoke({}, thread);
    expect(a).toHaveBeenCalledTimes(1);
  });
});

test.for([{ max_attempts: 2 }, { maxAttempts: 0 }, { initialInterval: -1 }, { retryOn: true }, 3])(
  "the retry policy %j is refused",
  (policy) => {
    expect(thrownBy(() => single(logs("a"), { retryPolicy: policy })).code).toBe("INVALID_OPTION");
  },
);
