import { COMMIT_DURABLY, defineFunction, lookUp, NOW } from "../../database/define-function.ts";
import { applyUpdate, lockInOrder, removeEntries, writerOf } from "./fragments.ts";

/** The SQLSTATEs with which `perdure_append_in_transaction` stops the commit that follows it. */
export const NOT_WRITTEN = "PD001";
export const NOT_IN_TRANSACTION = "PD002";

/** Version 1 of the functions that append. */
export function appendFunctions(schema: string): string[] {
  return [appendMany(schema), appendOne(schema), appendInTransaction(schema)];
}

/** Whether the thread `t` is as a request expects it. */
function fence(request: string): string {
  return `(t.token, t.generation, t.head) = (${request}.token, ${request}.generation, ${request}.head)`;
}

/**
 * Makes the appends whose fence holds, and gives their threads' mail counters by `place`. A request's records
 * and entry values are parts of `texts`.
 */
function appendMany(schema: string): string {
  return defineFunction(
    `${schema}.perdure_append(requests jsonb, texts text[]) RETURNS json`,
    `DECLARE
  moment float8;
  written json;
  entries jsonb;
  changed record;
  gone text;
BEGIN
  ${COMMIT_DURABLY}
  ${lockInOrder(schema)}
  moment := ${NOW};
  WITH fenced AS (
    UPDATE ${schema}.perdure_threads AS t SET head = r.head + r.count, ${applyUpdate("r.changes")}
    FROM jsonb_to_recordset(requests) AS r (
      place integer, id text, token text, generation text, head bigint, first integer, count integer,
      changes jsonb, entries jsonb
    )
    WHERE ${lookUp("t.id", "r.id")} AND ${fence("r")}
    RETURNING t.number, t.mail, r.place, r.token, r.head, r.first, r.count, r.entries
  ), logged AS (
    INSERT INTO ${schema}.perdure_records
    SELECT f.number, f.head + r.nth, ${writerOf("f.token")}, r.data
    FROM fenced AS f, unnest(texts[f.first : f.first + f.count - 1]) WITH ORDINALITY AS r (data, nth)
  )
  SELECT json_object_agg(f.place, f.mail),
    jsonb_agg(f.entries || jsonb_build_object('thread', f.number)) FILTER (WHERE f.entries IS NOT NULL)
  INTO written, entries FROM fenced AS f;
  IF entries IS NOT NULL THEN
    FOR changed IN SELECT * FROM jsonb_to_recordset(entries) AS c (thread bigint, remove text[]) LOOP
      ${removeEntries(schema, "changed.thread", "changed.remove")}
    END LOOP;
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

/**
 * The same for a lone append that changes no entry, giving null if its fence does not hold. Starting a statement
 * costs more than running it for one row, and these start in a fraction of the time.
 */
function appendOne(schema: string): string {
  const request = "perdure_append_one";
  const update = (assignments: string): string => `UPDATE ${schema}.perdure_threads AS t
    SET head = t.head + cardinality(texts)${assignments}
    WHERE t.id = ${request}.id AND ${fence(request)} RETURNING t.number, t.mail INTO thread, mail_count;`;
  return defineFunction(
    `${schema}.${request}(id text, token text, generation text, head bigint, texts text[], changes jsonb) RETURNS bigint`,
    `DECLARE
  moment float8;
  thread bigint;
  mail_count bigint;
  data text;
BEGIN
  ${COMMIT_DURABLY}
  IF changes IS NULL THEN
    ${update("")}
  ELSE
    moment := ${NOW};
    ${update(`, ${applyUpdate("changes")}`)}
  END IF;
  IF FOUND THEN
    FOREACH data IN ARRAY texts LOOP
      head := head + 1;
      INSERT INTO ${schema}.perdure_records VALUES (thread, head, ${writerOf("token")}, data);
    END LOOP;
  END IF;
  RETURN mail_count;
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
