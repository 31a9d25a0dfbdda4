import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";

const TOUR = fileURLToPath(new URL("../dist/tour.js", import.meta.url));

function startTour() {
  const folder = mkdtempSync(join(tmpdir(), "tour-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const finished = promisify(execFile)(process.execPath, [TOUR], { env: { ...process.env, TMPDIR: folder } });
  return { folder, finished };
}

test("the tour survives a kill and a lost reply, and leaves nothing behind", async () => {
  const { folder, finished } = startTour();
  const { stdout, stderr } = await finished;
  expect(stdout).toContain("(killed by SIGKILL)");
  expect(stdout).toMatch(/\[worker\] Refund R-1 .* is paid as/);
  expect(stdout).not.toContain("$ refund-desk continue");
  expect(stdout).toContain("2 requests, 1 payment, $250.00 paid out.");
  expect(stdout).toContain("each refund was paid once");
  expect(stderr).toBe("");
  expect(readdirSync(folder)).toEqual([]);
});

test("an interrupted tour fails, and cleans up too", async () => {
  const { folder, finished } = startTour();
  if (finished.child.stdout) await once(finished.child.stdout, "data");
  finished.child.kill("SIGINT");
  await expect(finished).rejects.toMatchObject({ code: 1 });
  expect(readdirSync(folder)).toEqual([]);
});
