import { Command, GraphError, isCommand } from "@perdure/core";
import {
  ANYTHING,
  cancelJobKey,
  checkConfig,
  checkOptions,
  hasMethod,
  type OptionRules,
  TEXT,
} from "@perdure/core/extend";
import { CANCEL_CHANNEL, type Hub } from "../hub.ts";
import { type Limits, notPaused, resumeRun, retryRun } from "./hand-over.ts";
import { readBegun, readOutput, readRun, withOutput } from "./read-run.ts";
import type { RunInfo, RunStatus } from "./run-info.ts";

export interface WaitOptions {
  /** Ends the wait, and leaves the run alone. */
  readonly signal?: AbortSignal | undefined;
}

export interface ResumeOptions extends Limits {
  /** Stored with the answer. */
  readonly answeredBy?: string | undefined;
}

const WAIT_RULES: OptionRules<WaitOptions> = { signal: hasMethod("addEventListener", "an AbortSignal") };
const LIMIT_RULES: OptionRules<Limits> = { recursionLimit: ANYTHING, budget: ANYTHING, deadline: ANYTHING };
const ENDS: readonly RunStatus[] = ["done", "failed", "cancelled"];

/** One run, from any process. It holds nothing but the two ids. */
export class RunHandle<Output = unknown> {
  readonly threadId: string;
  readonly id: string;
  readonly #hub: Hub;
  readonly #justStarted: boolean;

  constructor(hub: Hub, threadId: string, id: string, justStarted: boolean) {
    this.#justStarted = justStarted;
    this.threadId = threadId;
    this.id = id;
    this.#hub = hub;
  }

  /** How the run stands now. */
  async status(): Promise<RunInfo<Output>> {
    return (await withOutput(this.#hub, await this.#read())) as RunInfo<Output>;
  }

  /** Waits, also through pauses and sleeps, for the run's output. Rejects with its error if it fails or is cancelled. */
  async result(options: WaitOptions = {}): Promise<Output> {
    const info = await this.#waitFor("result()", ENDS, options);
    if (info.status !== "done") throw info.error;
    return ("output" in info ? info.output : await readOutput(this.#hub, info)) as Output;
  }

  /** Waits until the run has ended, is paused or is asleep, and tells how it stands. */
  async stopped(options: WaitOptions = {}): Promise<RunInfo<Output>> {
    return (await withOutput(
      this.#hub,
      await this.#waitFor("stopped()", [...ENDS, "paused", "sleeping"], options),
    )) as RunInfo<Output>;
  }

  /**
   * Answers a paused run, as `new Command({ resume: answer })` does, or with such a `Command`. At a breakpoint it needs no
   * answer. Resolves once the answer is stored, and a worker goes on from there.
   */
  async resume(answer?: unknown, options: ResumeOptions = {}): Promise<void> {
    checkOptions("resume()", options, { ...LIMIT_RULES, answeredBy: TEXT });
    const { answeredBy, ...limits } = options;
    checkConfig(limits);
    const { status, graph, interrupts } = await this.#read();
    if (status !== "paused") throw notPaused(this.id);
    const given = isCommand(answer) ? answer : { resume: answer };
    if (given.resume === undefined && interrupts.length > 0) {
      throw new GraphError(
        "EMPTY_INPUT",
        "The run waits for an answer, and resume() was given none. Pass one: null will do.",
      );
    }
    const { update, goto, answeredBy: by = answeredBy } = given as Partial<Command>;
    const command = new Command({
      update,
      goto,
      answeredBy: by,
      resume: boundAnswer(given.resume ?? null, interrupts),
    });
    await resumeRun(this.#hub, this.threadId, this.id, graph, command, limits);
  }

  /** Has a worker continue a failed or cancelled run from its last checkpoint, under the same idempotency keys. */
  async retry(limits: Limits = {}): Promise<void> {
    checkOptions("retry()", limits, LIMIT_RULES);
    checkConfig(limits);
    await retryRun(this.#hub, this.threadId, this.id, (await this.#read()).graph, limits);
  }

  /** Resolves once the cancel is stored, with `false` if the run had ended already. A worker stops the run and undoes it. */
  async cancel(): Promise<boolean> {
    const { threadId, id } = this;
    const { status, graph } = await this.#read();
    if (ENDS.includes(status)) return false;
    await this.#hub.post({ threadId, key: cancelJobKey(id), value: JSON.stringify(id) }, { graph });
    this.#hub.inBackground(this.#hub.saver.publish(CANCEL_CHANNEL, JSON.stringify(threadId)), threadId);
    return true;
  }

  #read(): Promise<RunInfo> {
    return readRun(this.#hub, this.threadId, this.id);
  }

  async #waitFor(
    owner: string,
    statuses: readonly RunStatus[],
    options: WaitOptions,
  ): Promise<RunInfo<Output>> {
    checkOptions(owner, options, WAIT_RULES);
    let looks = 0;
    return await this.#hub.news.watch(this.threadId, options.signal, async () => {
      // A run that has not begun is most likely still queued, and making sure of that can wait for the next look.
      const info =
        looks++ === 0 && this.#justStarted
          ? await readBegun(this.#hub, this.threadId, this.id)
          : await this.#read();
      return info && statuses.includes(info.status) ? (info as RunInfo<Output>) : undefined;
    });
  }
}

/** Binds a plain answer to the one question that was pending when it was given, so that it can reach no later one. */
function boundAnswer(answer: unknown, interrupts: RunInfo["interrupts"]): unknown {
  const [only, another] = interrupts;
  const byId = Object.keys(Object(answer)).some((name) => /^[0-9a-f]{32}$/.test(name));
  return only === undefined || another !== undefined || (typeof answer === "object" && byId)
    ? answer
    : { [only.id]: answer };
}
