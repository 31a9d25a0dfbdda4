import { isTransient } from "@perdure/checkpoint";
import { Stopper } from "../engine/stopper.ts";

const FIRST_WAIT_MS = 10;
const LONGEST_WAIT_MS = 1000;
/** Long enough for a database to restart. */
const PATIENCE_MS = 30_000;

/** Makes a saver call, and repeats it for as long as it fails in a way that may pass. */
export function patiently<Result>(
  call: () => Promise<Result>,
  stopper?: Stopper,
  mayRepeat?: () => boolean,
): Promise<Result> {
  return call().catch((error: unknown) => retryTransient(error, call, stopper ?? new Stopper(), mayRepeat));
}

/** Given a saver call's first error, repeats the call for as long as it fails in a way that may pass. */
export async function retryTransient<Result>(
  firstError: unknown,
  call: () => Promise<Result>,
  stopper: Stopper,
  mayRepeat: () => boolean = () => true,
): Promise<Result> {
  let error = firstError;
  const end = performance.now() + PATIENCE_MS;
  // A stop ends the waiting, after one more try, as a run that is aborted still has its end to commit.
  for (
    let wait = FIRST_WAIT_MS, last = false;
    isTransient(error) && !last && mayRepeat();
    wait = Math.min(wait * 2, LONGEST_WAIT_MS)
  ) {
    await stopper.wait(wait);
    last = stopper.stopped !== undefined || performance.now() >= end;
    try {
      return await call();
    } catch (next) {
      error = next;
    }
  }
  throw error;
}
