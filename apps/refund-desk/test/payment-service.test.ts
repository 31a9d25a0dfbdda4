import { join } from "node:path";
import { expect, test } from "vitest";
import { Ledger } from "../src/payments/ledger.ts";
import { startPaymentService } from "../src/payments/service.ts";
import { newSandbox } from "./new-sandbox.ts";

async function post(url: string, key: string, body: string): Promise<[number, unknown]> {
  const response = await fetch(`${url}/payments`, {
    method: "POST",
    headers: { "idempotency-key": key },
    body,
  });
  return [response.status, await response.json()];
}

const payment = (cents: number): string => JSON.stringify({ orderId: "A-1002", cents });

test("a key keeps its first outcome for any service on that ledger, and fits no other payment", async (context) => {
  const { folder, paymentsUrl } = await newSandbox(context);
  const first = await post(paymentsUrl, "key", payment(500));
  expect(first).toMatchObject([200, { status: "paid" }]);
  const later = await startPaymentService({ ledger: new Ledger(join(folder, "ledger.jsonl")), port: 0 });
  context.onTestFinished(() => later.close());
  expect((await post(later.url, "key", payment(600)))[0]).toBe(409);
  expect(await post(later.url, "key", payment(500))).toEqual(first);
});

test("a malformed request is refused and not recorded", async (context) => {
  const { ledger, paymentsUrl } = await newSandbox(context);
  expect((await post(paymentsUrl, "", payment(500)))[0]).toBe(400);
  for (const body of ["{", payment(-1), payment(1.5)])
    expect((await post(paymentsUrl, "key", body))[0]).toBe(400);
  expect(ledger.entries()).toEqual([]);
});
