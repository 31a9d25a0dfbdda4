import {
  decodeText,
  encodeText,
  newGeneration,
  type PostRequest,
  type PostResult,
  type ReadEntriesRequest,
  type StoredEntry,
} from "@perdure/checkpoint";
import type { Database } from "../database/database.ts";
import { textArray } from "../database/long-texts.ts";
import { Parameters } from "../database/parameters.ts";
import { BY_POSITION } from "./schema/tables.ts";
import { storedHeader } from "./thread-row.ts";

/** Up to this many entries with a prefix are found by key and sorted. More are met by walking the positions. */
const FEW_MATCHES = 1000;

/** Makes posts in one statement. */
export async function postAll(database: Database, requests: readonly PostRequest[]): Promise<PostResult[]> {
  const stored = requests.map(({ threadId, key, create }, place) => {
    const names = { id: encodeText(threadId), key: encodeText(key) };
    return { place, ...names, generation: newGeneration(), header: storedHeader(create) };
  });
  const rows = await database.call<[place: string, position: string, mail: string, earlier: string | null]>(
    "perdure_post",
    [JSON.stringify(stored), textArray(requests.map(({ value }) => value))],
  );
  const results: PostResult[] = [];
  for (const [place, position, mail, earlier] of rows) {
    const { key, value } = requests[Number(place)] as PostRequest;
    const entry = { key, value: earlier ?? value, position: Number(position) };
    results[Number(place)] = { posted: earlier === null, entry, mail: Number(mail) };
  }
  return results;
}

export async function readEntries(database: Database, request: ReadEntriesRequest): Promise<StoredEntry[]> {
  const values = new Parameters();
  const sql = entriesQuery(database.schema, request, values);
  const rows = await database.query<[position: string, key: string, value: string]>(sql, values.all);
  return rows.map(([position, name, value]) => ({
    key: decodeText(name),
    value,
    position: Number(position),
  }));
}

function entriesQuery(schema: string, request: ReadEntriesRequest, values: Parameters): string {
  const { threadId, key, prefix, after, limit } = request;
  const backward = request.direction === "backward";
  let matches = `SELECT position, key, value FROM ${schema}.perdure_entries
    WHERE thread = (SELECT number FROM ${schema}.perdure_threads WHERE id = ${values.add(encodeText(threadId))})`;
  if (key !== undefined) matches += ` AND key = ${values.add(encodeText(key))}`;
  // With the wildcards escaped, the planner makes a range of the index from the pattern.
  if (prefix) matches += ` AND key LIKE ${values.add(`${encodeText(prefix).replace(/[\\%_]/g, "\\$&")}%`)}`;
  const beyond = after === undefined ? "" : `AND position ${backward ? "<" : ">"} ${values.add(after)}`;
  const page = `ORDER BY position ${backward ? "DESC" : "ASC"} ${values.limit(limit)}`;
  if (key !== undefined) return `${matches} ${beyond} ${page}`;
  const walk = `${matches} AND ${BY_POSITION} ${beyond}`;
  if (!prefix) return `${walk} ${page}`;
  const areFew = `(SELECT count(*) <= ${FEW_MATCHES} FROM found)`;
  return `WITH found AS (${matches} ORDER BY key LIMIT ${FEW_MATCHES + 1})
    SELECT * FROM found WHERE ${areFew} ${beyond} UNION ALL (${walk} AND NOT ${areFew} ${page}) ${page}`;
}
