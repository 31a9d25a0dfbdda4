import { expect, test } from "vitest";
import { newSandbox } from "./new-sandbox.ts";

test.concurrent.for([
  ["A-1001", "200", /for \$200\.00 is paid as tx_/, 1],
  ["A-1001", "200.01", /waiting for a supervisor/, 0],
  ["A-1002", "19.9", /for \$19\.90 is paid/, 1],
  ["A-1002", "59.91", /declined: the order cost \$59\.90/, 0],
  ["B-1", "5", /declined: there is no order B-1/, 0],
] as const)("a refund on %s of %s", async ([order, amount, report, requests], context) => {
  const desk = await newSandbox(context);
  expect(await desk.run("open", "R-1", order, amount)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(report),
  });
  expect(desk.ledger.entries()).toHaveLength(requests);
});

test.concurrent("refunds on one order never add up to more than was paid", async (context) => {
  const desk = await newSandbox(context);
  await desk.run("open", "R-1", "A-1002", "50");
  expect((await desk.run("open", "R-2", "A-1002", "50")).stdout).toContain(
    "declined: only $9.90 of the order",
  );
  expect((await desk.run("list")).stdout).toMatch(/R-1 .* paid as .*\nR-2 .* declined/);
});

test.concurrent("a rejection pays nothing, and history says who and why", async (context) => {
  const desk = await newSandbox(context);
  await desk.run("open", "R-1", "A-1001", "250", "--reason", "it leaks");
  expect((await desk.run("continue", "R-1")).stdout).toContain("waiting for a supervisor");
  expect((await desk.run("list", "--waiting")).stdout).toContain("R-1");
  await desk.run("reject", "R-1", "--by", "night shift", "--reason", "too late");
  expect((await desk.run("history", "R-1")).stdout).toMatch(
    /open .*it leaks\n.*triage.*\n.*lookUpOrder.*\n.*triage.*\n.*rejected by night shift: too late\n$/,
  );
  expect((await desk.run("list", "--waiting")).stdout).toBe("No refund is waiting.\n");
  expect(desk.ledger.entries()).toEqual([]);
});

test.concurrent("a refund whose every reply is lost fails, and is continued without paying again", async (context) => {
  const desk = await newSandbox(context);
  for (let reply = 0; reply < 3; reply++) desk.loseNextReply();
  expect(await desk.run("open", "R-1", "A-1002", "20")).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("[PAYMENT_UNCONFIRMED]"),
  });
  expect((await desk.run("list")).stdout).toContain("stuck at pay");
  expect((await desk.run("continue", "R-1")).stdout).toContain(`paid as tx_${desk.ledger.entries()[0]?.id}`);
  expect((await desk.run("ledger")).stdout).toContain("4 requests, 1 payment");
});

test.concurrent("a refund opened again on another database is not paid again", async (context) => {
  const desk = await newSandbox(context);
  const first = await desk.run("open", "R-1", "A-1002", "20");
  expect(await desk.run("open", "R-1", "A-1002", "20", "--db", "restored.db")).toEqual(first);
  const changed = await desk.run("open", "R-1", "A-1002", "21", "--db", "other.db");
  expect(changed).toMatchObject({ code: 1, stderr: expect.stringContaining("[PAYMENT_KEY_REUSED]") });
  expect((await desk.run("ledger")).stdout).toContain("3 requests, 1 payment");
});
