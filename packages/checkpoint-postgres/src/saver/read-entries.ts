import { decodeText, encodeText, type ReadEntriesRequest, type StoredEntry } from "@perdure/checkpoint";
import type { Database } from "../database/database.ts";
import { Parameters } from "../database/parameters.ts";
import { BY_POSITION } from "./schema/tables.ts";

const LAST_CODE_POINT = 0x10ffff;

/**
 * Reads entries by key or by prefix, for many requests in one statement. One that has no bounds on its keys, or that
 * very many entries match, gets no result: see `walkEntries`.
 */
export async function findEntries(
  database: Database,
  requests: readonly ReadEntriesRequest[],
): Promise<(StoredEntry[] | undefined)[]> {
  const results: (StoredEntry[] | undefined)[] = [];
  const stored = requests.flatMap(({ threadId, key, prefix = "", after, direction, limit }, place) => {
    const low = encodeText(key ?? prefix);
    const high = key === undefined ? pastPrefix(low) : `${low}\u0001`;
    results[place] = high === undefined ? undefined : [];
    if (high === undefined || key?.startsWith(prefix) === false) return [];
    // JSON has null for Infinity, which is also no limit to Postgres.
    return {
      place,
      id: encodeText(threadId),
      low,
      high,
      after,
      sign: direction === "backward" ? -1 : 1,
      most: limit,
    };
  });
  if (stored.length === 0) return results;
  const rows = await database.call<[place: string, position: string, key: string, value: string | null]>(
    "perdure_find_entries",
    [JSON.stringify(stored)],
  );
  for (const [place, position, key, value] of rows) {
    if (value === null) results[Number(place)] = undefined;
    else results[Number(place)]?.push(toEntry([position, key, value]));
  }
  return results;
}

/** The first text, in the order of UTF-8, that is beyond all that start with the prefix. */
function pastPrefix(prefix: string): string | undefined {
  const points = Array.from(prefix, (character) => character.codePointAt(0) as number);
  const last = points.findLastIndex((point) => point < LAST_CODE_POINT);
  const next = (points[last] ?? 0) + 1;
  return last < 0
    ? undefined
    : String.fromCodePoint(...points.slice(0, last), next === 0xd800 ? 0xe000 : next);
}

/** Reads entries by walking the thread's positions until the page is full. */
export async function walkEntries(database: Database, request: ReadEntriesRequest): Promise<StoredEntry[]> {
  const { schema } = database;
  const { threadId, prefix = "", after, limit } = request;
  const backward = request.direction === "backward";
  const values = new Parameters();
  const rows = await database.query<EntryRow>(
    `SELECT position, key, value FROM ${schema}.perdure_entries
    WHERE thread = (SELECT number FROM ${schema}.perdure_threads WHERE id = ${values.add(encodeText(threadId))})
      AND ${BY_POSITION} AND left(key, length(${values.add(encodeText(prefix))})) = $2
      ${after === undefined ? "" : `AND position ${backward ? "<" : ">"} ${values.add(after)}`}
    ORDER BY position ${backward ? "DESC" : "ASC"} ${values.limit(limit)}`,
    values.all,
  );
  return rows.map(toEntry);
}

type EntryRow = [position: string, key: string, value: string];

function toEntry([position, key, value]: EntryRow): StoredEntry {
  return { key: decodeText(key), value, position: Number(position) };
}
