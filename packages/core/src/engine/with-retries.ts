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
  const entry = journalAt(recorder?.frame, { task: task.slot, path })?.calls?.get(RETRY);
  const earlier = entry?.state === "open" ? entry : undefined;
  const firstTime = earlier?.at ?? Date.now();
  let tries = earlier?.tries ?? 0;
  let delay = (earlier?.until ?? 0) - (clock?.now ?? 0);
  let counting = true;
  task.journal ??= {};
  try {
    for (;;) {
      if (tries > 0) {
        if (recorder?.session.state.run?.start.job !== undefined && delay > LONGEST_WAIT_IN_PLACE_MS) {
          counting = false;
          throw new Halted("paused");
        }
        await stopper.wait(Math.max(delay, 0));
        stopper.throwIfStopped();
        if (graph.run.exhausted) throw graph.run.exhausted;
      }
      try {
        return await attempt(tries + 1, firstTime);
      } catch (error) {
        const wait =
          error instanceof Halted || stopper.stopped ? undefined : retryDelay(policy, error, tries + 1);
        if (wait === undefined) throw error;
        [tries, delay] = [tries + 1, wait];
        if (clock === undefined) continue;
        recordIn(job, { id: RETRY, state: "open", tries, at: firstTime, until: clock.after(wait) });
        await graph.run.commit();
      }
    }
  } finally {
    // Whoever continues a run that stopped for another reason than a drain gets all the attempts again.
    if (counting && tries > 0 && recorder && graph.run.drainReason === undefined)
      recordIn(job, { id: RETRY, state: "retired" });
  }
}
