/* Rules that more than one of the functions apply, as pieces of their text. */

/** Locks the threads that the JSON `requests` name, in the order of their ids. One alone is locked by its update. */
export function lockInOrder(schema: string): string {
  return `IF jsonb_array_length(requests) > 1 THEN
    PERFORM FROM ${schema}.perdure_threads
    WHERE id = ANY (ARRAY(SELECT request ->> 'id' FROM jsonb_array_elements(requests) AS request))
    ORDER BY id FOR UPDATE;
  END IF;`;
}

/**
 * The assignments that do to the thread `t` what `updateThread` does. `changes` is JSON as `storedUpdate` makes
 * it, or null for none, and `moment` is the time.
 */
export function applyUpdate(changes: string): string {
  const field = (column: string, type: string): string =>
    `${column} = CASE WHEN ${changes} ? '${column}' THEN (${changes} ->> '${column}')::${type} ELSE t.${column} END`;
  const seen = `least(coalesce((${changes} ->> 'seen')::bigint, 0), t.mail)`;
  return `${field("snapshot", "bigint")},
    ${field("status", "text")},
    ${field("graph", "text")},
    ${field("version", "float8")},
    ${field("wake_at", "float8")},
    updated_at = CASE WHEN ${changes} ? 'touch' THEN moment ELSE t.updated_at END,
    token = CASE WHEN ${changes} ? 'seen' THEN NULL ELSE t.token END,
    lease_expires_at = CASE WHEN ${changes} ? 'seen' THEN NULL ELSE t.lease_expires_at END,
    mail_seen = greatest(t.mail_seen, ${seen}),
    mail_at = CASE WHEN ${seen} > t.mail_seen THEN moment ELSE t.mail_at END`;
}

/** What a record keeps of the token that wrote it. With the records themselves, 64 bits tell a repeat. */
export function writerOf(token: string): string {
  return `hashtextextended(${token}, 0)`;
}

/** Removes entries one by one, into the variable `gone`. Given a list, the planner may read all of the thread's. */
export function removeEntries(schema: string, thread: string, keys: string): string {
  return `FOREACH gone IN ARRAY ${keys} LOOP
      DELETE FROM ${schema}.perdure_entries AS e WHERE e.thread = ${thread} AND e.key = gone;
    END LOOP;`;
}
