import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { z } from "zod";
import { DeskError, reasonOf } from "../desk-error.ts";
import { formatCents } from "../money.ts";
import { findOrder } from "../orders.ts";
import { Payment, type Receipt } from "./protocol.ts";

const Received = Payment.extend({ id: z.string(), at: z.iso.datetime(), key: z.string() });
type Received = z.infer<typeof Received>;

/** A request, and what came of it. Money moves only for a `"first"` whose receipt says paid. */
export type LedgerEntry = Received &
  ({ readonly kind: "first" | "repeat"; readonly receipt: Receipt } | { readonly kind: "conflict" });

/**
 * The payment service's own books: every request, as a line of JSON that is on disk before any reply. The
 * outcomes follow from the order of the lines, so they are the same after a restart and need no lock.
 */
export class Ledger {
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  /** Creates the file if need be, and fails now if it is damaged or cannot be written. */
  setUp(): void {
    this.#append("");
  }

  record(key: string, payment: Payment): LedgerEntry {
    const id = randomBytes(6).toString("hex");
    const received: Received = { id, at: new Date().toISOString(), key, ...payment };
    this.#append(`${JSON.stringify(received)}\n`);
    const entry = this.entries().findLast((each) => each.id === id);
    if (entry === undefined) throw new Error(`${this.#path} was changed while a request was recorded.`);
    return entry;
  }

  entries(): LedgerEntry[] {
    try {
      const lines = existsSync(this.#path) ? readFileSync(this.#path, "utf8").split("\n") : [];
      return settle(lines.filter((line) => line !== "").map(parseLine));
    } catch (cause) {
      throw this.#failure(cause);
    }
  }

  #append(text: string): void {
    // Damaged books take no new line.
    this.entries();
    try {
      appendFileSync(this.#path, text, { flush: true });
    } catch (cause) {
      throw this.#failure(cause);
    }
  }

  #failure(cause: unknown): DeskError {
    const message = `Cannot use the ledger ${this.#path} (${reasonOf(cause)}). Mend it, or name another with --ledger.`;
    return new DeskError("LEDGER_FAILED", message, { cause });
  }
}

export function movedMoney(entry: LedgerEntry): boolean {
  return entry.kind === "first" && entry.receipt.status === "paid";
}

function parseLine(line: string, index: number): Received {
  try {
    return Received.parse(JSON.parse(line));
  } catch {
    throw new Error(`entry ${index + 1} is damaged`);
  }
}

/** The first request with a key decides its outcome, and no order is refunded more than was paid for it. */
function settle(requests: readonly Received[]): LedgerEntry[] {
  const firsts = new Map<string, Payment & { readonly receipt: Receipt }>();
  const centsLeft = new Map<string, number>();
  return requests.map((request) => {
    const { key, orderId, cents } = request;
    const first = firsts.get(key);
    if (first !== undefined) {
      const same = first.orderId === orderId && first.cents === cents;
      return same ? { ...request, kind: "repeat", receipt: first.receipt } : { ...request, kind: "conflict" };
    }
    const left = centsLeft.get(orderId) ?? findOrder(orderId)?.paidCents ?? 0;
    const receipt: Receipt =
      cents <= left
        ? { status: "paid", transactionId: `tx_${request.id}` }
        : { status: "refused", reason: `only ${formatCents(left)} of the order is left to refund` };
    if (receipt.status === "paid") centsLeft.set(orderId, left - cents);
    firsts.set(key, { ...request, receipt });
    return { ...request, kind: "first", receipt };
  });
}
