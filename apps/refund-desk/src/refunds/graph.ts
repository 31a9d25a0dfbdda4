import { Command, END, type GraphNode, interrupt, START, StateGraph } from "@perdure/core";
import { z } from "zod";
import { formatCents } from "../money.ts";
import { findOrder } from "../orders.ts";
import type { PaymentClient } from "../payments/client.ts";
import { Decision, NO_ANSWER, RefundState } from "./state.ts";

/** The most that is paid without a supervisor. */
export const APPROVAL_LIMIT_CENTS = 200_00;

/** How long a supervisor has, unless the refund says otherwise. */
export const ESCALATE_AFTER_MS = 2 * 24 * 3_600_000;

/** Passed with each call and never stored, so it can hold a client. */
const Context = z.object({ payments: z.custom<PaymentClient>() });

type RefundNode = GraphNode<typeof RefundState, z.infer<typeof Context>>;

function decline(reason: string) {
  return new Command({ update: { outcome: { status: "declined" as const, reason } }, goto: END });
}

function follow(answer: unknown) {
  const decision = Decision.parse(answer);
  return decision.approved ? new Command({ goto: "pay" }) : decline(decision.reason);
}

const triage: RefundNode = ({ request, order }) => {
  if (order === undefined) return new Command({ goto: "lookUpOrder" });
  if (order === null) return decline(`there is no order ${request.orderId}`);
  if (request.cents > order.paidCents) return decline(`the order cost ${formatCents(order.paidCents)}`);
  return new Command({ goto: request.cents > APPROVAL_LIMIT_CENTS ? "askSupervisor" : "pay" });
};

const lookUpOrder: RefundNode = ({ request }) => ({ order: findOrder(request.orderId) ?? null });

/** Runs again from its top when the answer comes, which is why paying is a node of its own. */
const askSupervisor: RefundNode = ({ request, escalateAfterMs = ESCALATE_AFTER_MS }) => {
  const answer = interrupt(request, { timeout: escalateAfterMs, onTimeout: NO_ANSWER });
  return answer === NO_ANSWER ? new Command({ goto: "askManager" }) : follow(answer);
};

const askManager: RefundNode = ({ request }) => follow(interrupt(request));

/**
 * Runs again if the process dies before this step is committed, so the key is what makes it pay once. The key
 * names the refund itself. `runtime.idempotencyKey` would survive a crash too, but not the same refund being
 * opened again after the database was restored from a backup.
 */
const pay: RefundNode = async ({ request }, { configurable, context, signal }) => {
  const key = [String(configurable.thread_id), request.refundId].map(encodeURIComponent).join("/");
  const receipt = await context.payments.pay(key, { orderId: request.orderId, cents: request.cents }, signal);
  if (receipt.status === "refused") return decline(receipt.reason);
  return { outcome: { status: "paid", transactionId: receipt.transactionId } };
};

export const refundGraph = new StateGraph(RefundState, Context)
  .addNode("triage", triage, { ends: ["lookUpOrder", "askSupervisor", "pay", END] })
  .addNode("lookUpOrder", lookUpOrder)
  .addNode("askSupervisor", askSupervisor, { ends: ["askManager", "pay", END] })
  .addNode("askManager", askManager, { ends: ["pay", END] })
  .addNode("pay", pay)
  .addEdge(START, "triage")
  .addEdge("lookUpOrder", "triage")
  .addEdge("pay", END);
