/*
 * The functions that write many threads at once. Each takes its row locks first, in the order of the ids, and
 * then touches only what belongs to those threads. So no two calls can deadlock.
 */
import { COMMIT_DURABLY, defineFunction, NOW } from "../../database/define-function.ts";

/** The SQLSTATEs with which `perdure_append_in_transaction` stops the commit that follows it. */
export const NOT_WRITTEN = "PD001";
export const NOT_IN_TRANSACTION = "PD002";

/** Version 1 of them. */
export function batchFunctions(schema: string): string[] {
  return [
    updateThreads(schema),
    claim(schema),
    append(schema),
    appendInTransaction(schema),
    renew(schema),
    post(schema),
  ];
}

/** Locks the threads that the JSON `requests` name. One alone is locked by its update. */
function lockInOrder(schema: string): string {
  return `IF jsonb_array_length(requests) > 1 THEN
    PERFORM FROM ${schema}.perdure_threads
    WHERE id = ANY (ARRAY(SELECT request ->> 'id' FROM jsonb_array_elements(requests) AS request))
    ORDER BY id FOR UPDATE;
  END IF;`;
}

/** As `updateThread` does. The caller has locked and fenced the threads. */
function updateThreads(schema: string): string {
  return defineFunction(
    `${schema}.perdure_update_threads(updates jsonb) RETURNS void`,
    `DECLARE
  moment float8 := ${NOW};
BEGIN
  UPDATE ${schema}.perdure_threads AS t SET
    snapshot = coalesce(u.snapshot, t.snapshot),
    status = coalesce(u.header ->> 'status', t.status),
    graph = CASE WHEN u.header ? 'graph' THEN u.header ->> 'graph' ELSE t.graph END,
    version = CASE WHEN u.header ? 'version' THEN (u.header ->> 'version')::float8 ELSE t.version END,
    wake_at = CASE WHEN u.header ? 'wake_at' THEN (u.header ->> 'wake_at')::float8 ELSE t.wake_at END,
    updated_at = CASE WHEN u.header IS NULL THEN t.updated_at ELSE moment END,
    token = CASE WHEN u.seen IS NULL THEN t.token END,
    lease_expires_at = CASE WHEN u.seen IS NULL THEN t.lease_expires_at END,
    mail_seen = greatest(t.mail_seen, least(coalesce(u.seen, 0), t.mail)),
    mail_at = CASE WHEN least(coalesce(u.seen, 0), t.mail) > t.mail_seen THEN moment ELSE t.mail_at END
  FROM jsonb_to_recordset(updates) AS u (id text, snapshot bigint, header jsonb, seen bigint)
  WHERE t.id = u.id;
END`,
  );
}

/**
 * Gives for each request, none of which share an id, its thread with no `seq` and then its records. The commit
 * waits until they are sent, so a client that stops reading is cut off before its locks hold others up for long.
 */
function claim(schema: string): string {
  return defineFunction(
    `${schema}.perdure_claim(requests jsonb) RETURNS TABLE (place integer, seq bigint, data text)`,
    `DECLARE
  moment float8 := ${NOW};
BEGIN
  ${COMMIT_DURABLY}
  PERFORM set_config('tcp_user_timeout', '5000', true);
  INSERT INTO ${schema}.perdure_threads AS t (id, generation, token, lease_expires_at, created_at, updated_at)
  SELECT r.id, r.generation, r.token, moment + r.lease, moment, moment
  FROM jsonb_to_recordset(requests) AS r (id text, generation text, token text, lease float8)
  ORDER BY r.id COLLATE "C"
  ON CONFLICT (id) DO UPDATE SET
    takeover = CASE WHEN t.token = excluded.token THEN t.takeover ELSE t.token IS NOT NULL END,
    token = excluded.token,
    lease_expires_at = excluded.lease_expires_at
  WHERE t.token IS NULL OR t.token = excluded.token OR t.lease_expires_at <= ${NOW};
  RETURN QUERY
  SELECT r.place, line.seq, line.data
  FROM jsonb_to_recordset(requests) AS r (place integer, id text, token text, known_generation text, known_head bigint)
  JOIN ${schema}.perdure_threads AS t ON t.id = r.id,
  LATERAL (
    SELECT NULL::bigint AS seq, '[' || moment || ',' || to_json(t) || ']' AS data
    UNION ALL
    SELECT l.seq, l.data FROM ${schema}.perdure_records AS l
    WHERE t.head > 0 AND t.token = r.token AND (t.generation, t.head) IS DISTINCT FROM (r.known_generation, r.known_head)
      AND l.thread = t.number AND l.seq >= t.snapshot
  ) AS line;
END`,
  );
}

/**
 * Makes the appends whose fence holds, and gives their threads' mail counters by `place`. A request's records
 * and entry values are parts of `texts`.
 */
