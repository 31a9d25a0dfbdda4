import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { TestContext } from "vitest";

const MAIN = fileURLToPath(new URL("../dist/main.js", import.meta.url));
const FAULTS = new URL("faults.js", import.meta.url).href;

export const SAMPLES = fileURLToPath(new URL("../samples", import.meta.url));
export const QUESTION = "What should I feed bees in winter?";

/** How a command ended: with an exit code, or the signal that killed it. */
export interface Finished {
  readonly code: number | string;
  readonly stdout: string;
  readonly stderr: string;
}

/** A temporary folder for one test, in which each command runs as a process of its own. */
export class Sandbox {
  readonly folder = mkdtempSync(join(tmpdir(), "research-agent-"));

  constructor(
    { onTestFinished }: Pick<TestContext, "onTestFinished">,
    files: Record<string, string | Buffer> = {},
  ) {
    onTestFinished(() => rmSync(this.folder, { recursive: true, force: true }));
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), content);
    }
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  read(name: string): string {
    return readFileSync(this.path(name), "utf8");
  }

  notices(): string[] {
    return readdirSync(this.path(".research-notices"));
  }

  run(...args: string[]): Promise<Finished> {
    return this.runWithFaults({}, ...args);
  }

  /** See `faults.js` for the variables. */
  runWithFaults(faults: Record<string, string>, ...args: string[]): Promise<Finished> {
    const options = { cwd: this.folder, env: { RESEARCH_AGENT_LEASE_MS: "1500", ...faults } };
    return new Promise((resolve) => {
      execFile(process.execPath, ["--import", FAULTS, MAIN, ...args], options, (error, stdout, stderr) =>
        resolve({ code: error?.signal ?? error?.code ?? 0, stdout, stderr }),
      );
    });
  }
}
