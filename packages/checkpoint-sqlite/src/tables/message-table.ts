import { decodeText, encodeText, type StoredMessage } from "@perdure/checkpoint";
import type { Statements } from "../database/statements.ts";

/** Far longer than a subscriber that is alive goes without polling. */
const KEEP_MS = 60_000;

const INSERT = "INSERT INTO perdure_messages (sent_at, channel, message) VALUES (?, ?, ?)";
// Stops at the first message that is young enough. The newest always stays, so no id is used twice.
const PRUNE = `DELETE FROM perdure_messages
  WHERE id < (SELECT id FROM perdure_messages WHERE sent_at > ? ORDER BY id LIMIT 1)`;

/** Adds a message and removes the old ones. */
export function insertMessage(sql: Statements, channel: string, message: string, now: number): void {
  sql.command(INSERT).run(now, encodeText(channel), message);
  sql.command(PRUNE).run(now - KEEP_MS);
}

export function lastMessageId(sql: Statements): number {
  return sql.values<number | null>("SELECT max(id) FROM perdure_messages").get() ?? 0;
}

export function messagesAfter(sql: Statements, id: number): StoredMessage[] {
  return sql
    .rows<[number, string, string]>(
      "SELECT id, channel, message FROM perdure_messages WHERE id > ? ORDER BY id",
    )
    .all(id)
    .map(([number, channel, message]) => [number, decodeText(channel), message]);
}