function append(schema: string): string {
  return defineFunction(
    `${schema}.perdure_append(requests jsonb, texts text[]) RETURNS json`,
    `DECLARE
  written json;
  updates jsonb;
  entries jsonb;
BEGIN
  ${COMMIT_DURABLY}
  ${lockInOrder(schema)}
  WITH fenced AS (
    UPDATE ${schema}.perdure_threads AS t SET head = r.head + r.count
    FROM jsonb_to_recordset(requests) AS r (
      place integer, id text, token text, generation text, head bigint, first integer, count integer,
      update jsonb, entries jsonb
    )
    WHERE t.id = r.id AND t.token = r.token AND t.generation = r.generation AND t.head = r.head
    RETURNING t.number, t.mail, r.*
  ), logged AS (
    INSERT INTO ${schema}.perdure_records
    SELECT f.number, f.head + r.nth, f.token, r.data
    FROM fenced AS f, unnest(texts[f.first : f.first + f.count - 1]) WITH ORDINALITY AS r (data, nth)
  )
  SELECT json_object_agg(f.place, f.mail),
    jsonb_agg(f.update) FILTER (WHERE f.update IS NOT NULL),
    jsonb_agg(f.entries || jsonb_build_object('thread', f.number)) FILTER (WHERE f.entries IS NOT NULL)
  INTO written, updates, entries FROM fenced AS f;
  IF updates IS NOT NULL THEN
    PERFORM ${schema}.perdure_update_threads(updates);
  END IF;
  IF entries IS NOT NULL THEN
    DELETE FROM ${schema}.perdure_entries AS e
    USING (SELECT thread, unnest(remove) AS key FROM jsonb_to_recordset(entries) AS c (thread bigint, remove text[])) AS c
    WHERE e.thread = c.thread AND e.key = c.key;
    INSERT INTO ${schema}.perdure_entries (thread, key, value)
    SELECT c.thread, p.key, p.value
    FROM jsonb_to_recordset(entries) AS c (thread bigint, put text[], first integer),
      unnest(c.put, texts[c.first : c.first + cardinality(c.put) - 1]) AS p (key, value)
    ON CONFLICT (thread, key) DO UPDATE SET value = excluded.value;
  END IF;
  RETURN written;
END`,
  );
}

/** Makes one append in the transaction that `transact` began, and gives its thread's mail counter. */
function appendInTransaction(schema: string): string {
  return defineFunction(
    `${schema}.perdure_append_in_transaction(requests jsonb, texts text[], OUT mail bigint)`,
    `BEGIN
  IF current_setting('perdure.transact', true) IS DISTINCT FROM 'on' THEN
    RAISE 'The transaction has ended' USING ERRCODE = '${NOT_IN_TRANSACTION}';
  END IF;
  mail := ${schema}.perdure_append(requests, texts) ->> '0';
  IF mail IS NULL THEN
    RAISE 'The append is refused or a repeat' USING ERRCODE = '${NOT_WRITTEN}';
  END IF;
END`,
  );
}

/** Gives the mail counters of the leases that are held, by `place`. */
function renew(schema: string): string {
  return defineFunction(
    `${schema}.perdure_renew(requests jsonb) RETURNS json`,
    `DECLARE
  held json;
BEGIN
  ${lockInOrder(schema)}
  WITH renewed AS (
    UPDATE ${schema}.perdure_threads AS t SET lease_expires_at = ${NOW} + r.lease
    FROM jsonb_to_recordset(requests) AS r (place integer, id text, token text, lease float8)
    WHERE t.id = r.id AND t.token = r.token
    RETURNING r.place, t.mail
  )
  SELECT json_object_agg(place, mail) INTO held FROM renewed;
  RETURN held;
END`,
  );
}

/** Gives for each request its entry's position and the mail counter, and the entry's value if it was there before. */
function post(schema: string): string {
  return defineFunction(
    `${schema}.perdure_post(requests jsonb, texts text[])
RETURNS TABLE (place integer, entry_position bigint, mail_count bigint, earlier text)`,
    `DECLARE
  r record;
  found_thread ${schema}.perdure_threads;
  moment float8;
BEGIN
  ${COMMIT_DURABLY}
  FOR r IN
    SELECT * FROM jsonb_to_recordset(requests) AS q (place integer, id text, generation text, key text, header jsonb)
    ORDER BY q.id COLLATE "C", q.place
  LOOP
    found_thread := ${schema}.perdure_lock_or_create(r.id, r.generation, r.header);
    place := r.place;
    mail_count := found_thread.mail;
    SELECT e.position, e.value INTO entry_position, earlier FROM ${schema}.perdure_entries AS e
    WHERE e.thread = found_thread.number AND e.key = r.key;
    IF NOT FOUND THEN
      moment := ${NOW};
      INSERT INTO ${schema}.perdure_entries AS e (thread, key, value)
      VALUES (found_thread.number, r.key, texts[r.place + 1]) RETURNING e.position INTO entry_position;
      UPDATE ${schema}.perdure_threads
      SET mail = mail + 1, mail_at = CASE WHEN mail = mail_seen THEN moment ELSE mail_at END, updated_at = moment
      WHERE id = r.id RETURNING mail INTO mail_count;
    END IF;
    RETURN NEXT;
  END LOOP;
END`,
  );
}
