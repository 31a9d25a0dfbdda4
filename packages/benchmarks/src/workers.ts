import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { Jobs } from "./jobs/jobs.ts";
import type { Side } from "./libraries/library.ts";

/** Without LangSmith's settings, which would have LangGraph.js trace every step to a server. */
export const CHILD_ENVIRONMENT: NodeJS.ProcessEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^LANG(SMITH|CHAIN|GRAPH)_/.test(name)),
);

const SIDE_FLAGS: Record<Side, readonly string[]> = {
  perdure: [],
  // It adds a listener to one signal for each Send, and Node warns of that in every round.
  langgraph: ["--disable-warning=MaxListenersExceededWarning"],
};

/** Runs jobs one at a time, in processes that each belong to one side. */
export class Workers {
  readonly #reuse: boolean;
  readonly #running = new Map<Side, ChildProcess>();

  /** Without `reuse`, each job has a new process, so that no figure depends on what ran before it. */
  constructor({ reuse }: { reuse: boolean }) {
    this.#reuse = reuse;
  }

  /** `flags` are for Node, and apply if the job starts a process. */
  async run<Job extends keyof Jobs>(
    side: Side,
    job: Job,
    request: Parameters<Jobs[Job]>[0],
    flags: readonly string[] = [],
  ): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    const worker = this.#running.get(side) ?? this.#start(side, flags);
    const result = await new Promise<Awaited<ReturnType<Jobs[Job]>>>((resolve, reject) => {
      const fail = (code: number | null, signal: string | null): void =>
        reject(
          new Error(`The ${job} job ended with ${signal ?? `code ${code}`}: ${JSON.stringify(request)}`),
        );
      worker.once("exit", fail).once("message", (reply) => {
        worker.off("exit", fail);
        resolve(reply as Awaited<ReturnType<Jobs[Job]>>);
      });
      worker.send({ job, request });
    });
    if (!this.#reuse) await this.stop();
    return result;
  }

  /** Lets every process end, and waits until it has. */
  async stop(): Promise<void> {
    for (const worker of this.#running.values()) {
      if (worker.connected) worker.disconnect();
      await once(worker, "exit");
    }
  }

  #start(side: Side, flags: readonly string[]): ChildProcess {
    const worker = fork(new URL("worker.js", import.meta.url), {
      env: CHILD_ENVIRONMENT,
      execArgv: ["--expose-gc", ...SIDE_FLAGS[side], ...flags],
      // Standard output is kept for the report.
      stdio: ["ignore", 2, 2, "ipc"],
    });
    this.#running.set(side, worker);
    return worker.once("exit", () => this.#running.delete(side));
  }
}
