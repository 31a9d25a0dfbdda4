import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "pg";
import { expect, it, onTestFinished, vi } from "vitest";

const OWNER = `
import { startPostgres, startRedis } from ${JSON.stringify(new URL("../../dist/index.mjs", import.meta.url))};
const servers = await Promise.all([startPostgres(), startRedis()]);
console.log(JSON.stringify(servers.map(({ url }) => Number(new URL(url).port))));`;

it.each(["SIGINT", "SIGKILL"])(
  "leaves no server and no folder when its owner's group gets %s",
  async (signal) => {
    const TMPDIR = mkdtempSync(join(tmpdir(), "perdure-owner-"));
    onTestFinished(() => rmSync(TMPDIR, { recursive: true, force: true }));
    chmodSync(TMPDIR, 0o755);
    const owner = spawn(process.execPath, ["--input-type=module", "--eval", OWNER], {
      env: { ...process.env, TMPDIR },
      detached: true,
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => void owner.kill());
    const ports = JSON.parse((await once(owner.stdout, "data"))[0]);
    expect(readdirSync(TMPDIR)).toHaveLength(2);

    process.kill(-owner.pid, signal);
    await vi.waitUntil(() => readdirSync(TMPDIR).length === 0, { timeout: 30_000 });
    for (const port of ports) {
      await expect(new Client({ host: "127.0.0.1", port }).connect()).rejects.toThrow("ECONNREFUSED");
    }
  },
);
