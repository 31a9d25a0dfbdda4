import { START, type TaskSnapshot } from "@perdure/core";
import { formatCents } from "../money.ts";
import { Decision, NO_ANSWER, type Refund } from "../refunds/state.ts";
import { describeOutcome } from "../refunds/status.ts";

/** A row for each step: when, which node, and what it did. A step's work shows in the checkpoint after it. */
export function historyRows(checkpoints: readonly Refund[]): string[][] {
  return checkpoints.flatMap((before, index) => {
    const after = checkpoints[index + 1];
    return before.tasks.map((task) => [
      (after ?? before).createdAt ?? "",
      task.name === START ? "open" : task.name,
      describeAnswer(task) ?? (after ? describeStep(task, after) : describeUnfinished(task)),
    ]);
  });
}

function describeAnswer({ answers: [given] = [] }: TaskSnapshot): string | undefined {
  if (given === undefined) return undefined;
  if (given.answer === NO_ANSWER) return "no answer in time, so escalated to a manager";
  const decision = Decision.parse(given.answer);
  const by = given.answeredBy;
  return decision.approved ? `approved by ${by}` : `rejected by ${by}: ${decision.reason}`;
}

function describeStep({ name }: TaskSnapshot, { values: { request, order, outcome }, next }: Refund): string {
  if (outcome) return describeOutcome(outcome);
  if (name === START) {
    const reason = request.reason === undefined ? "" : `: ${request.reason}`;
    return `${formatCents(request.cents)} asked on order ${request.orderId}${reason}`;
  }
  if (name === "lookUpOrder") return order ? `${order.item}, ${formatCents(order.paidCents)}` : "not found";
  return `sent to ${next.join(", ")}`;
}

function describeUnfinished({ error, interrupts }: TaskSnapshot): string {
  if (error) return `failed: ${error.message}`;
  return interrupts.length > 0 ? "waiting for an answer" : "not finished";
}
