import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

test("what should compile does, and what should not does not", () => {
  const compiler = fileURLToPath(new URL("../../node_modules/.bin/tsc", import.meta.url));
  const project = fileURLToPath(new URL(".", import.meta.url));
  const { status, stdout } = spawnSync(compiler, ["--project", project], { encoding: "utf8" });
  expect(stdout).toBe("");
  expect(status).toBe(0);
});
