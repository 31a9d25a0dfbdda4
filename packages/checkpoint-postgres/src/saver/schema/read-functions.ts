import { defineFunction } from "../../database/define-function.ts";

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
