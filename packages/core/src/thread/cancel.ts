import type { Invocation } from "../engine/run.ts";
import { stateAt } from "../log/log-reader.ts";
import { patiently } from "./retry-transient.ts";
import { cancelKey, type Session, type ThreadAddress } from "./session.ts";
import { turnAhead } from "./take-turn.ts";

/**
 * Gets the thread by stopping the run that is under way, and for a rollback, undoing it. The cancel is bound to
 * the first run that it finds, which it knows by where that run began in the log.
 */
export async function turnByCancelling(thread: ThreadAddress, invocation: Invocation): Promise<Session> {
  const { shared, threadId } = thread;
  let target: number | undefined;
  let mail: number | undefined;
  const session = await turnAhead(thread, invocation, async (header) => {
    const local = shared.sessions.get(threadId);
    if (target !== undefined || (local && local.state.status !== "running")) return;
    // A holder that has committed nothing yet begins at the head.
    const begun =
      local?.state ?? (header.status === "running" ? await stateAt(shared.saver, header) : undefined);
    if (begun === null) return;
    target = begun?.run?.start.after ?? header.head;
    if (local) local.cancel();
    else {
      const request = { threadId, key: cancelKey(target), value: "" };
      ({ mail } = await patiently(() => shared.saver.post(request), invocation.stopper));
    }
  });
  try {
    const { unfinished, run } = session.state;
    if (target !== undefined && mail !== undefined) session.consumeMail(cancelKey(target), mail);
    const cancelled = run && (unfinished || run.start.after === target);
    if (cancelled && invocation.config.multitaskStrategy === "rollback")
      await session.fork(run.start.after, undefined);
    return session;
  } catch (error) {
    await session.abandon();
    throw error;
  }
}
