import type { Stopper } from "../engine/stopper.ts";
import { hasMethod, type OptionRule } from "../errors/check-options.ts";

/** A limit on concurrency or rate that tasks share. `createLimit` of `@perdure/durable` makes one. */
export interface Limit {
  /** Resolves when it is the caller's turn, with the function that ends it. Rejects if `signal` aborts first. */
  acquire(signal: AbortSignal): Promise<() => void>;
}

export const LIMIT: OptionRule = hasMethod("acquire", "a limit from createLimit()");

/** Waits for a turn, or until the work is stopped. */
export async function takeTurn(limit: Limit, stopper: Stopper): Promise<() => void> {
  const controller = new AbortController();
  const ignore = stopper.listen(() => controller.abort(stopper.stopped?.reason));
  return await limit.acquire(controller.signal).finally(ignore);
}
