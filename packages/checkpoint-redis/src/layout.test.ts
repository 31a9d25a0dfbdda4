import { readFile } from "node:fs/promises";
import { startRedis } from "@perdure/test-servers";
import { expect, test } from "vitest";
import { claim, forTest, openClient, openSaver, openStore, readLog } from "../test/scratch.ts";

/** Never write this file again: it is the `DUMP` of each key, as the first release stored them. */
const LAYOUT_1 = new URL("../test/layout-1.json", import.meta.url);

test.for(["redis", "valkey"] as const)("data of layout 1 opens and takes more on %s", async (program) => {
  const { url } = await forTest(startRedis({ program }));
  const client = openClient(url);
  for (const [key, dump] of Object.entries<string>(JSON.parse(await readFile(LAYOUT_1, "utf8")))) {
    await client.restore(key, 0, Buffer.from(dump, "base64"));
  }

  const [saver, threadId] = [await openSaver(url, { prefix: "kept" }), "order {42}"];
  const header = { threadId, head: 3, snapshot: 2, status: "waiting", mail: 1, metadata: { user: "ann" } };
  for (const query of [
    { due: true },
    { graph: "refund" },
    { version: 1 },
    { metadata: { user: "ann" } },
  ] as const) {
    expect((await saver.list({ ...query, limit: 9 })).threads).toMatchObject([header]);
  }
  expect(await saver.readEntries({ threadId, prefix: "mail:", limit: 9 })).toEqual([
    { key: "mail:1", value: "hello", position: 1 },
  ]);
  await saver.append({ ...(await claim(saver, threadId)), records: ["d"], header: { status: "done" } });
  expect(await readLog(saver, threadId)).toEqual(["a", "b", "c", "d"]);
  expect((await saver.list({ status: "waiting", limit: 9 })).threads).toEqual([]);

  const store = await openStore(url, { prefix: "kept", index: { dims: 2, embeddings: () => [[1, 0]] } });
  expect(await store.search(["users"], { query: "drink" })).toMatchObject([
    { value: { likes: "tea" }, score: 0.6 },
  ]);
  await store.delete(["users", "ann"], "diet");
  expect(await store.listNamespaces()).toEqual([]);
});
