import { setTimeout as sleep } from "node:timers/promises";
import { DeskError, reasonOf } from "../desk-error.ts";
import { KEY_HEADER, KEY_REUSED, PAYMENTS_PATH, type Payment, Receipt } from "./protocol.ts";

const TRIES = 3;
const RETRY_WAIT_MS = 200;
const REPLY_TIMEOUT_MS = 5_000;

export class PaymentClient {
  readonly #url: URL;

  constructor(serviceUrl: string) {
    this.#url = new URL(PAYMENTS_PATH, serviceUrl);
  }

  /**
   * Pays at most once per key. With no reply, there is no telling a lost request from a lost receipt, so it
   * asks again under the same key, and the service gives the first outcome if there was one.
   */
  async pay(key: string, payment: Payment, signal: AbortSignal): Promise<Receipt> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#send(key, payment, signal);
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof DeskError) throw error;
        if (tries === TRIES) throw this.#unconfirmed(error);
      }
      await sleep(RETRY_WAIT_MS * tries, undefined, { signal });
    }
  }

  async #send(key: string, payment: Payment, signal: AbortSignal): Promise<Receipt> {
    const response = await fetch(this.#url, {
      method: "POST",
      headers: { "content-type": "application/json", [KEY_HEADER]: key },
      body: JSON.stringify(payment),
      signal: AbortSignal.any([signal, AbortSignal.timeout(REPLY_TIMEOUT_MS)]),
    });
    const body = await response.text();
    if (response.status === KEY_REUSED) {
      throw new DeskError(
        "PAYMENT_KEY_REUSED",
        `The payment service knows the key ${key} for another order or amount, and paid nothing now. Check ` +
          '"ledger", and if this refund is still owed, open it under a new id.',
      );
    }
    if (!response.ok) throw new Error(`HTTP ${response.status} ${body.slice(0, 200)}`);
    return Receipt.parse(JSON.parse(body));
  }

  #unconfirmed(cause: unknown): DeskError {
    return new DeskError(
      "PAYMENT_UNCONFIRMED",
      `The payment service at ${this.#url.origin} gave no receipt in ${TRIES} tries (${reasonOf(cause)}). The ` +
        'refund is saved. Start the service with "serve-payments", then run "continue": it will not pay twice.',
      { cause },
    );
  }
}
