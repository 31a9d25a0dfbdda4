import { startProxy } from "@perdure/test-servers";
import { describe, expect, onTestFinished, test } from "vitest";
import { gate, hold } from "../support/async.ts";
import { dispatchAll, ids, ownQueue, PATIENT, queues } from "./queues.ts";

describe.each(queues)("jobs of $name", (queue) => {
  test("go by priority, those with none first, and else in order", async () => {
    const { open, consume } = ownQueue(queue);
    const client = open();
    const jobs = { last: 2 ** 21 - 1, third: 5, second: 1, fourth: 5, first: undefined };
    await Promise.all(Object.entries(jobs).map(([id, priority]) => dispatchAll(client, [id], { priority })));
    const { handled } = await consume();
    await expect.poll(() => handled, PATIENT).toEqual(["first", "second", "third", "fourth", "last"]);
  });

  test("keep their number and their priority when many workers sweep a backlog", async () => {
    const { open, consume, jobs } = ownQueue(queue);
    const [slow, urgent] = [ids(20, "slow"), ids(20, "urgent")];
    await dispatchAll(open(), slow, { priority: 9 });
    await dispatchAll(open(), urgent, { priority: 1 });
    for (const sweeper of [open(), open()]) {
      for (let pass = 0; pass < 3; pass++) await dispatchAll(sweeper, [...slow, ...urgent], { swept: true });
    }
    expect(await jobs()).toHaveLength(40);
    const { handled } = await consume();
    await expect.poll(() => handled, PATIENT).toEqual([...urgent, ...slow]);
  });

  test("get their priority when a sweep was there first", async () => {
    const { open, consume } = ownQueue(queue);
    await dispatchAll(open(), ["slow"], { swept: true });
    await dispatchAll(open(), ["slow"], { priority: 9 });
    await dispatchAll(open(), ["urgent"], { priority: 1 });
    const { handled } = await consume();
    await expect.poll(() => handled, PATIENT).toEqual(["urgent", "slow"]);
  });

  test("are not put back into a backlog by a sweep that read before they were taken", async () => {
    const { open, consume, jobs } = ownQueue(queue);
    const [sweeper, first] = [open(), hold()];
    await dispatchAll(sweeper, ids(3), { swept: true });
    await consume({ handle: first.wait });
    await first.reached;
    await dispatchAll(sweeper, ids(3), { swept: true });
    expect(await jobs()).toHaveLength(2);
  });

  test("share one rate limit over all workers, of which sweeps use nothing", async () => {
    const { open, consume, jobs } = ownQueue(queue);
    const rateLimit = { count: 5, perMs: 3_600_000 };
    await dispatchAll(open(), ids(12));
    await dispatchAll(open(), ids(12), { swept: true });
    const workers = await Promise.all([1, 2, 3].map(() => consume({ concurrency: 10 }, open({ rateLimit }))));
    const handled = () => workers.flatMap((worker) => worker.handled).sort();
    await expect.poll(handled, PATIENT).toEqual(ids(5));
    await Promise.all(workers.map((worker) => worker.stop()));
    expect(handled()).toEqual(ids(5));
    expect(await jobs()).toHaveLength(7);
  });

  test("go on in the rate limit's next window", async () => {
    const { open, consume } = ownQueue(queue);
    const { handled } = await consume({}, open({ rateLimit: { count: 2, perMs: 100 } }));
    await dispatchAll(open(), ids(7));
    await expect.poll(() => handled, PATIENT).toEqual(ids(7));
  });

  test("reach only workers that know their graph, and any worker if they name none", async () => {
    const { open, consume, jobs } = ownQueue(queue);
    const [a, b, client] = [await consume(), await consume({ graphs: ["b"] }), open()];
    for (const graph of ["unknown", "a", "b"]) await dispatchAll(client, ids(3, graph), { graph });
    await expect.poll(() => [a.handled, b.handled], PATIENT).toEqual([ids(3, "a"), ids(3, "b")]);
    await dispatchAll(client, ["anyone"], { graph: null });
    await expect.poll(() => [...a.handled, ...b.handled], PATIENT).toContain("anyone");
    expect(await jobs()).toHaveLength(3);
  });

  test("stay with a sweeping worker that does not know their graph", async () => {
    const { open, consume, jobs } = ownQueue(queue);
    const [sweeper, busy] = [open(), hold()];
    const { handled } = await consume({ graphs: ["b"], handle: busy.wait }, sweeper);
    await dispatchAll(sweeper, ids(3), { graph: null, swept: true });
    await busy.reached;
    expect([handled, await jobs()]).toEqual([["t0"], []]);
    busy.release();
    await expect.poll(() => handled, PATIENT).toEqual(ids(3));
  });

  test("fill one concurrency over all of a worker's graphs, and leave the rest in the queue", async () => {
    const { open, consume, jobs } = ownQueue(queue);
    const [graphs, client, end] = [ids(4, "g"), open(), gate()];
    for (const graph of graphs) await dispatchAll(client, ids(10, `${graph}-`), { graph });
    let [running, most] = [0, 0];
    const handle = async () => {
      most = Math.max(most, ++running);
      await end.opened;
      running--;
    };
    const { handled } = await consume({ graphs, concurrency: 6, handle });
    await expect.poll(() => running, PATIENT).toBe(6);
    expect(await jobs()).toHaveLength(34);
    end.open();
    await expect.poll(() => new Set(handled).size, PATIENT).toBe(40);
    expect(most).toBe(6);
  });

  test("take any text as thread id and graph name", async () => {
    const { open, consume } = ownQueue(queue);
    const texts = [
      "0",
      "12",
      "0:1",
      "a:b",
      "a_b",
      "any",
      "{x}",
      "\0",
      "\\0000",
      "\ud800",
      "\ud801",
      "'; --",
      "🧵",
    ];
    texts.push("x".repeat(9000));
    const [{ handled, errors }, client] = [await consume({ graphs: texts, concurrency: 5 }), open()];
    for (const text of texts) await dispatchAll(client, [text], { graph: text });
    await expect.poll(() => handled.toSorted(), PATIENT).toEqual(texts.toSorted());
    expect(errors).toEqual([]);
  });

  test("reach another worker while their thread is still handled by one that hangs", async () => {
    const { open, consume } = ownQueue(queue);
    const [client, hanging] = [open(), hold()];
    await consume({ handle: hanging.wait });
    await dispatchAll(client, ["t"]);
    await hanging.reached;
    const { handled } = await consume();
    await dispatchAll(client, ["t"], { swept: true });
    await expect.poll(() => handled, PATIENT).toEqual(["t"]);
  });

  test("are never dropped when their thread is dispatched from within its handling", async () => {
    const { open, consume } = ownQueue(queue);
    const dispatcher = open();
    let left = 50;
    const { handled } = await consume(
      { handle: () => --left > 0 && dispatchAll(dispatcher, ["t"]) },
      dispatcher,
    );
    await dispatchAll(dispatcher, ["t"]);
    await expect.poll(() => handled, PATIENT).toHaveLength(50);
  });

  test("come back when a worker is lost between taking and finishing them", async () => {
    const { open, consume } = ownQueue(queue);
    const proxy = await startProxy(queue.url());
    onTestFinished(() => proxy.stop());
    const lost = await consume({}, open({}, proxy.url));
    const dropped = proxy.dropNextRequest(queue.finishing);
    await dispatchAll(open(), ["t"]);
    await dropped;
    await lost.stop();
    const { handled } = await consume();
    await expect.poll(() => handled, PATIENT).toEqual(["t"]);
    expect(lost.handled).toEqual([]);
  });

  test("are neither lost nor handled by a consumer that stops among them", async () => {
    const { open, consume } = ownQueue(queue);
    await dispatchAll(open(), ids(300));
    const [stopped, ready] = [gate(), gate()];
    let count = 0;
    const first = await consume({
      concurrency: 50,
      async handle() {
        await ready.opened;
        if (++count === 100) stopped.open([first.handled.length, first.stop()]);
      },
    });
    ready.open();
    const [handledAtStop, stopping] = await stopped.opened;
    await stopping;
    const second = await consume({ concurrency: 50 });
    await expect.poll(() => [...first.handled, ...second.handled].sort(), PATIENT).toEqual(ids(300).sort());
    expect(first.handled).toHaveLength(handledAtStop);
  });

  test("are sent together when they are ready together, and leave nothing behind", async () => {
    const { open, consume, jobs } = ownQueue(queue);
    const proxy = await startProxy(queue.url());
    onTestFinished(() => proxy.stop());
    await dispatchAll(open({}, proxy.url), ids(1000));
    expect(proxy.roundTrips).toBeLessThan(200);
    const { handled } = await consume({ concurrency: 100 });
    await expect.poll(() => handled.length, PATIENT).toBe(1000);
    expect(await jobs()).toEqual([]);
  });

  test("stay within their prefix", async () => {
    const [ours, theirs] = [ownQueue(queue), ownQueue(queue)];
    await dispatchAll(theirs.open(), ["theirs"]);
    await dispatchAll(ours.open(), ["ours"]);
    const { handled } = await ours.consume();
    await expect.poll(() => handled, PATIENT).toEqual(["ours"]);
  });

  test("go through the driver's own options, also after close()", async () => {
    const { open, consume } = ownQueue(queue);
    const dispatcher = open({}, queue.options(queue.url()));
    await dispatchAll(dispatcher, ["before"]);
    await dispatcher.close();
    await dispatchAll(dispatcher, ["after"]);
    const { handled } = await consume({}, dispatcher);
    await expect.poll(() => handled, PATIENT).toEqual(["before", "after"]);
  });
});
