import { encodeText, headerOf, type LogPage, type LogRecord, type ReadRequest } from "@perdure/checkpoint";
import type { Database } from "../database/database.ts";
import { parseThread } from "./thread-row.ts";

/** A page ends with the record that takes it past this size, or at this many records. */
const MAX_PAGE_BYTES = 32 * 1024 * 1024;
const MAX_PAGE_RECORDS = 10_000;

/** Reads the header and the records in one statement, and so from one moment. */
export async function readLog(database: Database, request: ReadRequest): Promise<LogPage | undefined> {
  const { threadId, from, limit } = request;
  const backward = request.direction === "backward";
  const start = from === "snapshot" ? null : (from ?? (backward ? Number.MAX_SAFE_INTEGER : 0));
  const rows = await database.call<[seq: string | null, data: string]>(
    backward ? "perdure_read_backward" : "perdure_read_forward",
    [encodeText(threadId), start, Math.min(limit, MAX_PAGE_RECORDS), MAX_PAGE_BYTES],
  );
  const thread = parseThread(rows.shift()?.[1]);
  const records = rows.map(([seq, data]): LogRecord => ({ seq: Number(seq), data }));
  return thread && { header: headerOf(thread.state), records };
}
