import {
  assertMayCompact,
  assertMayDelete,
  type CompactRequest,
  type DeleteRequest,
  encodeText,
  headerOf,
  type MetadataRequest,
  newGeneration,
  type ThreadHeader,
} from "@perdure/checkpoint";
import type { Database } from "../database/database.ts";
import { storedMetadata, type ThreadRow, threadFromRow } from "./thread-row.ts";

export async function setMetadata(database: Database, request: MetadataRequest): Promise<ThreadHeader> {
  const { threadId, set = {}, remove = [] } = request;
  const row = await database.json<ThreadRow>(
    `SELECT ${database.schema}.perdure_set_metadata($1, $2, $3, $4)`,
    [encodeText(threadId), newGeneration(), remove.map((key) => JSON.stringify(key)), storedMetadata(set)],
  );
  return headerOf(threadFromRow(row as ThreadRow).state);
}

export async function compact(database: Database, request: CompactRequest): Promise<ThreadHeader> {
  const { remove, removeEntries = [] } = request;
  const fresh = newGeneration();
  const put = new Map(request.put.map(({ seq, data }) => [seq, data]));
  const row = await database.json<ThreadRow>(
    `SELECT ${database.schema}.perdure_compact($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
    [
      ...fenceOf(request),
      ...[encodeText(request.generation), request.head, fresh, request.snapshot],
      ...[remove.map(([first]) => first), remove.map(([, last]) => last)],
      ...[[...put.keys()], [...put.values()], removeEntries.map(encodeText)],
    ],
  );
  const thread = row && threadFromRow(row);
  if (thread?.state.generation !== fresh) assertMayCompact(thread, request);
  return headerOf(thread.state);
}

export async function erase(database: Database, request: DeleteRequest): Promise<void> {
  const sql = `SELECT ${database.schema}.perdure_delete($1, $2, $3)`;
  const row = await database.json<ThreadRow>(sql, fenceOf(request));
  if (row !== undefined) assertMayDelete(threadFromRow(row), request);
}

function fenceOf({ threadId, token, mail }: DeleteRequest): unknown[] {
  return [encodeText(threadId), encodeText(token), mail];
}
