import { crc32 } from "node:zlib";
import type { AppendRequest, LogRecord, NumberedThread } from "@perdure/checkpoint";
import { IN_RANGE, NUMBER_IN_THREAD, SLOT } from "../database/schema.ts";
import { type Statements, sqlLimit } from "../database/statements.ts";
import { damaged } from "../database/storage-errors.ts";
import type { ThreadFence } from "./thread-table.ts";

/** Which records to read: from an inclusive range, starting at one end, until either limit is reached. */
export interface RecordQuery {
  readonly first: number;
  readonly last: number;
  readonly backward: boolean;
  readonly limit: number;
  readonly maxBytes: number;
}

const RANGE = `FROM perdure_records WHERE ${IN_RANGE}`;
const INSERT = `INSERT INTO perdure_records (slot, checksum, writer, data) VALUES (${SLOT}, ?, ?, ?)`;
const REPLACE = `REPLACE INTO perdure_records (slot, checksum, data) VALUES (${SLOT}, ?, ?)`;
const SUMMARY = `SELECT count(*), sum(checksum) % ${2 ** 32}, sum(octet_length(data)) ${RANGE}`;
const DATA = `SELECT data ${RANGE} ORDER BY slot`;
const ROWS = `SELECT ${NUMBER_IN_THREAD}, checksum, data, octet_length(data) ${RANGE} ORDER BY slot`;
const LAST_WRITER = `SELECT writer ${RANGE} AND writer IS NOT NULL ORDER BY slot DESC LIMIT 1`;

/**
 * Adds an append's records. To keep rows small, only the first record after the thread's row was written
 * names its writer. Every claim writes that row, so a record belongs to the nearest writer at or before it.
 */
export function insertRecords(sql: Statements, thread: ThreadFence, request: AppendRequest): void {
  const insert = sql.command(INSERT);
  let seq = request.head;
  for (const data of request.records) {
    const writer = seq++ === thread.settledHead ? request.token : null;
    insert.run(thread.number, seq, crc32(data, seq), writer, data);
  }
}

/** Whether the request's token wrote its records at its numbers. */
export function holdsRecords(sql: Statements, { number }: ThreadFence, request: AppendRequest): boolean {
  const first = request.head + 1;
  const last = request.head + request.records.length;
  const wrote = (seq: number): boolean =>
    sql.values(LAST_WRITER).get(number, 1, number, seq) === request.token;
  if (!wrote(first) || !wrote(last)) return false;
  const stored = sql.values<string>(DATA).all(number, first, number, last);
  return request.records.every((data, index) => stored[index] === data);
}

export function replaceRecord(sql: Statements, thread: number, { seq, data }: LogRecord): void {
  sql.command(REPLACE).run(thread, seq, crc32(data, seq), data);
}

export function removeRecords(sql: Statements, thread: number, first: number, last: number): void {
  if (first <= last) sql.command(`DELETE ${RANGE}`).run(thread, first, thread, last);
}

/** Reads records, and throws `STORAGE_DAMAGED` rather than return one that fails its checksum. */
export function readRecords(sql: Statements, thread: NumberedThread, query: RecordQuery): LogRecord[] {
  if (query.first > query.last || query.limit === 0) return [];
  return readUnbroken(sql, thread.number, query) ?? readOneByOne(sql, thread, query);
}

/**
 * The quick way, for a run of records with no gap and no damage. Their numbers follow from their places and
 * their checksums are compared as a sum, so the driver builds one string a record and no row.
 */
function readUnbroken(sql: Statements, thread: number, query: RecordQuery): LogRecord[] | undefined {
  const length = Math.min(query.limit, query.last - query.first + 1);
  const first = query.backward ? query.last - length + 1 : query.first;
  const range = [thread, first, thread, first + length - 1];
  const [count, checksums, bytes = 0] = sql.rows<[number, number, number]>(SUMMARY).get(range) ?? [];
  if (count !== length || bytes > query.maxBytes) return undefined;

  const records: LogRecord[] = [];
  let sum = 0;
  for (const data of sql.values(DATA).all(range)) {
    if (typeof data !== "string") return undefined;
    const seq = first + records.length;
    sum = (sum + crc32(data, seq)) >>> 0;
    records.push({ seq, data });
  }
  if (sum !== checksums) return undefined;
  return query.backward ? records.reverse() : records;
}

function readOneByOne(sql: Statements, { number, state }: NumberedThread, query: RecordQuery): LogRecord[] {
  const rows = sql
    .rows<[number, number, unknown, number]>(`${ROWS} ${query.backward ? "DESC" : "ASC"} LIMIT ?`)
    .iterate(number, query.first, number, query.last, sqlLimit(query.limit));
  const records: LogRecord[] = [];
  let total = 0;
  for (const [seq, checksum, data, bytes] of rows) {
    if (typeof data !== "string" || crc32(data, seq) !== checksum) {
      throw damaged(
        sql.database.name,
        `record ${seq} of thread ${JSON.stringify(state.threadId)} fails its checksum`,
      );
    }
    records.push({ seq, data });
    total += bytes;
    if (total >= query.maxBytes) break;
  }
  return records;
}
