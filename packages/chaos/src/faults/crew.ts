import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import type { Site } from "../backends/connect.ts";
import type { Facts } from "../ledger/events.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { CrashWindow } from "../seams/watch-saver.ts";

export const WORKERS = 4;

/** Has a worker send itself a signal when the result of a step next passes through a window. */
export interface Trap {
  readonly signal: Facts["struck"]["signal"];
  readonly window: CrashWindow;
}

/** The built worker, whether this code runs from its source or from the build. */
const PROGRAM = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../../dist/worker.js" : "worker.js", import.meta.url),
);

export interface Member {
  readonly name: string;
  readonly child: ChildProcess;
  readonly exited: Promise<unknown>;
}

/** The worker processes, each in a numbered place. */
export class Crew {
  readonly #site: Site;
  readonly #ledger: Ledger;
  readonly #members: Member[] = [];
  #hired = 0;
  #dismissed = false;

  constructor(site: Site, ledger: Ledger) {
    this.#site = site;
    this.#ledger = ledger;
  }

  at(place: number): Member {
    return this.#members[place] as Member;
  }

  /** Starts a process in an empty place, and resolves when it takes runs. */
  async hire(place: number): Promise<void> {
    if (this.#dismissed) return;
    const name = `worker-${this.#hired++}`;
    const child = fork(PROGRAM, [name, JSON.stringify(this.#site)], {
      execArgv: [],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    let output = "";
    child.stderr?.on("data", (chunk: Buffer) => {
      output = (output + chunk).slice(-2000);
    });
    const exited = once(child, "close").then(([code, signal]) => {
      if (signal !== "SIGKILL")
        this.#ledger.note("broke", { problem: `${name} ended by itself (${signal ?? code}): ${output}` });
    });
    this.#members[place] = { name, child, exited };
    await Promise.race([once(child, "message"), exited]);
  }

  /** Sends the signals before it returns, so that it also serves a process that is exiting. */
  dismiss(): Promise<unknown> {
    this.#dismissed = true;
    for (const { child } of this.#members) child.kill("SIGKILL");
    return Promise.all(this.#members.map(({ exited }) => exited));
  }
}
