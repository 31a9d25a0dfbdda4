import { inspect } from "node:util";
import { entrypoint } from "@perdure/functional";
import { startProxy } from "@perdure/test-servers";
import { describe, expect, onTestFinished, test } from "vitest";
import { hold, rejection } from "../support/async.ts";
import { startFleet } from "./fleet.ts";
import { dispatchAll, ids, ownQueue, PATIENT, queues } from "./queues.ts";

describe.each(queues)("runs on $name", (queue) => {
  /** A run with the input "blocker" waits at `blocker`. The others are noted in `ran`. */
  async function setUp(url = queue.url()) {
    const [ran, blocker] = [[], hold()];
    const flow = entrypoint("flow", (id) => (id === "blocker" ? blocker.wait() : void ran.push(id)));
    return { ...(await startFleet(url, { flow })), ran, blocker };
  }

  async function proxied() {
    const proxy = await startProxy(queue.url());
    onTestFinished(() => proxy.stop());
    return proxy;
  }

  test("keep their priority in a backlog that is being swept", async () => {
    const { worker, ran, blocker } = await setUp();
    const runtime = await worker({ concurrency: 1, pollMs: 10 });
    await runtime.start("flow", "blocker");
    await blocker.reached;
    for (const priority of [7, 3, 9, 1, 5]) await runtime.start("flow", priority, { priority });
    // A worker with another graph sweeps too, and must leave them as they are.
    const stranger = await worker({ graphs: { other: entrypoint("other", () => null) } });
    await stranger.idle();
    await stranger.stop();
    blocker.release();
    await expect.poll(() => ran, PATIENT).toEqual([1, 3, 5, 7, 9]);
  });

  test("begin within the rate limit, over all workers", async () => {
    const { client, worker, ran, prefix } = await setUp();
    const caller = await client();
    for (const id of ids(10)) await caller.start("flow", id);
    await caller.stop();
    const rateLimit = { count: 4, perMs: 3_600_000 };
    const workers = [await worker({ rateLimit }), await worker({ rateLimit })];
    await expect.poll(() => ran.length, PATIENT).toBe(4);
    for (const runtime of workers) await runtime.idle();
    expect(ran.sort()).toEqual(ids(4));
    expect((await queue.jobs(queue.url(), prefix)).length).toBeGreaterThanOrEqual(6);
  });

  test("all finish after the queue is emptied", async () => {
    const { worker, ran, blocker, prefix } = await setUp();
    const runtime = await worker({ concurrency: 1 });
    await runtime.start("flow", "blocker");
    await blocker.reached;
    for (const id of ids(20)) await runtime.start("flow", id);
    await expect.poll(() => queue.jobs(queue.url(), prefix), PATIENT).toHaveLength(20);
    await queue.empty(queue.url(), prefix);
    blocker.release();
    await expect.poll(() => ran.toSorted(), PATIENT).toEqual(ids(20).sort());
    await expect.poll(() => queue.jobs(queue.url(), prefix), PATIENT).toEqual([]);
  });

  test("all finish after the queue's server crashes, which is reported once", async () => {
    const server = await queue.start();
    onTestFinished(() => server.stop());
    const { worker, ran, blocker, errors } = await setUp(server.url);
    const runtime = await worker({ concurrency: 1 });
    await runtime.start("flow", "blocker");
    await blocker.reached;
    const start = (name) => Promise.all(ids(10, name).map((id) => runtime.start("flow", id)));
    await start("before");
    await server.restart({ crash: true, whileDown: () => start("during").then(blocker.release) });
    await expect.poll(() => ran.toSorted(), PATIENT).toEqual([...ids(10, "before"), ...ids(10, "during")]);
    expect(errors.splice(0)).toMatchObject([{ code: "QUEUE_UNAVAILABLE" }]);
  });

  test("are taken by a worker that started while the queue was down", async () => {
    const proxy = await proxied();
    const { worker, ran, errors } = await setUp(proxy.url);
    proxy.refuse();
    const run = await (await worker()).start("flow", "late");
    expect(errors.splice(0)).toMatchObject([{ code: "QUEUE_UNAVAILABLE" }]);
    proxy.resume();
    await run.result();
    expect(ran).toEqual(["late"]);
  });

  test("let a process end, with nothing printed and only one driver loaded", async () => {
    const child = await (await setUp()).child();
    await child.start();
    await child.held;
    expect(await child.stop()).toEqual({ exitCode: 0, output: "", errors: [], drivers: [queue.driver] });
  });

  test.each(["refuse", "goSilent"])(
    "let a process start runs and end when the queue does %s",
    async (fault) => {
      const proxy = await proxied();
      const child = await (await setUp(proxy.url)).child();
      proxy[fault]();
      for (let count = 0; count < 20; count++) await child.start();
      const { errors, ...ending } = await child.stop();
      expect(ending).toMatchObject({ exitCode: 0, output: "" });
      expect(errors.length).toBeLessThanOrEqual(1);
    },
  );

  test("go on, with no error, in a worker that was frozen", async () => {
    const child = await (await setUp()).child();
    child.signal("SIGSTOP");
    // Past BullMQ's own patience with a wait for jobs.
    await new Promise((resolve) => setTimeout(resolve, 2500));
    child.signal("SIGCONT");
    await child.start();
    await child.held;
    expect(await child.stop()).toMatchObject({ exitCode: 0, output: "", errors: [] });
  });

  test("hold back a bounded number of jobs from a silent queue, and give it up in the end", async () => {
    const proxy = await proxied();
    const dispatcher = ownQueue(queue).open({}, proxy.url);
    await dispatchAll(dispatcher, ["first"]);
    proxy.goSilent();
    const calls = ids(25_000).map((threadId) => dispatcher.dispatch({ threadId, graph: "a" }));
    const outcomes = Promise.allSettled(calls);
    await Promise.all(calls.slice(20_000));
    expect(await rejection(calls[0])).toMatchObject({
      message: expect.stringContaining("No answer in 10 s"),
    });
    await dispatcher.close();
    expect((await outcomes).filter(({ status }) => status === "rejected")).toHaveLength(1);
  });

  test("lose no job to a connection that was cut while idle", async () => {
    const [proxy, { open, jobs }] = [await proxied(), ownQueue(queue)];
    const dispatcher = open({}, proxy.url);
    await dispatchAll(dispatcher, ["before"]);
    proxy.dropConnections();
    // Time enough for this process to see the cut.
    await jobs();
    await dispatchAll(dispatcher, ["after"]);
    expect(await jobs()).toHaveLength(2);
  });

  test("show no password when the server refuses the user", async () => {
    const url = Object.assign(new URL(queue.url()), { username: "nobody", password: "open-sesame" });
    const error = await rejection(dispatchAll(ownQueue(queue).open({}, url.href), ["t"]));
    expect(error).toMatchObject({
      code: "QUEUE_UNAVAILABLE",
      message: expect.stringMatching(/WRONGPASS|nobody/),
    });
    expect(inspect(error, { depth: null })).not.toContain("open-sesame");
  });
});
