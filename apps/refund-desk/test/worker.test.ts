import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import type { Sandbox } from "../src/sandbox.ts";
import { newSandbox } from "./new-sandbox.ts";

const kinds = (desk: Sandbox) => desk.ledger.entries().map(({ kind }) => kind);

test("of two workers, one finishes a killed refund with no call from anyone", async (context) => {
  const desk = await newSandbox(context);
  const workers = await Promise.all([desk.startWorker(), desk.startWorker()]);
  desk.killAtNextPayment();
  expect((await desk.run("open", "R-1", "A-1002", "20")).signal).toBe("SIGKILL");
  const line = await Promise.any(workers.map((worker) => worker.line(/^Refund R-1/)));
  expect(line).toContain(`paid as tx_${desk.ledger.entries()[0]?.id}`);
  expect((await desk.run("continue", "R-1")).stdout).toBe(`${line}\n`);
  expect((await desk.run("open", "R-1", "A-1002", "20")).stderr).toContain("[REFUND_EXISTS]");
  expect(kinds(desk)).toEqual(["first", "repeat"]);
  for (const worker of workers) expect(await worker.kill("SIGINT")).toMatchObject({ code: 0, stderr: "" });
});

test("on SIGTERM in the middle of a payment, a worker commits it before it exits", async (context) => {
  const desk = await newSandbox(context);
  desk.killAtNextPayment();
  await desk.run("open", "R-1", "A-1002", "20");
  desk.atNextPayment("reply", async () => {
    void (await starting).kill("SIGTERM");
    await (await starting).line(/^Finishing/);
  });
  const starting = desk.startWorker();
  expect(await (await starting).finished).toMatchObject({ code: 0, stderr: "" });
  expect((await desk.run("list")).stdout).toContain("paid as");
  expect(kinds(desk)).toEqual(["first", "repeat"]);
});

test("a refund that fails in a worker is announced, and can be continued", async (context) => {
  const desk = await newSandbox(context);
  desk.killAtNextPayment();
  await desk.run("open", "R-1", "A-1002", "20");
  for (let reply = 0; reply < 3; reply++) desk.loseNextReply();
  expect(await (await desk.startWorker()).line(/^Refund R-1/)).toContain("stuck at pay");
  expect((await desk.run("continue", "R-1")).stdout).toContain("is paid as");
  expect((await desk.run("ledger")).stdout).toContain("5 requests, 1 payment");
});

test("a worker escalates what is overdue and nothing else, and says who is asked", async (context) => {
  const desk = await newSandbox(context);
  const worker = await desk.startWorker();
  await desk.run("open", "R-1", "A-1003", "210");
  await desk.run("open", "R-2", "A-1001", "250", "--escalate-after", "1");
  expect(await worker.line(/^Refund/)).toBe("Refund R-2 for $250.00 is waiting for a manager.");
  expect((await desk.run("list", "--waiting")).stdout).toMatch(/R-1 .* a supervisor\nR-2 .* a manager\n/);
  await desk.run("reject", "R-2", "--by", "Grace", "--reason", "too late");
  expect((await desk.run("history", "R-2")).stdout).toMatch(
    /escalated.*\n.*askManager +rejected by Grace: too late\n$/,
  );
  expect((await desk.run("approve", "R-1", "--by", "Ada")).stdout).toContain("is paid as");
  expect(kinds(desk)).toEqual(["first"]);
});

test.for([
  [["approve", "R-1", "--by", "Grace"], /escalated.*\n.*askManager +approved by Grace\n.*paid as/],
  [["continue", "R-1"], /escalated.*\n.*askManager +waiting for an answer/],
] as const)("with no worker, %j escalates an overdue refund", async ([command, history], context) => {
  const desk = await newSandbox(context);
  await desk.run("open", "R-1", "A-1001", "250", "--escalate-after", "1");
  await vi.waitFor(async () => expect((await desk.run("list")).stdout).toContain("a manager"), 30_000);
  expect(await desk.run(...command)).toMatchObject({ code: 0, stderr: "" });
  expect((await desk.run("history", "R-1")).stdout).toMatch(history);
});

// The files are from a desk that had no worker and no deadlines: R-1 waits, R-2 was killed as it paid, and R-3 is paid.
test.for(["worker", "continue"])("stored refunds go on, by %s", async (way, context) => {
  const desk = await newSandbox(context);
  copyFileSync(new URL("stored/refunds.sqlite", import.meta.url), join(desk.folder, "refunds.db"));
  copyFileSync(new URL("stored/ledger.txt", import.meta.url), join(desk.folder, "ledger.jsonl"));
  if (way === "worker") await (await desk.startWorker()).line(/^Refund R-2 .* paid/);
  else await desk.run("continue", "R-2");
  expect((await desk.run("list")).stdout).toMatch(/R-1 .* a supervisor\nR-2 .* paid as .*\nR-3 .* paid as/);
  expect((await desk.run("approve", "R-1", "--by", "Ada")).stdout).toContain("is paid as");
  expect((await desk.run("ledger")).stdout).toContain("4 requests, 3 payments, $480.00");
});
