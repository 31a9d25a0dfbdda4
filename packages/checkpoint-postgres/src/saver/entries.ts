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
import { Parameters } from "../database/parameters.ts";
import { storedHeader } from "./thread-row.ts";

/** Makes posts in one statement. */
export async function postAll(database: Database, requests: readonly PostRequest[]): Promise<PostResult[]> {
  const stored = requests.map(({ threadId, key, create }, place) => {
    const names = { id: encodeText(threadId), key: encodeText(key) };
    return { place, ...names, generation: newGeneration(), header: storedHeader(create) };
  });
  const rows = await database.call<[place: string, position: string, mail: string, earlier: string | null]>(
    "perdure_post",
    [JSON.stringify(stored), requests.map(({ value }) => value)],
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
  const { schema } = database;
  const { threadId, key, prefix, after, limit } = request;
  const backward = request.direction === "backward";
  const values = new Parameters();
  const conditions = [
    `thread = (SELECT number FROM ${schema}.perdure_threads WHERE id = ${values.add(encodeText(threadId))})`,
  ];
  if (key !== undefined) conditions.push(`key = ${values.add(encodeText(key))}`);
  // With the wildcards escaped, the planner makes a range of the index from the pattern.
  if (prefix) conditions.push(`key LIKE ${values.add(`${encodeText(prefix).replace(/[\\%_]/g, "\\$&")}%`)}`);
  if (after !== undefined) conditions.push(`position ${backward ? "<" : ">"} ${values.add(after)}`);
  const rows = await database.query<[position: string, key: string, value: string]>(
    `SELECT position, key, value FROM ${schema}.perdure_entries WHERE ${conditions.join(" AND ")}
    ORDER BY position ${backward ? "DESC" : "ASC"} ${values.limit(limit)}`,
    values.all,
  );
  return rows.map(([position, name, value]) => ({
    key: decodeText(name),
    value,
    position: Number(position),
  }));
}
