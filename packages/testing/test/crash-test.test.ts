import { execFile } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { Annotation, getConfig, interrupt, MessagesAnnotation, Send, START, StateGraph } from "@perdure/core";
import { createLimit, sleep, transactionalTask, waitForSignal } from "@perdure/durable";
import { entrypoint, task } from "@perdure/functional";
import { describe, expect, test } from "vitest";
import { crashTest } from "../src/index.ts";
import { type Bank, bank, DAY, payOnce, withBank } from "./bank.ts";

const Refund = Annotation.Root({ cents: Annotation<number>, receipt: Annotation<string> });
const refund = (pay: (cents: number) => string) =>
  new StateGraph(Refund)
    .addNode("review", ({ cents }) => void interrupt({ cents }))
    .addNode("pay", ({ cents }) => ({ receipt: pay(cents) }))
    .addEdge(START, "review")
    .addEdge("review", "pay")
    .compile();
const paid = (count: number) => (world: Bank) => expect(world.payments.size).toBe(count);
const approved = { ...withBank, input: { cents: 250 }, answer: () => true };
const pay = task("pay", payOnce);
const names = ({ repeats }: { repeats: { kind: string; name: string }[] }) => [
  ...new Set(repeats.map(({ kind, name }) => `${kind} ${name}`)),
];

test("reports what ran twice, where and under which key, and not a resume", async () => {
  const worlds: Bank[] = [];
  const report = await crashTest(refund(payOnce), {
    ...approved,
    check: paid(1),
    cleanUp: (world) => worlds.push(world),
  });
  expect(report.end.output).toEqual({ cents: 250, receipt: "tx-0" });
  expect(
    report.repeats.map(({ name, crashPoint }) => `${name} ${crashPoint.description.replace(/\d+/, "N")}`),
  ).toEqual([
    "review before commit N (the pause)",
    'review before commit N (the result of node "review")',
    'pay before commit N (the result of node "pay", the end of the run)',
  ]);
  expect(worlds.flatMap(({ payments }) => [...payments.keys()])).toContain(report.repeats[2]?.idempotencyKey);
  expect(report.crashPoints.slice(0, 2).map(({ description }) => description)).toEqual([
    "before commit 1 (the request to start)",
    "after commit 1 (the request to start)",
  ]);
  expect(report.summary).toContain('node "pay" ran twice');
});

