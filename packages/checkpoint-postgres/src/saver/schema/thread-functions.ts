import { COMMIT_DURABLY, defineFunction, NOW } from "../../database/define-function.ts";
import { applyUpdate, removeEntries } from "./fragments.ts";

/** Version 1 of the functions that write one thread. Each locks its row first. */
export function threadFunctions(schema: string): string[] {
  return [lockOrCreate(schema), setMetadata(schema), erase(schema), release(schema), compact(schema)];
}

function lockThread(schema: string): string {
  return `SELECT * INTO t FROM ${schema}.perdure_threads WHERE id = wanted FOR UPDATE;`;
}

/** It loops, because the thread may be made or deleted between the two statements. */
function lockOrCreate(schema: string): string {
  return defineFunction(
    `${schema}.perdure_lock_or_create(wanted text, fresh text, header jsonb, OUT t ${schema}.perdure_threads)`,
    `DECLARE
  moment float8 := ${NOW};
BEGIN
  LOOP
    ${lockThread(schema)}
    EXIT WHEN FOUND;
    INSERT INTO ${schema}.perdure_threads (id, generation, created_at, updated_at, status, graph, version, wake_at)
    VALUES (wanted, fresh, moment, moment, coalesce(header ->> 'status', 'new'), header ->> 'graph',
      (header ->> 'version')::float8, (header ->> 'wake_at')::float8)
    ON CONFLICT (id) DO NOTHING RETURNING * INTO t;
    EXIT WHEN FOUND;
  END LOOP;
END`,
  );
}

/** `labels` and the column `metadata` map each key, as JSON, to its label and its value as JSON. */
function setMetadata(schema: string): string {
  return defineFunction(
    `${schema}.perdure_set_metadata(wanted text, fresh text, removed text[], labels jsonb) RETURNS json`,
    `DECLARE
  t ${schema}.perdure_threads;
BEGIN
  ${COMMIT_DURABLY}
  t := ${schema}.perdure_lock_or_create(wanted, fresh, NULL);
  UPDATE ${schema}.perdure_threads SET metadata = coalesce(metadata, '{}') - removed || labels, updated_at = ${NOW}
  WHERE id = wanted RETURNING * INTO t;
  DELETE FROM ${schema}.perdure_labels
  WHERE thread = t.number AND key = ANY (ARRAY(SELECT ${digest("name")} FROM unnest(removed) AS name));
  INSERT INTO ${schema}.perdure_labels (thread, created_at, key, label, thread_id)
  SELECT t.number, t.created_at, ${digest("l.name")}, ${digest("l.pair ->> 0")}, wanted
  FROM jsonb_each(labels) AS l (name, pair)
  ON CONFLICT (thread, key) DO UPDATE SET label = excluded.label;
  RETURN to_json(t);
END`,
  );
}

/** SQL for the digest by which a metadata key or label is indexed. */
export function digest(text: string): string {
  return `sha256(convert_to(${text}, 'UTF8'))`;
}

/** Gives the thread as it found it, from which the caller can tell whether it went ahead, and why not. */
function erase(schema: string): string {
  return defineFunction(
    `${schema}.perdure_delete(wanted text, holder text, mail_count bigint) RETURNS json`,
    `DECLARE
  t ${schema}.perdure_threads;
BEGIN
  ${COMMIT_DURABLY}
  ${lockThread(schema)}
  IF NOT FOUND THEN RETURN NULL; END IF;
  IF t.token = holder AND t.mail = mail_count THEN
    DELETE FROM ${schema}.perdure_records WHERE thread = t.number;
    DELETE FROM ${schema}.perdure_entries WHERE thread = t.number;
    DELETE FROM ${schema}.perdure_labels WHERE thread = t.number;
    DELETE FROM ${schema}.perdure_threads WHERE id = wanted;
  END IF;
  RETURN to_json(t);
END`,
  );
}

function release(schema: string): string {
  return defineFunction(
    `${schema}.perdure_release(wanted text, holder text, changes jsonb) RETURNS void`,
    `DECLARE
  blank boolean;
  moment float8;
BEGIN
  ${COMMIT_DURABLY}
  SELECT head = 0 AND mail = 0 AND metadata IS NULL INTO blank FROM ${schema}.perdure_threads
  WHERE id = wanted AND token = holder FOR UPDATE;
  moment := ${NOW};
  IF blank THEN
    DELETE FROM ${schema}.perdure_threads WHERE id = wanted;
  ELSIF FOUND THEN
    UPDATE ${schema}.perdure_threads AS t SET ${applyUpdate("changes")} WHERE id = wanted;
  END IF;
END`,
  );
}

/** Gives the thread as it left it: in the `fresh` generation if it went ahead. */
function compact(schema: string): string {
  return defineFunction(
    `${schema}.perdure_compact(
  wanted text, holder text, mail_count bigint, known_generation text, known_head bigint, fresh text, new_snapshot bigint,
  firsts bigint[], lasts bigint[], seqs bigint[], texts text[], keys text[]
) RETURNS json`,
    `DECLARE
  gone text;
  t ${schema}.perdure_threads;
BEGIN
  ${COMMIT_DURABLY}
  ${lockThread(schema)}
  IF NOT FOUND THEN RETURN NULL; END IF;
  IF t.token = holder AND t.mail = mail_count AND t.generation = known_generation AND t.head = known_head THEN
    FOR nth IN 1 .. cardinality(firsts) LOOP
      DELETE FROM ${schema}.perdure_records WHERE thread = t.number AND seq BETWEEN firsts[nth] AND lasts[nth];
    END LOOP;
    INSERT INTO ${schema}.perdure_records (thread, seq, data) SELECT t.number, * FROM unnest(seqs, texts)
    ON CONFLICT (thread, seq) DO UPDATE SET data = excluded.data, writer = NULL;
    ${removeEntries(schema, "t.number", "keys")}
    UPDATE ${schema}.perdure_threads SET generation = fresh, snapshot = new_snapshot
    WHERE id = wanted RETURNING * INTO t;
  END IF;
  RETURN to_json(t);
END`,
  );
}
