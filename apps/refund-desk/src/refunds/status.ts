import type { Outcome, Refund } from "./state.ts";

export function describeOutcome(outcome: Outcome): string {
  return outcome.status === "paid" ? `paid as ${outcome.transactionId}` : `declined: ${outcome.reason}`;
}

/** How a refund stands, in words that can follow "it is". */
export function describeStatus({ status, values, next }: Refund): string {
  if (values.outcome) return describeOutcome(values.outcome);
  if (status === "paused") return "waiting for a supervisor";
  const step = next.join(", ");
  return status === "running"
    ? `under way at ${step} (if its process died, run "continue")`
    : `stuck at ${step} (run "continue" to try again)`;
}
