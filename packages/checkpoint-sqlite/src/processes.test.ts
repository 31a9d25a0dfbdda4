import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Writer } from "@perdure/checkpoint-conformance";
import { expect, it, onTestFinished, vi } from "vitest";
import { openHandle, openSaver, scratchPath } from "../test/scratch-files.ts";

const SCRIPT = fileURLToPath(new URL("../test/writer-process.js", import.meta.url));
const PATIENTLY = { timeout: 30_000, interval: 2 };

async function spawnWriter(path: string, threadId: string, count: number) {
  const child = spawn(process.execPath, [SCRIPT, path, threadId, `${count}`], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exit = once(child, "close");
  const kill = async () => {
    child.kill("SIGKILL");
    await exit;
  };
  onTestFinished(kill);
  const lines = createInterface(child.stdout);
  await once(lines, "line");
  const committed: number[] = [];
  lines.on("line", (line) => committed.push(Number(line)));
  return { committed, exit, kill, start: () => child.stdin.end() };
}

it("lets processes set a file up at once, share a thread, and end by themselves", async () => {
  const path = scratchPath();
  const writers = await Promise.all([1, 2, 3, 4].map(() => spawnWriter(path, "shared", 50)));
  for (const { start } of writers) start();
  for (const { exit } of writers) expect(await exit).toEqual([0, null]);
  const versions = writers.flatMap(({ committed }) => committed).sort((a, b) => a - b);
  expect(versions).toEqual(Array.from({ length: 200 }, (_, index) => index + 1));
  expect((await openSaver(path).read({ threadId: "shared", limit: Infinity }))?.records).toHaveLength(400);
});

it("keeps every acknowledged append, and no half of one, through SIGKILL", async () => {
  const path = scratchPath();
  for (const count of [1, 40, 300]) {
    const threadId = `killed after ${count}`;
    const writer = await spawnWriter(path, threadId, Infinity);
    writer.start();
    await vi.waitUntil(() => writer.committed.length >= count, PATIENTLY);
    await writer.kill();

    const saver = openSaver(path);
    const page = await saver.read({ threadId, limit: Infinity });
    await saver.end();
    const version = page?.header.version ?? 0;
    expect([0, 1]).toContain(version - writer.committed.length);
    expect(page?.records).toHaveLength(2 * version);
  }
  expect(openHandle(path).pragma("integrity_check", { simple: true })).toBe("ok");
});

it("gets its writes in beside processes that never rest", async () => {
  const path = scratchPath();
  const rivals = await Promise.all(["a", "b"].map((id) => spawnWriter(path, id, Infinity)));
  for (const { start } of rivals) start();
  await vi.waitUntil(() => rivals.every(({ committed }) => committed.length > 50), PATIENTLY);
  const writer = await Writer.claim(openSaver(path));
  for (let step = 0; step < 50; step++) await writer.append(["mine"]);
  const before = rivals.map(({ committed }) => committed.length);
  await vi.waitUntil(
    () => rivals.every(({ committed }, index) => committed.length !== before[index]),
    PATIENTLY,
  );
  expect(writer.head).toBe(50);
});

it("hears a message from another process", async () => {
  const path = scratchPath();
  const heard = vi.fn();
  await openSaver(path).subscribe("finished", heard);
  (await spawnWriter(path, "publisher", 1)).start();
  await vi.waitFor(() => expect(heard.mock.calls).toEqual([["publisher"]]), PATIENTLY);
});
