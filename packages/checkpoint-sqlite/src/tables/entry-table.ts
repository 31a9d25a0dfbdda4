import { crc32 } from "node:zlib";
import {
  decodeText,
  type Entry,
  encodeText,
  type NumberedThread,
  type ReadEntriesRequest,
  type StoredEntry,
} from "@perdure/checkpoint";
import { IN_RANGE, LAST_IN_THREAD, NUMBER_IN_THREAD, SLOT } from "../database/schema.ts";
import { type Statements, sqlLimit } from "../database/statements.ts";
import { damaged } from "../database/storage-errors.ts";

type EntryRow = [position: number, key: unknown, checksum: number, value: unknown];

const PUT = `INSERT INTO perdure_entries (slot, thread, key, checksum, value) VALUES (${SLOT}, ?, ?, ?, ?)
  ON CONFLICT (thread, key) DO UPDATE SET checksum = excluded.checksum, value = excluded.value
  RETURNING ${NUMBER_IN_THREAD}`;

// No byte of UTF-8 is 0xff, so this range holds exactly the keys with the prefix, and nothing is a wildcard.
const HAS_PREFIX = "key >= ? AND key < ? || x'ff'";

/** Adds or replaces an entry. The caller saves the thread afterwards, for its `lastPosition`. */
export function putEntry(
  sql: Statements,
  { number, state }: NumberedThread,
  { key, value }: Entry,
): StoredEntry {
  const stored = encodeText(key);
  const next = state.lastPosition + 1;
  const position = sql
    .values(PUT)
    .get(number, next, number, stored, checksumOf(stored, value), value) as number;
  if (position === next) state.lastPosition = next;
  return { key, value, position };
}

export function removeEntries(sql: Statements, thread: number, keys: readonly string[] = []): void {
  for (const key of keys) {
    sql.command("DELETE FROM perdure_entries WHERE thread = ? AND key = ?").run(thread, encodeText(key));
  }
}

export function removeAllEntries(sql: Statements, thread: number): void {
  sql.command("DELETE FROM perdure_entries WHERE thread = ?").run(thread);
}

export function readEntries(
  sql: Statements,
  { number }: NumberedThread,
  request: ReadEntriesRequest,
): StoredEntry[] {
  const { key, prefix = "", after } = request;
  const backward = request.direction === "backward";
  const first = backward ? 1 : (after ?? 0) + 1;
  const last = backward ? Math.min((after ?? Infinity) - 1, LAST_IN_THREAD) : LAST_IN_THREAD;
  if (first > last || key?.startsWith(prefix) === false) return [];

  let source = `WHERE ${IN_RANGE}`;
  const values: unknown[] = [number, first, number, last];
  if (key !== undefined || prefix !== "") {
    // Looking by key skips the thread's other entries, of which there may be very many.
    source = `INDEXED BY perdure_entries_by_key ${source} AND thread = ? AND ${key === undefined ? HAS_PREFIX : "key = ?"}`;
    values.push(number, ...(key === undefined ? [prefix, prefix] : [key]).map(encodeText));
  }
  // The inner query sorts and cuts on the index alone, so that only the page's values are read.
  const order = `ORDER BY slot ${backward ? "DESC" : "ASC"}`;
  const query = `SELECT ${NUMBER_IN_THREAD}, key, checksum, value FROM perdure_entries
    WHERE slot IN (SELECT slot FROM perdure_entries ${source} ${order} LIMIT ?) ${order}`;
  const rows = sql.rows<EntryRow>(query).all(values, sqlLimit(request.limit));
  return rows.map((row) => entryFromRow(sql, request.threadId, row));
}

function entryFromRow(
  sql: Statements,
  threadId: string,
  [position, key, checksum, value]: EntryRow,
): StoredEntry {
  if (typeof key === "string" && typeof value === "string" && checksumOf(key, value) === checksum) {
    return { key: decodeText(key), value, position };
  }
  throw damaged(
    sql.database.name,
    `entry ${position} of thread ${JSON.stringify(threadId)} fails its checksum`,
  );
}

function checksumOf(storedKey: string, value: string): number {
  return crc32(value, crc32(storedKey));
}
