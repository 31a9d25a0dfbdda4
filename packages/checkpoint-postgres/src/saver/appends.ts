import {
  type AppendRequest,
  type AppendResult,
  assertSameLog,
  encodeText,
  judgeAppend,
  updatesThread,
} from "@perdure/checkpoint";
import type { Database } from "../database/database.ts";
import { textArray } from "../database/long-texts.ts";
import { writerOf } from "./schema/fragments.ts";
import { parseThread, storedUpdate } from "./thread-row.ts";

/** The arguments of `perdure_append`. */
export function appendArguments(requests: readonly AppendRequest[]): [requests: string, texts: string[]] {
  const texts: string[] = [];
  /** Returns where they start, counting from 1 as Postgres does. */
  const addTexts = (more: Iterable<string>): number => {
    const first = texts.length + 1;
    for (const text of more) texts.push(text);
    return first;
  };
  const entryChanges = (request: AppendRequest): object | undefined => {
    if (!changesEntries(request)) return undefined;
    const { putEntries = [], removeEntries = [] } = request;
    // One statement cannot write a row twice. A map keeps a key's first place and its last value.
    const puts = new Map(putEntries.map(({ key, value }) => [encodeText(key), value]));
    return { remove: removeEntries.map(encodeText), put: [...puts.keys()], first: addTexts(puts.values()) };
  };
  const rows = requests.map((request, place) => ({
    place,
    id: encodeText(request.threadId),
    token: encodeText(request.token),
    generation: encodeText(request.generation),
    head: request.head,
    first: addTexts(request.records),
    count: request.records.length,
    changes: changesOf(request),
    entries: entryChanges(request),
  }));
  return [JSON.stringify(rows), texts];
}

/** Makes appends in one statement. Those that it did not write have no result: see `judgeUnwritten`. */
export async function appendAll(
  database: Database,
  requests: readonly AppendRequest[],
): Promise<(AppendResult | undefined)[]> {
  const [lone] = requests;
  if (requests.length === 1 && lone !== undefined && !changesEntries(lone))
    return [await appendOne(database, lone)];
  const [json, texts] = appendArguments(requests);
  const mail = await database.callForJson<Record<number, number>>("perdure_append", [json, textArray(texts)]);
  return requests.map((request, place) => resultOf(request, mail?.[place]));
}

async function appendOne(database: Database, request: AppendRequest): Promise<AppendResult | undefined> {
  const { threadId, token, generation, head, records } = request;
  const mail = await database.callForJson<number>("perdure_append_one", [
    ...[threadId, token, generation].map(encodeText),
    head,
    textArray(records),
    changesOf(request),
  ]);
  return resultOf(request, mail);
}

function changesOf(request: AppendRequest): object | undefined {
  return updatesThread(request) ? storedUpdate(request) : undefined;
}

function changesEntries({ putEntries, removeEntries }: AppendRequest): boolean {
  return Boolean(putEntries?.length || removeEntries?.length);
}

export function resultOf(request: AppendRequest, mail: number | undefined): AppendResult | undefined {
  return mail === undefined ? undefined : { head: request.head + request.records.length, mail };
}

/**
 * Finds out why an append was not written. Gives its result if it was a repeat, throws its refusal, or gives
 * nothing if the thread has changed since so that it may go ahead.
 */
export async function judgeUnwritten(
  database: Database,
  request: AppendRequest,
): Promise<AppendResult | undefined> {
  const { schema } = database;
  const { threadId, token, head, records } = request;
  const [[json, wrote] = []] = await database.query(
    `SELECT to_json(t), $4::text[] = ARRAY(
      SELECT data FROM ${schema}.perdure_records
      WHERE thread = t.number AND seq > $3::bigint AND seq <= $3 + cardinality($4) AND writer = ${writerOf("$2")} ORDER BY seq
    ) FROM ${schema}.perdure_threads AS t WHERE id = $1`,
    [encodeText(threadId), encodeText(token), head, textArray(records)],
  );
  const thread = parseThread(json);
  assertSameLog(thread, request);
  const verdict = judgeAppend(thread, request, () => wrote === "t");
  return verdict === "repeat" ? resultOf(request, thread.state.mail) : undefined;
}
