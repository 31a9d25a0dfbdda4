import { createHook } from "node:async_hooks";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { type Attempt, currentAttempt, quoteAll, type Session } from "@perdure/core/extend";
import { TestingError } from "../testing-error.ts";
import { type CallLog, callOf } from "./call-log.ts";

interface Running {
  /** How many of its calls to the saver have had no reply. */
  waits: number;
  readonly timers: NodeJS.Timeout[];
}

/**
 * The user's code in one simulated process. JavaScript cannot kill a function, and an error would run its `catch` and
 * `finally`. So once the process is dead, no code starts, and what waits for Perdure is never answered.
 */
export class MortalCode {
  dead = false;
  readonly #calls: CallLog;
  readonly #running = new Map<Attempt, Running>();
  readonly #turns = new Set<() => void>();
  readonly #sessions = new WeakSet<Session>();
  readonly #timerHook = createHook({
    init: (_id, type, _trigger, resource) => {
      if (type === "Timeout") this.#current()?.timers.push(resource as NodeJS.Timeout);
    },
  }).enable();

  constructor(calls: CallLog) {
    this.#calls = calls;
  }

  around(attempt: Attempt, code: () => unknown): unknown {
    // No caller hears of this, as a failure has to be committed first.
    if (this.dead) throw new Error("The process is dead.");
    const call = callOf(attempt);
    if (call === undefined) return code();
    this.#watchCommits(attempt.graph.run.session as Session);
    const end = this.#calls.begin(call);
    this.#running.set(attempt, { waits: 0, timers: [] });
    const result = (async (): Promise<unknown> => await code())();
    const note = (returned: boolean): void => {
      this.#running.delete(attempt);
      end(returned && !attempt.halt ? "returned" : "stopped");
    };
    result.then(
      () => note(true),
      () => note(false),
    );
    return result;
  }

  turn(release: () => void): () => void {
    const once = (): void => void (this.#turns.delete(once) && release());
    this.#turns.add(once);
    return once;
  }

  /** Counts the code that is running now as waiting for Perdure, until the promise settles. */
  waitFor<Result>(reply: Promise<Result>): Promise<Result> {
    const running = this.#current();
    if (running === undefined) return reply;
    running.waits++;
    const over = (): void => void running.waits--;
    reply.then(over, over);
    return reply;
  }

  /**
   * Lets what is under way end or come to wait for Perdure, as it might have while the last commit was in flight. Then
   * takes from what is left all that could wake it.
   */
  async layToRest(settleMs: number): Promise<void> {
    const limit = performance.now() + settleMs;
    for (const { watchdog, stopper } of this.#running.keys()) if (watchdog) stopper.dispose();
    try {
      await nextTurn();
      for (let busy = this.#busy(); busy.length > 0; busy = this.#busy()) {
        if (performance.now() > limit) {
          throw new TestingError(
            "CRASH_TEST_LIMIT",
            `${quoteAll(busy)} still ran ${settleMs} ms after a crash, and could act during the recovery. Make it faster, or raise settleMs.`,
          );
        }
        await delay(1);
      }
    } finally {
      this.#timerHook.disable();
      // A timer that keeps no process alive is a library's own, which other code may share.
      for (const { timers } of this.#running.values())
        for (const timer of timers) if (timer.hasRef()) clearTimeout(timer);
      for (const release of this.#turns) release();
      this.#running.clear();
    }
  }

  #current(): Running | undefined {
    return this.#running.get(currentAttempt() as Attempt);
  }

  #busy(): string[] {
    return [...this.#running].flatMap(([{ calls, closed, job }, { waits }]) =>
      waits > 0 || calls?.underWay || closed ? [] : job.name,
    );
  }

  /** A transaction or a charge waits for a commit, maybe behind another and so unseen by the saver. */
  #watchCommits(session: Session): void {
    if (this.#sessions.has(session)) return;
    this.#sessions.add(session);
    const { commit, commitThrough } = session;
    session.commit = () => this.waitFor(commit.call(session));
    session.commitThrough = (transact) => this.waitFor(commitThrough.call(session, transact));
  }
}
