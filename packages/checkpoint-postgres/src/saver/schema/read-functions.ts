import { defineFunction, lookUp } from "../../database/define-function.ts";

/**
 * Version 1 of the functions that read a log. Each gives the thread with no `seq`, and then its records from
 * `start`, or from the snapshot if that is null. Being stable, it sees both as of one moment.
 */
export function readFunctions(schema: string): string[] {
  const directions = [
    ["forward", ">=", "ASC"],
    ["backward", "<=", "DESC"],
  ];
  return directions.map(([direction, comparison, order]) =>
    defineFunction(
      `${schema}.perdure_read_${direction}(wanted text, start bigint, most_records integer, most_bytes integer)
RETURNS TABLE (seq bigint, data text) STABLE`,
      `DECLARE
  t ${schema}.perdure_threads;
BEGIN
  SELECT * INTO t FROM ${schema}.perdure_threads WHERE id = wanted;
  IF NOT FOUND THEN RETURN; END IF;
  data := to_json(t);
  RETURN NEXT;
  FOR seq, data IN
    SELECT l.seq, l.data FROM ${schema}.perdure_records AS l
    WHERE l.thread = t.number AND l.seq ${comparison} coalesce(start, t.snapshot)
    ORDER BY l.seq ${order} LIMIT most_records
  LOOP
    RETURN NEXT;
    most_bytes := most_bytes - octet_length(data);
    EXIT WHEN most_bytes <= 0;
  END LOOP;
END`,
    ),
  );
}

/** Up to this many entries in a range of keys are found by key and sorted. */
const FEW_MATCHES = 1000;

/** Version 1 of the function that finds entries. For a request with too many matches it gives one row, with no value. */
export function findEntriesFunction(schema: string): string {
  return defineFunction(
    `${schema}.perdure_find_entries(requests jsonb)
RETURNS TABLE (place integer, entry_position bigint, entry_key text, entry_value text) STABLE`,
    `BEGIN
  RETURN QUERY
  SELECT r.place, page.position, page.key::text COLLATE "default", page.value
  FROM jsonb_to_recordset(requests) AS r (place integer, id text, low text, high text, after bigint, sign integer, most bigint)
  JOIN ${schema}.perdure_threads AS t ON ${lookUp("t.id", "r.id")},
  LATERAL (
    SELECT m.position, m.key, CASE WHEN m.total <= ${FEW_MATCHES} THEN m.value END AS value
    FROM (
      SELECT found.*, count(*) OVER () AS total, row_number() OVER () AS nth FROM (
        SELECT e.position, e.key, e.value FROM ${schema}.perdure_entries AS e
        WHERE e.thread = t.number AND e.key >= r.low AND e.key < r.high ORDER BY e.key LIMIT ${FEW_MATCHES + 1}
      ) AS found
    ) AS m
    WHERE CASE WHEN m.total > ${FEW_MATCHES} THEN m.nth = 1 ELSE (r.sign * m.position > r.sign * r.after) IS NOT FALSE END
    ORDER BY r.sign * m.position LIMIT r.most
  ) AS page;
END`,
  );
}
