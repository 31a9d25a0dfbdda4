import type { Saver } from "@perdure/checkpoint";
import {
  checkOptions,
  DURATION,
  FUNCTION,
  hasMethod,
  type OptionRule,
  SAVER,
  StoreClock,
  stateOfSaver,
} from "@perdure/core/extend";
import type { DurableRuntime } from "@perdure/durable";
import { TestingError } from "../testing-error.ts";
import { assertFollowsDate, nextWake } from "./saver-time.ts";
import { type Shift, withShiftedDate } from "./shifted-date.ts";

type Worker = Pick<DurableRuntime, "idle">;

export interface ClockOptions {
  /** One that goes by this process's clock: `MemorySaver` or `SqliteSaver`. */
  readonly checkpointer: Saver;
  /** The runtimes that are to act on what falls due. Each must have been told to `work()`. */
  readonly runtime?: Worker | readonly Worker[] | undefined;
}

/** A wait's end is rounded up by at most this, so that it is never early. In a row of waits that adds up. */
const ROUNDING_MS = 3;
const MOST_ROUNDING_MS = 500;

const [isWorker] = hasMethod("idle", "");
const WORKERS: OptionRule = [(value) => [value].flat().every(isWorker), "a runtime, or a list of them"];

/** Moves `Date` ahead. Between its calls, time passes as usual. Made by `withVirtualClock`. */
export class VirtualClock {
  readonly #shift: Shift;
  readonly #saver: Saver;
  readonly #workers: readonly Worker[];
  #stops = 0;

  constructor(shift: Shift, { checkpointer, runtime = [] }: ClockOptions) {
    this.#shift = shift;
    this.#saver = checkpointer;
    this.#workers = [runtime].flat();
  }

  /** Lets so much time pass. It stops at each wait that ends on the way, in order, until the workers have nothing to do. */
  async advance(ms: number): Promise<void> {
    this.#check("advance()", ms);
    let left = Math.ceil(ms);
    for (;;) {
      const since = Date.now();
      await this.#idle();
      const gap = Math.max((await nextWake(this.#saver, since)) - Date.now(), 0);
      const wakes = gap <= left + Math.min((this.#stops + 1) * ROUNDING_MS, MOST_ROUNDING_MS);
      await this.jump(wakes ? gap : Math.max(left, 0));
      if (!wakes) return await this.#idle();
      left -= gap;
      this.#stops++;
    }
  }

  /** Moves the time in one leap, as if no worker had been up, and waits for no run. */
  async jump(ms: number): Promise<void> {
    this.#check("jump()", ms);
    this.#shift.ms += Math.ceil(ms);
    const sessions = [...stateOfSaver(this.#saver).sessions.values()];
    // A run that is under way has read the clock once, and would count its next wait from before the leap.
    for (const session of sessions)
      Object.assign(session, { clock: new StoreClock(Date.now(), performance.now()) });
    // Asked for in the same tick, so that no claim comes between.
    await Promise.all(
      [...new Set(sessions.map(({ thread }) => thread.keeper))].map((keeper) => keeper.renew()),
    );
  }

  /** One worker's run may make work for another. */
  async #idle(): Promise<void> {
    for (const _round of this.#workers) await Promise.all(this.#workers.map((worker) => worker.idle()));
  }

  #check(owner: string, ms: number): void {
    checkOptions(owner, { ms }, { ms: DURATION }, ["ms"]);
    if (!this.#shift.ended) return;
    throw new TestingError(
      "CLOCK_UNAVAILABLE",
      `${owner} was still in use after withVirtualClock() had ended. Await it inside the callback.`,
    );
  }
}

/**
 * Runs `body` with a clock that skips waits. `Date` is as it was once `body` has ended, however it ends.
 *
 * @example
 * await withVirtualClock({ runtime, checkpointer }, async (clock) => {
 *   const run = await runtime.start("trial", { user: "ada" });
 *   await clock.advance(30 * DAY);
 *   assert.equal((await run.status()).status, "done");
 * });
 */
export async function withVirtualClock<Result>(
  options: ClockOptions,
  body: (clock: VirtualClock) => Result | Promise<Result>,
): Promise<Result> {
  checkOptions("withVirtualClock()", options, { checkpointer: SAVER, runtime: WORKERS }, ["checkpointer"]);
  checkOptions("withVirtualClock()", { body }, { body: FUNCTION }, ["body"]);
  return await withShiftedDate(async (shift) => {
    await assertFollowsDate(options.checkpointer);
    return await body(new VirtualClock(shift, options));
  });
}
