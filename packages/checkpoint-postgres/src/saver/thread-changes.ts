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
import { textArray } from "../database/long-texts.ts";
import { storedMetadata, type ThreadRow, threadFromRow } from "./thread-row.ts";

export async function setMetadata(database: Database, request: MetadataRequest): Promise<ThreadHeader> {
  const { threadId, set = {}, remove = [] } = request;
  const row = await database.callForJson<ThreadRow>("perdure_set_metadata", [
    encodeText(threadId),
    newGeneration(),
    remove.map((key) => JSON.stringify(key)),
    storedMetadata(set),
  ]);
  return headerOf(threadFromRow(row as ThreadRow).state);
}

export async function compact(database: Database, request: CompactRequest): Promise<ThreadHeader> {
  const { remove, removeEntries = [] } = request;
  const fresh = newGeneration();
  const put = new Map(request.put.map(({ seq, data }) => [seq, data]));
  const row = await database.callForJson<ThreadRow>("perdure_compact", [
    ...fenceOf(request),
    ...[encodeText(request.generation), request.head, fresh, request.snapshot],
    ...[remove.map(([first]) => first), remove.map(([, last]) => last)],
    ...[[...put.keys()], textArray([...put.values()]), removeEntries.map(encodeText)],
  ]);
  const thread = row && threadFromRow(row);
  if (thread?.state.generation !== fresh) assertMayCompact(thread, request);
  return headerOf(thread.state);
}

export async function erase(database: Database, request: DeleteRequest): Promise<void> {
  const row = await database.callForJson<ThreadRow>("perdure_delete", fenceOf(request));
  if (row !== undefined) assertMayDelete(threadFromRow(row), request);
}

function fenceOf({ threadId, token, mail }: DeleteRequest): unknown[] {
  return [encodeText(threadId), encodeText(token), mail];
}
