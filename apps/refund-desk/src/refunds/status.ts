import { formatCents } from "../money.ts";
import type { Outcome, Refund } from "./state.ts";

export function describeOutcome(outcome: Outcome): string {
  return outcome.status === "paid" ? `paid as ${outcome.transactionId}` : `declined: ${outcome.reason}`;
}

/** Whether the supervisor's time is up, and no process has passed the refund on yet. */
export function isOverdue({ interrupts }: Refund): boolean {
  return interrupts.some(({ deadline }) => deadline !== undefined && Date.parse(deadline) <= Date.now());
}

/** How a refund stands, in words that can follow "it is". */
export function describeStatus(refund: Refund): string {
  const { status, values, next } = refund;
  if (values.outcome) return describeOutcome(values.outcome);
  if (status === "paused")
    return `waiting for a ${next.includes("askManager") || isOverdue(refund) ? "manager" : "supervisor"}`;
  const step = next.join(", ");
  return status === "running"
    ? `under way at ${step} (if its process died, run "worker" or "continue")`
    : `stuck at ${step} (run "continue" to try again)`;
}

export function describeRefund(refund: Refund): string {
  const { refundId, cents } = refund.values.request;
  return `Refund ${refundId} for ${formatCents(cents)} is ${describeStatus(refund)}.`;
}
