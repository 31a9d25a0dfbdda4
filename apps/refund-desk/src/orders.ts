import { z } from "zod";

export const Order = z.object({ id: z.string(), item: z.string(), paidCents: z.int().positive() });
export type Order = z.infer<typeof Order>;

/** Stands in for a shop's order system. */
export const ORDERS: readonly Order[] = [
  { id: "A-1001", item: "espresso machine", paidCents: 480_00 },
  { id: "A-1002", item: "kettle", paidCents: 59_90 },
  { id: "A-1003", item: "coffee grinder", paidCents: 220_00 },
];

export function findOrder(id: string): Order | undefined {
  return ORDERS.find((order) => order.id === id);
}
