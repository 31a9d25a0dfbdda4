import {
  decodeText,
  dueAt,
  encodeText,
  type FencedThread,
  metadataLabels,
  type NumberedThread,
  type ThreadMetadata,
  type ThreadState,
} from "@perdure/checkpoint";
import { LAST_IN_THREAD } from "../database/schema.ts";
import type { Statements } from "../database/statements.ts";
import { damaged } from "../database/storage-errors.ts";

/** As much of a thread as an append of records needs. */
export interface ThreadFence extends FencedThread {
  readonly number: number;
  /** The head when the row was last written: at the latest claim, or since. */
  readonly settledHead: number;
}

/** A thread's whole row. */
export interface StoredThread extends ThreadFence, NumberedThread {
  readonly state: ThreadState;
}

type FenceRow = [
  number: number,
  generation: string,
  settledHead: number,
  head: number,
  token: string | null,
  mail: number,
];

/** A row of `THREAD_COLUMNS`. */
export type ThreadRow = [
  ...FenceRow,
  id: string,
  takeover: number,
  leaseExpiresAt: number | null,
  snapshot: number,
  status: string,
  wakeAt: number | null,
  graph: string | null,
  version: number | null,
  mailSeen: number,
  mailAt: number,
  lastPosition: number,
  createdAt: number,
  updatedAt: number,
  metadata: string | null,
];

// The head comes from the log, so that an append of records changes one page and leaves this table alone.
// The stored one counts too, since compaction may remove the last record.
const HEAD = `max(settled_head, ifnull((
  SELECT max(slot) FROM perdure_records WHERE slot BETWEEN number << 32 AND number << 32 | ${LAST_IN_THREAD}
) & ${LAST_IN_THREAD}, 0))`;
const FENCE_COLUMNS = `number, generation, settled_head, ${HEAD}, token, mail`;

/** What to select from `perdure_threads AS t` for `threadFromRow`. */
export const THREAD_COLUMNS: string = `${FENCE_COLUMNS}, id, takeover, lease_expires_at, snapshot, status, wake_at,
  graph, version, mail_seen, mail_at, last_position, t.created_at, updated_at, metadata`;

const LEASE_FIELDS = "settled_head, token, takeover, lease_expires_at, due_at";
const STATE_FIELDS = `${LEASE_FIELDS}, generation, mail, snapshot, status, wake_at, graph, version, mail_seen,
  mail_at, last_position, updated_at`;

const FIND_FENCE = `SELECT ${FENCE_COLUMNS} FROM perdure_threads WHERE id = ?`;
const FIND = `SELECT ${THREAD_COLUMNS} FROM perdure_threads AS t WHERE id = ?`;
const INSERT = `INSERT INTO perdure_threads (${STATE_FIELDS}, id, created_at) VALUES (${marks(STATE_FIELDS)}, ?, ?)`;
const SAVE_LEASE = `UPDATE perdure_threads SET (${LEASE_FIELDS}) = (${marks(LEASE_FIELDS)}) WHERE number = ?`;
const SAVE = `UPDATE perdure_threads SET (${STATE_FIELDS}) = (${marks(STATE_FIELDS)}) WHERE number = ?`;
const ADD_LABEL = "INSERT INTO perdure_labels (label, created_at, thread) VALUES (?, ?, ?)";
const REMOVE_LABEL = "DELETE FROM perdure_labels WHERE label = ? AND created_at = ? AND thread = ?";

export function findFence(sql: Statements, threadId: string): ThreadFence | undefined {
  const row = sql.rows<FenceRow>(FIND_FENCE).get(encodeText(threadId));
  if (row === undefined) return undefined;
  const [number, generation, settledHead, head, token, mail] = row;
  return { number, settledHead, state: { generation, head, token, mail } };
}

export function findThread(sql: Statements, threadId: string): StoredThread | undefined {
  const row = sql.rows<ThreadRow>(FIND).get(encodeText(threadId));
  return row && threadFromRow(sql, row);
}

export function threadFromRow(sql: Statements, row: ThreadRow): StoredThread {
  const threadId = decodeText(row[6]);
  const state: ThreadState = {
    threadId,
    generation: row[1],
    head: row[3],
    snapshot: row[9],
    status: decodeText(row[10]),
    wakeAt: row[11],
    graph: row[12] && decodeText(row[12]),
    version: row[13],
    leaseExpiresAt: row[8],
    mail: row[5],
    mailSeen: row[14],
    createdAt: row[17],
    updatedAt: row[18],
    metadata: row[19] === null ? {} : parseMetadata(sql, threadId, row[19]),
    token: row[4],
    takeover: row[7] === 1,
    mailAt: row[15],
    lastPosition: row[16],
    labelled: row[19] !== null,
  };
  return { number: row[0], settledHead: row[2], state };
}

export function insertThread(sql: Statements, state: ThreadState): StoredThread {
  const result = sql.command(INSERT).run(...stateValues(state), encodeText(state.threadId), state.createdAt);
  return { number: Number(result.lastInsertRowid), settledHead: state.head, state };
}

/** Stores a change to the lease alone, which spares every index but that of due threads. */
export function saveLease(sql: Statements, { number, state }: StoredThread): void {
  sql.command(SAVE_LEASE).run(...leaseValues(state), number);
}

/** Stores everything but the metadata. */
export function saveThread(sql: Statements, { number, state }: StoredThread): void {
  sql.command(SAVE).run(...stateValues(state), number);
}

/** Stores the metadata, and brings its labels up to date. */
export function saveMetadata(sql: Statements, thread: StoredThread, previous: ThreadMetadata): void {
  const { metadata } = thread.state;
  sql
    .command("UPDATE perdure_threads SET metadata = ? WHERE number = ?")
    .run(JSON.stringify(metadata), thread.number);
  relabel(sql, thread, previous, metadata);
}

/** Removes the thread's row and labels. */
export function deleteThread(sql: Statements, thread: StoredThread): void {
  relabel(sql, thread, thread.state.metadata, {});
  sql.command("DELETE FROM perdure_threads WHERE number = ?").run(thread.number);
}

function relabel(
  sql: Statements,
  { number, state }: StoredThread,
  from: ThreadMetadata,
  to: ThreadMetadata,
): void {
  const stale = new Set(metadataLabels(from));
  for (const label of metadataLabels(to)) {
    if (!stale.delete(label)) sql.command(ADD_LABEL).run(label, state.createdAt, number);
  }
  for (const label of stale) sql.command(REMOVE_LABEL).run(label, state.createdAt, number);
}

/** The values of `LEASE_FIELDS`. */
function leaseValues(state: ThreadState): unknown[] {
  return [state.head, state.token, Number(state.takeover), state.leaseExpiresAt, dueAt(state)];
}

/** The values of `STATE_FIELDS`. */
function stateValues(state: ThreadState): unknown[] {
  const values = leaseValues(state);
  values.push(state.generation, state.mail, state.snapshot, encodeText(state.status), state.wakeAt);
  values.push(state.graph && encodeText(state.graph), state.version, state.mailSeen);
  values.push(state.mailAt, state.lastPosition, state.updatedAt);
  return values;
}

function marks(fields: string): string {
  return fields.replace(/\w+/g, "?");
}

function parseMetadata(sql: Statements, threadId: string, json: string): ThreadMetadata {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw damaged(sql.database.name, `the metadata of thread ${JSON.stringify(threadId)} is not JSON`, error);
  }
}
