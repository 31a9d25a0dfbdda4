import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Pool, PoolClient } from "pg";
import type { Database } from "../database/database.ts";
import { NOTICE_CHANNEL } from "./schema/message-function.ts";

/** How often to look for messages while no notice can arrive. */
const POLL_MS = 25;
/** How often to look anyway, since a connection can die unnoticed. Also the wait before connecting again. */
const LISTENING_POLL_MS = 1000;

/** Calls `poll` on each notice of a new message, and on a timer, until the function that it returns is called. */
export function watchNotices(database: Database, pool: Pool, poll: () => void): () => void {
  const stopper = new AbortController();
  const { signal } = stopper;
  let timer: NodeJS.Timeout | undefined;
  const pollEvery = (ms: number): void => {
    clearInterval(timer);
    if (!signal.aborted) timer = setInterval(poll, ms);
  };

  /** Listens until the connection or the watch ends. Says whether this server can be listened to at all. */
  const listen = async (client: PoolClient): Promise<boolean> => {
    // A pooler would hand the listening session to other clients.
    if (!(await database.isDirect(client))) return false;
    client.on("notification", ({ payload }) => payload === database.schema && poll());
    await database.send(client, `LISTEN ${NOTICE_CHANNEL}`);
    pollEvery(LISTENING_POLL_MS);
    poll();
    // It always ends by throwing, so that the connection is closed and not used again.
    await once(client, "end", { signal });
    throw new Error("The listening connection was closed.");
  };

  const keepListening = async (): Promise<void> => {
    while (!signal.aborted && (await database.borrow(listen, pool).catch(() => true))) {
      pollEvery(POLL_MS);
      await sleep(LISTENING_POLL_MS, undefined, { signal }).catch(() => {});
    }
  };

  pollEvery(POLL_MS);
  void keepListening();
  return () => {
    stopper.abort();
    clearInterval(timer);
  };
}
