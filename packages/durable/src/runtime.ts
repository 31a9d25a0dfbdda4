import { checkOptions, DURATION, Stopper, TEXT } from "@perdure/core/extend";
import type { Graphs, InputOf, OutputOf } from "./catalog.ts";
import { type ListOptions, listRuns, type RunPage } from "./client/list-runs.ts";
import { listStuck, type StuckRun } from "./client/list-stuck.ts";
import { readLatest, unknownRun } from "./client/read-run.ts";
import { RunHandle } from "./client/run-handle.ts";
import { type SignalOptions, sendSignal } from "./client/send-signal.ts";
import { readThreadId, type StartOptions, startRun } from "./client/start-run.ts";
import { Hub } from "./hub.ts";
import { type RuntimeOptions, readOptions } from "./options.ts";
import {
  listSchedules,
  putSchedule,
  removeSchedule,
  type ScheduleInfo,
  type ScheduleOptions,
} from "./schedules/manage-schedules.ts";
import { Worker } from "./worker/worker.ts";

/** How long `stop()` lets the dispatcher take over its last jobs, which a sweep makes up for. */
const HAND_OVER_MS = 2000;

export interface StopOptions {
  /** How long the current steps may take to finish. Then they are aborted, and run again elsewhere. 30 s by default. */
  readonly timeoutMs?: number | undefined;
}

/** Starts and steers background runs. After `work()`, it also runs them. Made by `createRuntime`. */
export class DurableRuntime<Known extends Graphs = Graphs> {
  readonly #hub: Hub;
  #worker: Promise<Worker> | undefined;
  #stopping: Promise<void> = Promise.resolve();

  constructor(options: RuntimeOptions<Known>) {
    this.#hub = new Hub(readOptions(options));
  }

  /** Resolves once this process takes runs. It stays alive until `stop()`. */
  async work(): Promise<void> {
    this.#worker ??= this.#stopping.then(async () => {
      const worker = new Worker(this.#hub);
      try {
        await worker.start();
        return worker;
      } catch (error) {
        this.#worker = undefined;
        await worker.stop(0);
        throw error;
      }
    });
    await this.#worker;
  }

  /** Resolves once the run is stored. Runs on one thread go in the order in which they were started. */
  async start<Name extends keyof Known & string>(
    graph: Name,
    input: InputOf<Known[Name]>,
    options: StartOptions = {},
  ): Promise<RunHandle<OutputOf<Known[Name]>>> {
    const { threadId, id } = await startRun(this.#hub, graph, input, options);
    return new RunHandle(this.#hub, threadId, id, true);
  }

  /** A run of a thread: by default the latest to have begun, which may be that of a plain `invoke`. */
  async getRun<Output = unknown>(threadId: string | number, runId?: string): Promise<RunHandle<Output>> {
    checkOptions("getRun()", { runId }, { runId: TEXT });
    const thread = readThreadId(threadId);
    const id = runId ?? (await readLatest(this.#hub, thread))?.id;
    if (id === undefined) throw unknownRun(thread, undefined);
    const run = new RunHandle<Output>(this.#hub, thread, id, false);
    if (runId !== undefined) await run.status();
    return run;
  }

  /** A page of runs, newest first. */
  listRuns(options: ListOptions = {}): Promise<RunPage> {
    return listRuns(this.#hub, options);
  }

  /** The runs that have shown no progress, or found no worker, for `stuckAfterMs`. At most 100 by default. */
  listStuckRuns(options: { readonly limit?: number | undefined } = {}): Promise<StuckRun[]> {
    return listStuck(this.#hub, options);
  }

  /** Resolves once the signal is stored. It is kept until a `waitForSignal(name)` on the thread takes it. */
  signal(
    threadId: string | number,
    name: string,
    value?: unknown,
    options: SignalOptions = {},
  ): Promise<void> {
    return sendSignal(this.#hub, threadId, name, value, options);
  }

  /** Stores a cron schedule, in place of any of that name. Each tick starts one run, however many workers there are. */
  schedule<Name extends keyof Known & string>(
    name: string,
    options: ScheduleOptions<Name, InputOf<Known[Name]>>,
  ): Promise<void> {
    return putSchedule(this.#hub, name, options);
  }

  /** Removes a schedule, and tells whether there was one. The runs that it has started go on. */
  unschedule(name: string): Promise<boolean> {
    return removeSchedule(this.#hub, name);
  }

  listSchedules(): Promise<ScheduleInfo[]> {
    return listSchedules(this.#hub);
  }

  /** Has this worker look for due threads now, and resolves when it has nothing left to do. For tests and one-off jobs. */
  async idle(): Promise<void> {
    await (await this.#worker)?.settle();
  }

  /** Finishes the current steps, hands their runs over to other workers, and closes the dispatcher. The saver stays open. */
  async stop(options: StopOptions = {}): Promise<void> {
    checkOptions("stop()", options, {
      timeoutMs: [
        (value) => value === Infinity || (DURATION[0](value) && (value as number) < 2 ** 31),
        "a number of milliseconds, or Infinity",
      ],
    });
    const [hub, starting] = [this.#hub, this.#worker];
    this.#worker = undefined;
    this.#stopping = this.#stopping.then(async () => {
      await (await starting?.catch(() => undefined))?.stop(options.timeoutMs ?? 30_000);
      const wakers = new Set<() => void>();
      const waiting = new Stopper().wait(HAND_OVER_MS, wakers);
      void hub.flush().then(() => {
        for (const wake of wakers) wake();
      });
      await waiting;
      await hub.dispatcher.close().catch((error: unknown) => hub.report(error));
    });
    await this.#stopping;
  }
}

/**
 * Makes a runtime for background runs that finish by themselves, on any saver.
 *
 * @example
 * const runtime = createRuntime({ graphs: { refund }, checkpointer });
 * await runtime.work();
 * const run = await runtime.start("refund", { amount: 250 });
 * await run.result();
 * await runtime.stop();
 */
export function createRuntime<const Known extends Graphs>(
  options: RuntimeOptions<Known>,
): DurableRuntime<Known> {
  return new DurableRuntime(options);
}
