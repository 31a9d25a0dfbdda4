import type { UndoneCall } from "@perdure/core";
import {
  decode,
  encodeError,
  FORMAT_VERSION,
  findUndo,
  quote,
  retryDelay,
  type Tree,
  type Undo,
  type UndoFields,
} from "@perdure/core/extend";
import { DurableError } from "../durable-error.ts";
import { readOrder } from "../storage/orders.ts";
import { contextFor } from "./run-context.ts";
import { LeaveAlone, type Visit } from "./visit.ts";

const MOST_TRIES = 10;
const BACKOFF = { maxAttempts: Infinity, initialInterval: 500, retryOn: (): boolean => true };

/**
 * Undoes the run's calls, newest first, committing before and after each. Tells whether none is left: one that fails is
 * tried again later, and the older ones wait for it. After its last try, `giveUp` hears why.
 */
export async function undoCalls(visit: Visit, job: string, giveUp: (error: Tree) => void): Promise<boolean> {
  const { session, hub } = visit;
  const calls = [...(session.state.undos?.values() ?? [])].reverse();
  if (calls.length === 0) return true;
  if (visit.graph === undefined) throw new LeaveAlone();
  const { context } = await contextFor(visit, await readOrder(session, job));
  const note = (fields: UndoFields & { over?: 1 }): Promise<void> => {
    session.write({ v: FORMAT_VERSION, t: "undo", ...fields });
    return session.commit();
  };

  for (const call of calls) {
    const { key, name = "", tries = 0 } = call;
    if (!visit.hasCome(call.until)) return false;
    const undo = findUndo(name, call.print ?? "");
    if (undo === undefined) {
      throw new LeaveAlone(
        new DurableError(
          "UNDO_FAILED",
          `This worker has no one task ${quote(name)} with an undo. Define it when the worker starts, under a name of its own.`,
        ),
      );
    }
    let failure: { error: unknown } | undefined = { error: new Error("The process died each time.") };
    if (tries < MOST_TRIES) {
      await note({ key, tries: tries + 1 });
      failure = await tryUndo(visit, undo, call, context);
      session.stopper.throwIfStopped();
    }
    if (failure && tries + 1 < MOST_TRIES) {
      hub.report(failure.error, visit.threadId);
      const until = session.clock.after(retryDelay(BACKOFF, new Error(), tries + 1) ?? 0);
      await note({ key, until });
      visit.wakeAt = Math.min(until, visit.wakeAt ?? until);
      return false;
    }
    if (failure) {
      const message = `The task ${quote(name)} could not be undone in ${MOST_TRIES} tries. Undo its call ${key} by hand.`;
      giveUp(
        encodeError(session.encoder, new DurableError("UNDO_FAILED", message, { cause: failure.error })),
      );
    }
    await note({ key, over: 1 });
  }
  return true;
}

async function tryUndo(
  visit: Visit,
  undo: Undo,
  call: UndoFields,
  context: unknown,
): Promise<{ error: unknown } | undefined> {
  try {
    const outcome =
      call.result === undefined ? { finished: false } : { finished: true, result: decode(call.result) };
    const given = { args: decode(call.args ?? null), idempotencyKey: call.key, context, ...outcome };
    await visit.guard(call.name ?? "", (signal) => undo({ ...given, signal } as UndoneCall));
    return undefined;
  } catch (error) {
    return { error };
  }
}
