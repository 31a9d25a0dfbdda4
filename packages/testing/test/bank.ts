import { getConfig } from "@perdure/core";

export const DAY = 86_400_000;

/** Pays once for each key, and every time without one. */
export class Bank {
  readonly payments = new Map<string, number>();
  readonly events: string[] = [];

  pay(cents: number, key = `unkeyed ${this.payments.size}`): string {
    this.payments.set(key, cents);
    return `tx-${[...this.payments.keys()].indexOf(key)}`;
  }
}

export const withBank = { world: () => new Bank(), context: (bank: Bank) => ({ bank }) };

/** The bank of the node or task that is running. */
export const bank = (): Bank => (getConfig().context as { bank: Bank }).bank;
export const payOnce = (cents: number): string => bank().pay(cents, getConfig().idempotencyKey);
