import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Finished } from "../src/desk-process.ts";
import { startPaymentService } from "../src/payments/service.ts";
import { newSandbox } from "./new-sandbox.ts";

function expectError({ code, stdout, stderr }: Finished, exitCode: number, text: string): void {
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toContain(text);
  expect({ code, stdout }).toEqual({ code: exitCode, stdout: "" });
}

test.concurrent.for(["1,200", "-5", "12.345", "0", "1e3", "", "9999999999"])(
  "the amount %j is refused",
  async (amount, context) => {
    const desk = await newSandbox(context);
    expectError(await desk.run("open", "R-1", "A-1001", amount), 2, "such as 1200 or 19.99");
  },
);

test.concurrent("an unknown refund is an error, and is not created", async (context) => {
  const desk = await newSandbox(context);
  for (const command of [["approve", "--by", "supervisor"], ["continue"], ["history"]]) {
    expectError(await desk.run(...command, "R-9"), 1, "[UNKNOWN_REFUND]");
  }
  expect((await desk.run("list")).stdout).toBe("No refunds yet.\n");
});

test.concurrent("opening or approving twice changes nothing", async (context) => {
  const desk = await newSandbox(context);
  await desk.run("open", "R-1", "A-1001", "250");
  expectError(await desk.run("open", "R-1", "A-1001", "400"), 1, "[REFUND_EXISTS]");
  expect((await desk.run("approve", "R-1", "--by", "supervisor")).stdout).toContain("$250.00 is paid");
  expectError(await desk.run("approve", "R-1", "--by", "supervisor"), 1, "It is paid as tx_");
  expect(desk.ledger.entries()).toHaveLength(1);
});

test.concurrent("an approval outlasts a payment service that is down", async (context) => {
  const desk = await newSandbox(context);
  const stopped = await startPaymentService({ ledger: desk.ledger, port: 0 });
  await desk.run("open", "R-1", "A-1001", "250");
  await stopped.close();
  expectError(
    await desk.run("approve", "R-1", "--by", "supervisor", "--payments", stopped.url),
    3,
    "continue",
  );
  expect((await desk.run("continue", "R-1")).stdout).toContain("is paid as");
});

test.concurrent.for([
  ["refunds.db", ["open", "R-1", "A-1002", "5"], "[STORAGE_"],
  ["ledger.jsonl", ["serve-payments", "--port", "0"], "[LEDGER_FAILED]"],
] as const)("a damaged %s is named and left alone", async ([file, command, code], context) => {
  const desk = await newSandbox(context);
  const damage = "not what it should be\n".repeat(100);
  writeFileSync(join(desk.folder, file), damage);
  const result = await desk.run(...command);
  expectError(result, 1, code);
  expect(result.stderr).toContain(file);
  expect(readFileSync(join(desk.folder, file), "utf8")).toBe(damage);
});

test.concurrent("a port in use is an error", async (context) => {
  const desk = await newSandbox(context);
  expectError(await desk.run("serve-payments", "--port", new URL(desk.paymentsUrl).port), 1, "--port");
});

test.concurrent("ids and reasons stay text in keys, headers and output", async (context) => {
  const desk = await newSandbox(context);
  const text = "返金/%s'\r\nx: y\u001b[2J";
  const shown = "返金/%s'\\u000d\\u000ax: y\\u001b[2J";
  const opened = await desk.run("open", text, "A-1002", "5", "--reason", text);
  expect(opened.stdout).toContain(`Refund ${shown} for $5.00 is paid`);
  expect(desk.ledger.entries()[0]?.key.split("/").map(decodeURIComponent)).toEqual([`refund-${text}`, text]);
  expect((await desk.run("history", text)).stdout).toContain(shown);
  expectError(await desk.run("open", text, "A-1002", "5"), 1, shown);
  expectError(await desk.run("open", "R-2", "A-1002", text), 2, shown);
});
