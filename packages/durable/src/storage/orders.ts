import type { Session } from "@perdure/core/extend";
import { type Order, orderKey, parseEntry } from "./entries.ts";

/** The order of a run that has begun. For the thread's current run of a plain call, it is made up from the log. */
export async function readOrder(session: Session, id: string): Promise<Order> {
  const [entry] = await session.entries({ key: orderKey(id), limit: 1 });
  const { graph, version } = session.claimed;
  return (
    parseEntry<Order>(entry) ?? {
      id,
      graph: graph ?? "",
      version: version ?? 1,
      createdAt: session.state.run?.start.at ?? Date.now(),
    }
  );
}

/** Its input is in the log from then on, or is never needed. */
export function stageOrder(session: Session, order: Order): void {
  session.stage(orderKey(order.id), JSON.stringify({ ...order, input: undefined }));
}
