import { encodeText, newGeneration, type PostRequest, type PostResult } from "@perdure/checkpoint";
import type { Database } from "../database/database.ts";
import { textArray } from "../database/long-texts.ts";
import { storedHeader } from "./thread-row.ts";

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
