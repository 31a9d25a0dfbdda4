import { Halted, type Job } from "../engine/job.ts";
import { hasMethod, type OptionRule } from "../errors/check-options.ts";

/** A limit on concurrency or rate that tasks share. `createLimit` of `@perdure/durable` makes one. */
export interface Limit {
  /** Resolves when it is the caller's turn, with the function that ends it. Rejects if `signal` aborts first. */
  acquire(signal: AbortSignal): Promise<() => void>;
}

export const LIMIT: OptionRule = hasMethod("acquire", "a limit from createLimit()");

/** Waits for a turn, until the work is stopped or its worker is draining. */
export async function takeTurn(limit: Limit, { stopper, graph }: Job): Promise<() => void> {
  const controller = new AbortController();
  const ignoreStop = stopper.listen(() => controller.abort(stopper.stopped?.reason));
  const ignoreDrain = graph.run.root.host?.draining?.listen(() => controller.abort(new Halted("drained")));
  try {
    return await limit.acquire(controller.signal);
  } finally {
    ignoreStop();
    ignoreDrain?.();
  }
}
