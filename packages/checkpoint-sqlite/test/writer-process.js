// Adds records to one thread through the built package, and prints the number of each once it is committed.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeSync } from "node:fs";
import { SqliteSaver } from "../dist/index.mjs";

const [path, threadId, count] = process.argv.slice(2);
const saver = SqliteSaver.fromConnString(path);

// Waits for the word, so that several processes meet the file at the same moment.
writeSync(1, "ready\n");
await once(process.stdin.resume(), "end");

for (let written = 0; written < Number(count); ) {
  const fence = { threadId, token: randomUUID() };
  const { claimed, header } = await saver.claim({ ...fence, leaseMs: 600_000 });
  if (!claimed) continue;
  const version = header.head / 2 + 1;
  const { generation, head } = header;
  const records = [`${version}a`, `${version}b`.padEnd(3000)];
  await saver.append({ ...fence, generation, head, records, header: { version }, release: { mailSeen: 0 } });
  writeSync(1, `${version}\n`);
  written++;
}

const unsubscribe = await saver.subscribe("unused", () => {});
await saver.publish("finished", threadId);
await unsubscribe();
// The saver is left open on purpose: the process must end by itself.
