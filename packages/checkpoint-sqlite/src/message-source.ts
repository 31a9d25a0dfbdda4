import type { MessageSource } from "@perdure/checkpoint";
import type { Connection } from "./database/connection.ts";
import { lastMessageId, messagesAfter } from "./tables/message-table.ts";

const POLL_MS = 20;

/** SQLite tells no other process of a write, so its messages are looked for on a timer. */
export function messageSource(connection: Connection): MessageSource {
  return {
    lastId: () => connection.read(lastMessageId),
    messagesAfter: (id) => connection.read((sql) => messagesAfter(sql, id)),
    watch(poll) {
      const timer = setInterval(poll, POLL_MS);
      return () => clearInterval(timer);
    },
  };
}
