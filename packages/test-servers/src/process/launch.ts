import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import type { Sandbox } from "./sandbox.ts";

/** A throwaway server. */
export interface Server {
  readonly url: string;
  /** Ends the server and removes its data. Harmless to repeat. */
  stop(): Promise<void>;
}

/** A throwaway server that can come back with the same port and data. */
export interface RestartableServer extends Server {
  /**
   * Shuts the server down, or with `crash` ends it at once, and resolves when it takes connections again.
   * `whileDown` runs in between.
   */
  restart(options?: { crash?: boolean; whileDown?: () => unknown }): Promise<void>;
}

/** How to run one kind of server. */
export interface Launch {
  readonly url: string;
  readonly program: string;
  readonly args: readonly string[];
  /** What it prints once it takes connections. */
  readonly ready: RegExp;
  readonly shutdownSignal: NodeJS.Signals;
}

/** Resolves once a program has printed `ready`. Rejects with what it printed if it ends first. */
export function printed(child: ChildProcess, ready: RegExp): Promise<void> {
  return new Promise((resolve, reject) => {
    let output: string | undefined = "";
    // Goes on reading afterwards: a server blocks when its log's pipe is full.
    const read = (chunk: Buffer) => {
      if (output === undefined) return;
      output += chunk;
      if (!ready.test(output)) return;
      output = undefined;
      resolve();
    };
    child.stdout?.on("data", read);
    child.stderr?.on("data", read);
    child.on("error", reject);
    child.on("close", () => reject(new Error(`${child.spawnfile} did not start:\n${output}`)));
  });
}

/** Runs a server in a sandbox, which goes when the server is stopped. */
export async function launch(sandbox: Sandbox, how: Launch): Promise<RestartableServer> {
  let child: ChildProcess;
  let stopped = false;
  const start = () => {
    if (stopped) throw new Error(`${how.program} was stopped, so it cannot restart.`);
    child = sandbox.spawn(how.program, how.args);
    return printed(child, how.ready);
  };
  await start();
  return {
    url: how.url,
    stop() {
      stopped = true;
      return sandbox.remove();
    },
    async restart({ crash = false, whileDown } = {}) {
      if (child.kill(crash ? sandbox.killSignal : how.shutdownSignal)) await once(child, "exit");
      try {
        await whileDown?.();
      } finally {
        await start();
      }
    },
  };
}
