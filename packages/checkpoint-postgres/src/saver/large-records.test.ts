import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { postgresUrl } from "@perdure/test-servers";
import { expect, it } from "vitest";
import { scratchSchema } from "../../test/scratch-schemas.ts";

const WRITER = `
import { PostgresSaver } from ${JSON.stringify(new URL("../../dist/index.mjs", import.meta.url))};
const saver = new PostgresSaver(process.argv[1], { schema: process.argv[2] });
const text = ${JSON.stringify(`"'\\$`)}.repeat(2_000_000);
const lease = { threadId: "t", token: "t" };
const { generation } = (await saver.claim({ ...lease, leaseMs: 60_000 })).header;
const at = (head) => ({ ...lease, generation, head, records: [text] });
await saver.append(at(0));
await saver.append(at(0));
await saver.append({ ...at(1), putEntries: [{ key: "put", value: text }] });
await saver.transact(() => at(2));
await saver.post({ threadId: "t", key: "posted", value: text });
await saver.compact({ ...at(3), mail: 1, remove: [], put: [{ seq: 1, data: text }], snapshot: 0 });
await saver.publish("channel", text);
const { records } = await saver.read({ threadId: "t", limit: 3 });
const entries = await saver.readEntries({ threadId: "t", limit: 2 });
console.log([...records, ...entries].filter(({ data, value }) => (data ?? value) === text).length);
await saver.end();`;

it("writes text that is all quotes in a heap of a few times its size", async () => {
  const flags = ["--max-old-space-size=128", "--input-type=module", "--eval", WRITER];
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, postgresUrl(), scratchSchema()]);
  expect(stdout).toBe("5\n");
});
