import { z } from "zod";

/** A payment is a POST to this path, with its key in this header. */
export const PAYMENTS_PATH = "/payments";
export const KEY_HEADER = "idempotency-key";

/** The status of the reply to a key that came before with another payment. */
export const KEY_REUSED = 409;

export const Payment = z.object({ orderId: z.string().min(1), cents: z.int().positive() });
export type Payment = z.infer<typeof Payment>;

/** The service's final word on a key. Every repeat of the request gets the same one. */
export const Receipt = z.discriminatedUnion("status", [
  z.object({ status: z.literal("paid"), transactionId: z.string() }),
  z.object({ status: z.literal("refused"), reason: z.string() }),
]);
export type Receipt = z.infer<typeof Receipt>;
