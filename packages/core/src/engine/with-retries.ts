import { journalAt } from "../log/frame.ts";
import { RETRY } from "../log/waits.ts";
import { type RetryPolicy, retryDelay } from "../policies/retry.ts";
import { Halted, type Job, recorderOf, recordIn } from "./job.ts";

/** A background run gives its thread up for a longer wait than this. */
const LONGEST_WAIT_IN_PLACE_MS = 5000;

/** Tries a job until it succeeds or the policy is spent. The count and the wait are in its journal, and outlive a crash. */
export async function withRetries(
  job: Job,
  policy: RetryPolicy,
  attempt: (number: number, firstTime: number) => Promise<unknown>,
): Promise<unknown> {
  const { graph, task, path, stopper } = job;
  const recorder = recorderOf(job);
  const clock = recorder?.session.clock;
  const { run } = graph;
  const inBackground = recorder?.session.state.run?.start.job !== undefined;
  const entry = journalAt(recorder?.frame, { task: task.slot, path })?.calls?.get(RETRY);
  let tries = entry?.tries ?? 0;
  const firstTime = (tries > 0 ? entry?.at : undefined) ?? Date.now();
  let delay = entry?.state === "open" ? (entry.until ?? 0) - (clock?.now ?? 0) : 0;
  /** What is left of the entry at the end: the wait and the count, the count alone, or nothing. */
  let kept: "wait" | "count" | undefined;
  const haltIfDue = (): void => {
    const halt =
      run.root.host && run.drainReason !== undefined
        ? "drained"
        : inBackground && delay > LONGEST_WAIT_IN_PLACE_MS
          ? "paused"
          : undefined;
    if (halt === undefined) return;
    kept = "wait";
    throw new Halted(halt);
  };
  task.journal ??= {};
  try {
    for (;;) {
      if (tries > 0) {
        haltIfDue();
        await stopper.wait(Math.max(delay, 0));
        stopper.throwIfStopped();
        haltIfDue();
        if (run.exhausted) throw run.exhausted;
      }
      try {
        return await attempt(tries + 1, firstTime);
      } catch (error) {
        // A background run may stop in every attempt, and would otherwise never use them up.
        if (
          run.drainReason !== undefined
            ? error instanceof Halted || stopper.stopped
            : error instanceof Halted && inBackground
        )
          kept = "count";
        const wait =
          error instanceof Halted || stopper.stopped ? undefined : retryDelay(policy, error, tries + 1);
        if (wait === undefined) throw error;
        [tries, delay] = [tries + 1, wait];
        if (clock === undefined) continue;
        recordIn(job, { id: RETRY, state: "open", tries, at: firstTime, until: clock.after(wait) });
        await run.commit();
      }
    }
  } finally {
    if (tries > 0 && recorder && kept !== "wait")
      recordIn(job, { id: RETRY, state: "retired", tries: kept ? tries : 0 });
  }
}
