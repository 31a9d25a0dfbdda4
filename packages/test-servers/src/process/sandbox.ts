import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isRoot } from "../programs/cache.ts";

// Reads process ids until its input closes, which it does however this process ends, even by SIGKILL.
// Then it ends the last of them, if that line was not empty, and removes the folder.
const JANITOR = `
while read -r line; do pid=$line; done
if [ -n "$pid" ] && kill -s "$1" -- "-$pid"; then
  tries=0
  while kill -0 "$pid" && [ $((tries += 1)) -lt 100 ]; do sleep 0.05; done
fi
rm -rf -- "$2"`;

function nobody(): { uid: number; gid: number } {
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

/** A temporary folder, and one program at a time running in it. Neither outlives this process. */
export class Sandbox {
  readonly folder: string;
  /** What ends the programs at once. */
  readonly killSignal: NodeJS.Signals;
  /** Postgres and PgBouncer refuse to run as root. */
  readonly #user = isRoot ? nobody() : undefined;
  readonly #janitor: ChildProcess;
  readonly #swept: Promise<unknown>;

  constructor(name: string, killSignal: NodeJS.Signals) {
    this.killSignal = killSignal;
    this.folder = mkdtempSync(join(tmpdir(), `perdure-${name}-`));
    this.#janitor = spawn("/bin/sh", ["-c", JANITOR, "janitor", killSignal.slice(3), this.folder], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    this.#swept = once(this.#janitor, "exit");
    if (this.#user) chownSync(this.folder, this.#user.uid, this.#user.gid);
  }

  /** Runs `start`, and removes the sandbox if that fails. */
  async guard<T>(start: () => Promise<T>): Promise<T> {
    try {
      return await start();
    } catch (error) {
      await this.remove();
      throw error;
    }
  }

  /** Starts a program in a process group of its own. */
  spawn(program: string, args: readonly string[]): ChildProcess {
    const child = spawn(program, args, {
      ...this.#user,
      cwd: this.folder,
      env: { PATH: process.env.PATH, LC_ALL: "C" },
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#tell(child.pid);
    child.on("exit", () => this.#tell(undefined));
    return child;
  }

  #tell(pid: number | undefined): void {
    if (this.#janitor.stdin?.writable) this.#janitor.stdin.write(`${pid ?? ""}\n`);
  }

  /** Ends the program, if one is running, and removes the folder. */
  async remove(): Promise<void> {
    this.#janitor.stdin?.end();
    await this.#swept;
  }
}
