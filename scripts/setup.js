// Installs and builds the workspace, given only Node and npm. Quiet and quick when there is nothing to do.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (path) => readFileSync(join(root, path), "utf8");

function run(command, stdio) {
  const PATH = [join(root, "node_modules", ".bin"), process.env.PATH].join(delimiter);
  const env = { ...process.env, PATH, TURBO_TELEMETRY_DISABLED: "1", TURBO_NO_UPDATE_NOTIFIER: "1" };
  const { status, stdout, stderr } = spawnSync(command, {
    cwd: root,
    env,
    shell: true,
    stdio,
    encoding: "utf8",
  });
  if (status === 0) return;
  console.error(`${stdout ?? ""}${stderr ?? ""}\nSet-up failed at: ${command}`);
  process.exit(status ?? 1);
}

const { packageManager } = JSON.parse(read("package.json"));
const stampPath = "node_modules/.perdure-installed";
// The ABI is part of the stamp because better-sqlite3 is compiled for one Node version.
const stamp = `${process.versions.modules} ${createHash("sha256").update(read("pnpm-lock.yaml")).digest("hex")}`;
const installed = existsSync(join(root, stampPath)) ? read(stampPath) : undefined;

if (installed !== stamp) {
  console.error(
    `Installing with ${packageManager}. If SQLite has to be compiled, this takes a minute or two.`,
  );
  const otherNode = installed !== undefined && !installed.startsWith(`${process.versions.modules} `);
  run(`npx --yes ${packageManager} install --frozen-lockfile${otherNode ? " --force" : ""}`, [
    "ignore",
    2,
    2,
  ]);
  writeFileSync(join(root, stampPath), stamp);
}
run("turbo run build --output-logs=errors-only", "pipe");
