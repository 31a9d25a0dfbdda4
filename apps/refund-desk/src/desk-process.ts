import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const MAIN = fileURLToPath(new URL("../dist/main.js", import.meta.url));
const PATIENCE_MS = 30_000;

/** How a command ended. */
export interface Finished {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** One command of the desk, as a process of its own. */
export class DeskProcess {
  readonly finished: Promise<Finished>;
  readonly #child: ChildProcessWithoutNullStreams;
  #stdout = "";

  constructor(args: readonly string[], cwd: string, env: NodeJS.ProcessEnv) {
    const child = spawn(process.execPath, [MAIN, ...args], { cwd, env: { ...process.env, ...env } });
    this.#child = child;
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      this.#stdout += chunk;
    });
    this.finished = Promise.all([text(child.stderr), once(child, "close")]).then(([stderr]) => ({
      code: child.exitCode,
      signal: child.signalCode,
      stdout: this.#stdout,
      stderr,
    }));
  }

  /** Waits for the first line that matches. Rejects if the process ends without one, or is silent for long. */
  async line(pattern: RegExp, stop?: AbortSignal): Promise<string> {
    const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(stop ? [stop] : [])]);
    for (let ended: Finished | undefined; ; ) {
      const found = this.#stdout
        .split("\n")
        .slice(0, -1)
        .find((line) => pattern.test(line));
      if (found !== undefined) return found;
      if (ended)
        throw new Error(`The process ended with no line like ${pattern}.\n${ended.stdout}${ended.stderr}`);
      ended = await Promise.race([
        once(this.#child.stdout, "data", { signal }).then(() => undefined),
        this.finished,
      ]);
    }
  }

  kill(signal: NodeJS.Signals): Promise<Finished> {
    this.#child.kill(signal);
    return this.finished;
  }
}
