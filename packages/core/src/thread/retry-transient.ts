import { isTransient } from "@perdure/checkpoint";
import type { Stopper } from "../engine/stopper.ts";

const FIRST_WAIT_MS = 10;
const LONGEST_WAIT_MS = 1000;
/** Long enough for a database to restart. */
const PATIENCE_MS = 30_000;

/** Given a saver call's first error, repeats the call for as long as it fails in a way that may pass. */
export async function retryTransient<Result>(
  firstError: unknown,
  call: () => Promise<Result>,
  stopper: Stopper,
): Promise<Result> {
  let error = firstError;
  for (
    let waited = 0, wait = FIRST_WAIT_MS;
    waited < PATIENCE_MS;
    wait = Math.min(wait * 2, LONGEST_WAIT_MS)
  ) {
    if (!isTransient(error)) break;
    await stopper.wait(wait);
    waited += stopper.stopped ? PATIENCE_MS : wait;
    try {
      return await call();
    } catch (next) {
      error = next;
    }
  }
  throw error;
}
