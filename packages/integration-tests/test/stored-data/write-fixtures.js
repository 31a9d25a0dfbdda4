// When a stored format changes, keeps what this commit stores: node write-fixtures.js NEW_FOLDER_NAME
import { mkdir, writeFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import { pruneThread, setThreadMetadata } from "@perdure/core/retention";
import { databases } from "./dumps.js";
import { INPUT, sampleGraph, saverFor, THREAD_IDS } from "./sample.js";

const [name] = process.argv.slice(2);
if (!name) throw new Error("Name the new folder of fixtures.");
const folder = new URL(`fixtures/${name}/`, import.meta.url);
// Fails if it is there, since fixtures are never written again.
await mkdir(folder);

for (const [file, { start, open, dump }] of Object.entries(databases)) {
  const { url, stop } = await start();
  const [saver, store] = await open(url);
  for (const threadId of THREAD_IDS) {
    await sampleGraph(saverFor(threadId, saver), 250).invoke(INPUT, {
      configurable: { thread_id: threadId },
    });
    await setThreadMetadata(saver, threadId, { set: { team: "sales" } });
  }
  await pruneThread(saver, "pruned", { keep: 1 });
  await store.put(["users", "1"], "diet", { likes: "tea" });
  await Promise.all([saver.end(), store.stop()]);
  await writeFile(new URL(`${file}.gz`, folder), gzipSync(await dump(url)));
  await stop();
}
