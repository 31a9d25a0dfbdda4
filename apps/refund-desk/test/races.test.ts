import { expect, test } from "vitest";
import { newSandbox } from "./new-sandbox.ts";

test("of two supervisors who answer at once, one decides and the other is told", {
  repeats: 2,
}, async (context) => {
  const desk = await newSandbox(context);
  await desk.run("open", "R-1", "A-1001", "250");
  const [approval, rejection] = await Promise.all([
    desk.run("approve", "R-1", "--by", "day shift"),
    desk.run("reject", "R-1", "--by", "night shift", "--reason", "too late"),
  ]);
  const approved = approval.code === 0;
  expect([approval.code, rejection.code].sort()).toEqual([0, 1]);
  expect((approved ? rejection : approval).stderr).toContain("[NOT_WAITING]");
  expect(desk.ledger.entries()).toHaveLength(approved ? 1 : 0);
  expect((await desk.run("history", "R-1")).stdout).toContain(approved ? "by day shift" : "by night shift");
});

test("of several who open one id at once, one succeeds and its amount stands", async (context) => {
  const desk = await newSandbox(context);
  const amounts = ["250", "260", "270", "280"];
  const results = await Promise.all(amounts.map((amount) => desk.run("open", "R-1", "A-1001", amount)));
  expect(results.filter(({ stderr }) => stderr.includes("[REFUND_EXISTS]"))).toHaveLength(3);
  expect((await desk.run("list")).stdout).toContain(
    `$${amounts[results.findIndex(({ code }) => code === 0)]}`,
  );
});

test("two who continue a killed refund at once send one more request between them", async (context) => {
  const desk = await newSandbox(context);
  desk.killAtNextPayment();
  expect((await desk.run("open", "R-1", "A-1002", "20")).signal).toBe("SIGKILL");
  const [one, other] = await Promise.all([desk.run("continue", "R-1"), desk.run("continue", "R-1")]);
  expect(one.stdout).toContain("is paid as");
  expect(other).toEqual(one);
  expect(desk.ledger.entries().map(({ kind }) => kind)).toEqual(["first", "repeat"]);
});
