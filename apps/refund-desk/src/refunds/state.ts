import { StateSchema, type StateSnapshot } from "@perdure/core";
import { z } from "zod";
import { Order } from "../orders.ts";

export const RefundRequest = z.object({
  refundId: z.string().min(1),
  orderId: z.string().min(1),
  cents: z.int().positive(),
  reason: z.string().optional(),
});
export type RefundRequest = z.infer<typeof RefundRequest>;

/** Stands in for the answer of a supervisor whose time is up. */
export const NO_ANSWER = "no answer";

/** A supervisor's or manager's answer. Who gave it, and when, is stored beside it by Perdure. */
export const Decision = z.discriminatedUnion("approved", [
  z.object({ approved: z.literal(true) }),
  z.object({ approved: z.literal(false), reason: z.string() }),
]);
export type Decision = z.infer<typeof Decision>;

const Outcome = z.discriminatedUnion("status", [
  z.object({ status: z.literal("paid"), transactionId: z.string() }),
  z.object({ status: z.literal("declined"), reason: z.string() }),
]);
export type Outcome = z.infer<typeof Outcome>;

export const RefundState = new StateSchema({
  request: RefundRequest,
  /** How long a supervisor has before the refund goes to a manager. */
  escalateAfterMs: z.int().positive().optional(),
  /** Absent until it has been looked up, and `null` if there is no such order. */
  order: Order.nullable().optional(),
  outcome: Outcome.optional(),
});

/** A refund at one of its checkpoints. */
export type Refund = StateSnapshot<typeof RefundState.State>;
