const TEXT = 'text COLLATE "C"';

/** The columns by which a listing can be narrowed, each with an index for either order. */
export const FILTER_COLUMNS = ["status", "graph", "version"] as const;

/**
 * Holds for every entry, and a query must say it to use the index of positions. Where most threads have few
 * entries, the planner would otherwise look for a key by walking that index, also in a thread that has many.
 */
export const BY_POSITION = "position > 0";

/** Version 1 of the tables. Times are epoch milliseconds, and names are as `encodeText` gives them. */
export function tables(schema: string): string[] {
  const threadIndex = (name: string, definition: string): string =>
    `CREATE INDEX perdure_threads_by_${name} ON ${schema}.perdure_threads ${definition}`;
  return [
    // A step changes only the head. The free space lets the row's next version stay on its page, which spares
    // every index. Early vacuums keep old leases out of the index of due threads.
    `CREATE TABLE ${schema}.perdure_threads (
  number bigint GENERATED ALWAYS AS IDENTITY,
  head bigint NOT NULL DEFAULT 0,
  snapshot bigint NOT NULL DEFAULT 0,
  mail bigint NOT NULL DEFAULT 0,
  mail_seen bigint NOT NULL DEFAULT 0,
  mail_at float8 NOT NULL DEFAULT 0,
  created_at float8 NOT NULL,
  updated_at float8 NOT NULL,
  lease_expires_at float8,
  wake_at float8,
  due_at float8 GENERATED ALWAYS AS (
    coalesce(lease_expires_at, CASE WHEN mail = mail_seen THEN wake_at ELSE least(mail_at, wake_at) END)
  ) STORED,
  version float8,
  takeover boolean NOT NULL DEFAULT false,
  id ${TEXT} PRIMARY KEY,
  generation ${TEXT} NOT NULL,
  token ${TEXT},
  status ${TEXT} NOT NULL DEFAULT 'new',
  graph ${TEXT},
  metadata jsonb
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02)`,
    threadIndex("due_at", "(due_at, number) WHERE due_at IS NOT NULL"),
    ...["created_at", "updated_at"].flatMap((time) => [
      threadIndex(time, `(${time}, number)`),
      ...FILTER_COLUMNS.map((column) =>
        threadIndex(`${column}_${time}`, `(${column}, ${time}, number) WHERE ${column} IS NOT NULL`),
      ),
    ]),
    `CREATE TABLE ${schema}.perdure_records (
  thread bigint,
  seq bigint,
  writer bigint,
  data text NOT NULL,
  PRIMARY KEY (thread, seq)
)`,
    `CREATE TABLE ${schema}.perdure_entries (
  thread bigint,
  position bigint GENERATED ALWAYS AS IDENTITY,
  key ${TEXT} NOT NULL,
  value text NOT NULL,
  PRIMARY KEY (thread, key)
)`,
    `CREATE INDEX perdure_entries_by_position ON ${schema}.perdure_entries (thread, position) WHERE ${BY_POSITION}`,
    // Keys and labels are digests, as either may be longer than an index takes.
    `CREATE TABLE ${schema}.perdure_labels (
  thread bigint,
  created_at float8 NOT NULL,
  key bytea,
  label bytea NOT NULL,
  thread_id ${TEXT} NOT NULL,
  PRIMARY KEY (thread, key)
)`,
    `CREATE INDEX perdure_labels_by_label ON ${schema}.perdure_labels (label, created_at, thread)`,
    `CREATE UNLOGGED TABLE ${schema}.perdure_messages (id bigint PRIMARY KEY, channel text NOT NULL, message text NOT NULL)`,
  ];
}
