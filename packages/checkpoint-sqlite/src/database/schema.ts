import type { Layout } from "./layout.ts";

/** The columns by which a listing can be narrowed, each with an index for either order. */
export const FILTER_COLUMNS = ["status", "graph", "version"] as const;

const listingIndexes = ["created_at", "updated_at"].flatMap((time) => [
  `CREATE INDEX perdure_threads_by_${time} ON perdure_threads (${time})`,
  ...FILTER_COLUMNS.map(
    (column) =>
      `CREATE INDEX perdure_threads_by_${column}_${time} ON perdure_threads (${column}, ${time}) WHERE ${column} IS NOT NULL`,
  ),
]);

const statements: readonly string[] = [
  "CREATE TABLE perdure_schema (version INTEGER NOT NULL)",
  // Metadata comes last, so that reading the other columns never follows its overflow pages.
  `CREATE TABLE perdure_threads (
    number INTEGER PRIMARY KEY CHECK (number < 2147483648),
    id TEXT NOT NULL,
    generation TEXT NOT NULL,
    settled_head INTEGER NOT NULL,
    token TEXT,
    mail INTEGER NOT NULL,
    takeover INTEGER NOT NULL,
    lease_expires_at INTEGER,
    due_at INTEGER,
    snapshot INTEGER NOT NULL,
    status TEXT NOT NULL,
    wake_at INTEGER,
    graph TEXT,
    version INTEGER,
    mail_seen INTEGER NOT NULL,
    mail_at INTEGER NOT NULL,
    last_position INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    metadata TEXT
  )`,
  "CREATE UNIQUE INDEX perdure_threads_by_id ON perdure_threads (id)",
  "CREATE INDEX perdure_threads_by_due_at ON perdure_threads (due_at) WHERE due_at IS NOT NULL",
  ...listingIndexes,
  // A rowid table, because a WITHOUT ROWID table moves rows of more than about 1 KB to overflow pages.
  `CREATE TABLE perdure_records (
    slot INTEGER PRIMARY KEY,
    checksum INTEGER NOT NULL,
    writer TEXT,
    data TEXT NOT NULL
  )`,
  `CREATE TABLE perdure_entries (
    slot INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL,
    key TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    value TEXT NOT NULL
  )`,
  "CREATE UNIQUE INDEX perdure_entries_by_key ON perdure_entries (thread, key)",
  `CREATE TABLE perdure_labels (
    label TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    PRIMARY KEY (label, created_at, thread)
  ) WITHOUT ROWID`,
  `CREATE TABLE perdure_messages (
    id INTEGER PRIMARY KEY,
    sent_at INTEGER NOT NULL,
    channel TEXT NOT NULL,
    message TEXT NOT NULL
  )`,
];

export const SAVER_LAYOUT: Layout = {
  owner: "saver",
  versionTable: "perdure_schema",
  version: 1,
  statements,
};

/** The highest record number or entry position, which fills the low half of a slot. */
export const LAST_IN_THREAD = 0xffff_ffff;

/**
 * The key of a record or an entry, from two parameters: the thread's number, and a number within the thread.
 * It keeps a thread's rows together and in order with no index. SQLite works it out, as it exceeds 53 bits.
 */
export const SLOT = "(? << 32 | ?)";

/** The number within its thread of the row at hand. */
export const NUMBER_IN_THREAD: string = `(slot & ${LAST_IN_THREAD})`;

/** Rows of one thread in an inclusive range, from four parameters: thread, first, thread, last. */
export const IN_RANGE: string = `slot BETWEEN ${SLOT} AND ${SLOT}`;
