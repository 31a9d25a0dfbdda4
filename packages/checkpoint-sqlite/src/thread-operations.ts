/*
 * The saver's operations, each run inside a transaction that it may share with others. There are no
 * savepoints, so each must throw any `SaverError` before its first write.
 */
import * as rules from "@perdure/checkpoint";
import { LAST_IN_THREAD } from "./database/schema.ts";
import type { Statements } from "./database/statements.ts";
import * as entries from "./tables/entry-table.ts";
import * as log from "./tables/record-table.ts";
import * as threads from "./tables/thread-table.ts";

/** A page of the log ends with the record that takes it past this size. */
const MAX_PAGE_BYTES = 32 * 1024 * 1024;

export function claim(sql: Statements, request: rules.ClaimRequest, now: number): rules.ClaimResult {
  const thread = threads.findThread(sql, request.threadId);
  const state = thread?.state ?? rules.newThread(request.threadId, now);
  const claimed = rules.takeLease(state, request, now);
  const header = rules.headerOf(state);
  if (!claimed) return { claimed, header, now };

  let records: rules.LogRecord[] = [];
  if (thread === undefined) {
    threads.insertThread(sql, state);
  } else {
    if (!rules.isKnown(state, request.known)) {
      const range = { first: Math.max(state.snapshot, 1), last: state.head, backward: false };
      records = log.readRecords(sql, thread, { ...range, limit: Infinity, maxBytes: Infinity });
    }
    threads.saveLease(sql, thread);
  }
  return { claimed, takeover: state.takeover, header, records, now };
}

export function append(sql: Statements, request: rules.AppendRequest, now: number): rules.AppendResult {
  return appendUnlessRepeat(sql, request, now).result;
}

/** Makes an append, and also tells whether an earlier try had made it already. */
export function appendUnlessRepeat(
  sql: Statements,
  request: rules.AppendRequest,
  now: number,
): { result: rules.AppendResult; repeat: boolean } {
  const { threadId, putEntries = [] } = request;
  const changesRow = rules.updatesThread(request) || putEntries.length > 0;
  const row = changesRow ? threads.findThread(sql, threadId) : undefined;
  const thread = row ?? threads.findFence(sql, threadId);
  rules.assertSameLog(thread, request);
  const result = { head: request.head + request.records.length, mail: thread.state.mail };
  const verdict = rules.judgeAppend(thread, request, () => log.holdsRecords(sql, thread, request));
  if (verdict === "repeat") return { result, repeat: true };

  assertRoom(threadId, Math.max(result.head, (row?.state.lastPosition ?? 0) + putEntries.length));
  log.insertRecords(sql, thread, request);
  entries.removeEntries(sql, thread.number, request.removeEntries);
  if (row !== undefined) {
    for (const entry of putEntries) entries.putEntry(sql, row, entry);
    row.state.head = result.head;
    rules.updateThread(row.state, request, now);
    threads.saveThread(sql, row);
  }
  return { result, repeat: false };
}

export function release(sql: Statements, request: rules.ReleaseRequest, now: number): void {
  const thread = threads.findThread(sql, request.threadId);
  if (thread?.state.token !== request.token) return;
  rules.updateThread(thread.state, { header: request.header, release: request }, now);
  if (rules.isBlank(thread.state)) threads.deleteThread(sql, thread);
  else threads.saveThread(sql, thread);
}

export function renew(sql: Statements, leases: readonly rules.LeaseRequest[], now: number): rules.Renewal[] {
  return leases.map((lease) => {
    const thread = threads.findThread(sql, lease.threadId);
    const renewal = rules.renewLease(thread?.state, lease, now);
    if (thread !== undefined && renewal.held) threads.saveLease(sql, thread);
    return renewal;
  });
}

export function post(sql: Statements, request: rules.PostRequest, now: number): rules.PostResult {
  const { threadId, key } = request;
  const thread = findOrCreate(sql, threadId, now, request.create);
  const [existing] = entries.readEntries(sql, thread, { threadId, key, limit: 1 });
  if (existing !== undefined) return { posted: false, entry: existing, mail: thread.state.mail };
  assertRoom(threadId, thread.state.lastPosition + 1);
  const entry = entries.putEntry(sql, thread, request);
  rules.countMail(thread.state, now);
  threads.saveThread(sql, thread);
  return { posted: true, entry, mail: thread.state.mail };
}

export function read(sql: Statements, request: rules.ReadRequest): rules.LogPage | undefined {
  const thread = threads.findThread(sql, request.threadId);
  if (thread === undefined) return undefined;
  const [first, last] = rules.readRange(thread.state, request);
  const backward = request.direction === "backward";
  const query = { first, last, backward, limit: request.limit, maxBytes: MAX_PAGE_BYTES };
  return { header: rules.headerOf(thread.state), records: log.readRecords(sql, thread, query) };
}

export function readEntries(sql: Statements, request: rules.ReadEntriesRequest): rules.StoredEntry[] {
  const thread = threads.findThread(sql, request.threadId);
  return thread === undefined ? [] : entries.readEntries(sql, thread, request);
}

export function setMetadata(
  sql: Statements,
  request: rules.MetadataRequest,
  now: number,
): rules.ThreadHeader {
  const thread = findOrCreate(sql, request.threadId, now);
  const previous = thread.state.metadata;
  rules.changeMetadata(thread.state, request, now);
  threads.saveThread(sql, thread);
  threads.saveMetadata(sql, thread, previous);
  return rules.headerOf(thread.state);
}

export function compact(sql: Statements, request: rules.CompactRequest): rules.ThreadHeader {
  const thread = threads.findThread(sql, request.threadId);
  rules.assertMayCompact(thread, request);
  for (const [first, last] of request.remove) {
    log.removeRecords(sql, thread.number, first, Math.min(last, request.head));
  }
  for (const record of request.put) log.replaceRecord(sql, thread.number, record);
  entries.removeEntries(sql, thread.number, request.removeEntries);
  rules.startGeneration(thread.state, request.snapshot);
  threads.saveThread(sql, thread);
  return rules.headerOf(thread.state);
}

export function erase(sql: Statements, request: rules.DeleteRequest): void {
  const thread = threads.findThread(sql, request.threadId);
  if (thread === undefined) return;
  rules.assertMayDelete(thread, request);
  log.removeRecords(sql, thread.number, 1, thread.state.head);
  entries.removeAllEntries(sql, thread.number);
  threads.deleteThread(sql, thread);
}

function findOrCreate(
  sql: Statements,
  threadId: string,
  now: number,
  header?: Partial<rules.HeaderFields>,
): threads.StoredThread {
  return (
    threads.findThread(sql, threadId) ?? threads.insertThread(sql, rules.newThread(threadId, now, header))
  );
}

/** A higher number would spill into the slots of the next thread. */
function assertRoom(threadId: string, highest: number): void {
  if (highest <= LAST_IN_THREAD) return;
  throw new rules.SaverError(
    "STORAGE_FULL",
    `Thread ${JSON.stringify(threadId)} has had ${LAST_IN_THREAD} records or entries, the most that SQLite allows. Continue in a new thread.`,
  );
}
