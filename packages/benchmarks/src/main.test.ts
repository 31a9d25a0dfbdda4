import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { GROWTH_WORKLOADS, SPEED_WORKLOADS } from "./workloads/workloads.ts";

const MAIN = fileURLToPath(new URL("../dist/main.js", import.meta.url));

async function quickBench(...options: string[]): Promise<string> {
  return (await promisify(execFile)(process.execPath, [MAIN, "--quick", ...options])).stdout;
}

const namesOf = (rows: readonly { name: string }[]): string[] => [...new Set(rows.map(({ name }) => name))];
const measured = { microseconds: expect.any(Number) };

test("every workload runs and passes its check", async () => {
  const { machine, speed, size, scale, background, growth } = JSON.parse(await quickBench("--json"));
  expect(machine.limits).toMatchObject(Array(5).fill(measured));
  expect(namesOf(speed)).toEqual(namesOf(SPEED_WORKLOADS));
  for (const row of speed) {
    expect(row).toMatchObject({ perdure: measured, peer: measured, met: row.ratio >= row.target });
  }
  expect(namesOf(size)).toEqual(["stored-bytes", "bundle", "import", "heap"]);
  for (const row of size) expect(row.perdure).toBeGreaterThan(0);
  expect(background).toHaveLength(8);
  for (const row of background) expect(row.perdure).toBeGreaterThan(0);
  expect(scale).toHaveLength(8);
  for (const row of scale) expect(row.many).toBeGreaterThan(0);
  expect(namesOf(growth)).toEqual(namesOf(GROWTH_WORKLOADS));
  for (const row of growth) expect(row).toMatchObject({ perdure: measured, perdureTenfold: measured });
});

test("the options choose the rows, the side and the rounds", async () => {
  const options = ["--workload", "long-graph", "--saver", "memory", "--side", "langgraph", "--rounds", "2"];
  const { speed, size, growth } = JSON.parse(await quickBench("--json", ...options));
  expect([...speed, ...size]).toEqual([]);
  expect(growth).toMatchObject([{ name: "long-graph", storage: "memory", langgraph: measured }]);
  expect(growth[0].langgraph.samples).toHaveLength(2);
  expect(growth[0].perdure).toBeUndefined();
});

test("a miss is printed in its row and again at the end", async () => {
  // At ten messages, the empty tables alone take more than two bytes a byte.
  const report = await quickBench("--workload", "stored-bytes", "--side", "perdure");
  expect(report).toMatch(/10 messages .*\| MISSED \|/);
  expect(report).toContain("MISSED: stored-bytes on sqlite");
});

test("options that match no row are an error", async () => {
  await expect(quickBench("--workload", "first-read", "--saver", "none")).rejects.toThrow("No row matches");
});