describe("bites", () => {
  test("a node that pays without a key", async () => {
    const testing = crashTest(
      refund((cents) => bank().pay(cents)),
      approved,
    );
    await expect(testing).rejects.toMatchObject({ code: "CRASH_CHANGED_OUTCOME" });
    await expect(testing).rejects.toThrow(
      /dies before commit \d+ \(the result of node "pay".*state\.receipt is "tx-1", not "tx-0".*node "pay" ran twice/s,
    );
  });

  test("a second payment that only the world shows, by check or by compare", async () => {
    const graph = refund((cents) => bank().pay(cents).slice(0, 2));
    await expect(crashTest(graph, { ...approved, check: paid(1) })).rejects.toThrow(
      /"pay".*check fails: expected 2 to be 1/s,
    );
    await expect(
      crashTest(graph, { ...approved, compare: (_, { payments }) => ({ count: payments.size }) }),
    ).rejects.toThrow("count is 2, not 1");
  });

  test("a random value outside a task, and not one inside", async () => {
    const reserve = task("reserve", (id: string) => `seat of ${id}`);
    const booking = (newId: () => string | Promise<string>) =>
      entrypoint("booking", async (_: object) => {
        const id = await newId();
        return { id, seat: await reserve(id) };
      });
    const newId = () => crypto.randomUUID();
    await expect(crashTest(booking(newId), { input: {} })).rejects.toThrow(
      /dies after commit \d+ \(the result of task "reserve"\).*output\.seat is "seat of <UUID 2>", not "seat of <UUID 1>"/s,
    );
    expect(names(await crashTest(booking(task("newId", newId)), { input: {} }))).toContain("task newId");
  });

  test("blames no crash for what differs anyway", async () => {
    await expect(
      crashTest(
        refund(() => String(Math.random())),
        approved,
      ),
    ).rejects.toMatchObject({
      code: "RUN_NOT_REPEATABLE",
      message: expect.stringContaining("state.receipt"),
    });
  });

  test("refuses a run that fails, waits or goes on for ever, and a misspelt option", async () => {
    const graph = refund(payOnce);
    const broken = refund(() => JSON.parse("{"));
    await expect(crashTest(broken, approved)).rejects.toThrow(/With no crash, the run is "failed"/);
    await expect(crashTest(graph, { input: { cents: 1 } })).rejects.toThrow(/"paused".*answer or signals/s);
    await expect(crashTest(graph, { ...approved, check: paid(2) })).rejects.toThrow(
      "With no crash, the check fails",
    );
    const endless = entrypoint("endless", async (_: object) => {
      for (;;) await sleep(DAY);
    });
    await expect(crashTest(endless, { input: {}, maxCommits: 20 })).rejects.toMatchObject({
      code: "CRASH_TEST_LIMIT",
    });
    // @ts-expect-error
    await expect(crashTest(graph, { ...approved, chek: paid(1) })).rejects.toThrow('Did you mean "check"?');
  });
});

describe("copes with", () => {
  test("sleeps, signals, timeouts, long retries and hooks", async () => {
    const flaky = task({ name: "flaky", retry: { initialInterval: 60_000, retryOn: () => true } }, () => {
      if (bank().events.push("try") === 1) throw new Error("busy");
    });
    const flow = entrypoint("flow", async (_: object) => {
      await sleep(30 * DAY);
      await flaky();
      const got = [await waitForSignal("go"), await waitForSignal("go")];
      got.push(await waitForSignal("go", { timeout: DAY, onTimeout: "none" }));
      got.push(interrupt("well?", { timeout: DAY, onTimeout: "silence" }));
      return [...got, await pay(5)];
    });
    const { end } = await crashTest(flow, {
      ...withBank,
      input: {},
      signals: [1, 2].map((value) => ({ name: "go", value })),
      hooks: ({ events }) => ({ onFinish: () => events.push("finished") }),
      check: ({ payments, events }) => expect([payments.size, events.at(-1)]).toEqual([1, "finished"]),
    });
    expect(end.output).toEqual([1, 2, "none", "silence", "tx-0"]);
  });

  test("parallel subgraphs that ask, routers, breakpoints and message ids", async () => {
    const child = new StateGraph(MessagesAnnotation)
      .addNode("ask", () => ({ messages: [{ role: "user", content: String(interrupt("who?")) }] }))
      .addNode("charge", async () => void (await pay(1)))
      .addEdge(START, "ask")
      .addEdge("ask", "charge")
      .compile();
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("child", child)
      .addNode("last", () => {})
      .addConditionalEdges(START, () => [1, 2].map(() => new Send("child", { messages: [] })))
      .addEdge("child", "last")
      .compile({ interruptBefore: ["last"] });
    const report = await crashTest(graph, {
      ...withBank,
      input: { messages: [] },
      answer: () => "Ada",
      check: paid(2),
    });
    expect(report.end.state.messages).toHaveLength(2);
    expect(names(report).sort()).toEqual([
      "node ask",
      "node charge",
      "node last",
      "router __start__",
      "task pay",
    ]);
  });

  test.for(["failed", "cancelled"] as const)("undoing a run that is %s", async (status) => {
    const book = task(
      {
        name: "book",
        undo: ({ context, idempotencyKey }) =>
          (context as { bank: Bank }).bank.payments.delete(idempotencyKey),
      },
      payOnce,
    );
    const trip = entrypoint("trip", async (_: object) => {
      await book(1);
      await book(2);
      await sleep(DAY);
      throw new Error("no flight");
    });
    const cancelWhen = () => status === "cancelled";
    expect(
      names(await crashTest(trip, { ...withBank, input: {}, status, cancelWhen, check: paid(0) })),
    ).toContain("undo book");
  });

  test("a transactional task, whose write happens once", async () => {
    type Sql = { exec(sql: string): unknown; prepare(sql: string): { all(): unknown[] } };
    const credit = transactionalTask("credit", (sql: Sql) => {
      sql.exec("CREATE TABLE IF NOT EXISTS credits (n); INSERT INTO credits VALUES (1)");
      return sql.prepare("SELECT * FROM credits").all().length;
    });
    const report = await crashTest(
      entrypoint("credits", (_: object) => Promise.all([credit(), credit()])),
      {
        input: {},
        world: () => SqliteSaver.fromConnString(":memory:"),
        checkpointer: (saver) => saver,
        cleanUp: (saver) => saver.end(),
      },
    );
    expect(report.end.output).toEqual([1, 2]);
    expect(names(report)).toContain("task credit");
  });

  test("long texts, error handlers, charges and short waits, side by side", async () => {
    const text = "long\n".repeat(1000);
    const graph = new StateGraph(Refund)
      .addNode("charge", async (_, { charge }) => {
        await charge({ calls: 1 });
        return { cents: (await pay(1)).length };
      })
      .addNode("nap", () => sleep(10))
      .addNode("fail", () => Promise.reject(new Error("no")), { errorHandler: () => ({ receipt: text }) })
      .addConditionalEdges(START, () => ["charge", "nap", "fail"])
      .compile();
    const { end } = await crashTest(graph, { ...approved, check: paid(1) });
    expect(end.output).toEqual({ cents: 4, receipt: text });
  });

  test("a limit whose only turn the dead process held", async () => {
    const graph = new StateGraph(Refund)
      .addNode("pay", async () => ({ receipt: await pay(1) }), {
        limit: createLimit("one", { concurrency: 1 }),
      })
      .addEdge(START, "pay")
      .compile();
    expect(names(await crashTest(graph, { ...approved, check: paid(1) }))).toContain("node pay");
  });
});

describe("a dead process", () => {
  test("runs no catch, finally, abort listener or timer, and nothing beside its successor", async () => {
    const slow = task("slow", async () => {
      await delay(10);
      bank().events.push(`slow ${process()}`);
    });
    const process = () => (getConfig().context as { process: number }).process;
    const flow = entrypoint({ name: "flow", timeout: 60_000 }, async (_: object, { signal }) => {
      const [{ events }, me] = [bank(), process()];
      events.push(`start ${me}`);
      signal.addEventListener("abort", () => events.push("aborted"));
      try {
        await Promise.all([slow(), pay(1), delay(25).then(() => events.push(`timer ${me}`))]);
      } catch {
        events.push("caught");
      }
    });
    let processes = 0;
    const worlds: Bank[] = [];
    await crashTest(flow, {
      ...withBank,
      input: {},
      context: (bank) => ({ bank, process: ++processes }),
      cleanUp: (world) => worlds.push(world),
    });
    const actors = worlds.map(({ events }) => events.map((event) => Number(event.split(" ")[1])));
    expect(actors.some((order) => new Set(order).size === 2)).toBe(true);
    expect(actors.flat()).not.toContain(Number.NaN);
    expect(actors).toEqual(actors.map((order) => order.toSorted((a, b) => a - b)));
  });

  test("that will not come to rest fails the test", async () => {
    const slow = task("slow", () => delay(100));
    const flow = entrypoint("flow", (_: object) => Promise.all([slow(), pay(1)]));
    await expect(crashTest(flow, { ...withBank, input: {}, settleMs: 1 })).rejects.toThrow(
      /"slow" still ran/,
    );
  });

  test("keeps no plain Node program from ending", async () => {
    const program = `
      import { entrypoint, task } from "@perdure/functional";
      import { crashTest } from "@perdure/testing";
      const step = task({ name: "step", timeout: 600_000 }, () => 1);
      const flow = entrypoint("flow", async () => (await step()) + (await step()));
      console.log((await crashTest(flow, { input: {}, start: { deadline: Date.now() + 600_000 } })).end.output);`;
    const options = { cwd: new URL("..", import.meta.url), timeout: 50_000 };
    const ended = await promisify(execFile)(
      process.execPath,
      ["--input-type=module", "-e", program],
      options,
    );
    expect(ended).toEqual({ stdout: "2\n", stderr: "" });
  });
});
