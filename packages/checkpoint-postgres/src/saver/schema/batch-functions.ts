import { COMMIT_DURABLY, defineFunction, lookUp, NOW } from "../../database/define-function.ts";
import { lockInOrder } from "./fragments.ts";

/** Version 1 of the functions that claim, renew and post. */
export function batchFunctions(schema: string): string[] {
  return [claim(schema), renew(schema), post(schema)];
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
  JOIN ${schema}.perdure_threads AS t ON ${lookUp("t.id", "r.id")},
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
    WHERE ${lookUp("t.id", "r.id")} AND t.token = r.token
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
