import type { ThreadHeader } from "@perdure/checkpoint";
import type { Call } from "../engine/run.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { LogReader, LogRewritten } from "../log/log-reader.ts";
import { type Binding, bindAnswer, checkBinding } from "./answers.ts";
import { claimThread, Session, type ThreadAddress } from "./session.ts";
import { Waiter } from "./waiting-room.ts";

/**
 * Gets the thread for a new input. The input waits behind the inputs that came before it, and behind a run
 * that is under way, even while that run is paused. A run that crashed is finished first, by `recover`.
 */
export async function turnForInput(
  thread: ThreadAddress,
  call: Call,
  recover: (session: Session) => Promise<void>,
): Promise<Session> {
  const waiter = new Waiter(thread.shared.rooms, thread.threadId, call.stopper);
  const { room } = waiter;
  try {
    // Direct input replaces the pause that a line stands behind. A node's call must learn if the thread is its own.
    if (room.parkedAt !== undefined || (call.caller && room.line.size > 0)) {
      const claim = await claimThread(thread, call.stopper);
      if (!(claim instanceof Session)) refuseDeadlock(call, claim);
      else if (claim.state.head === room.parkedAt) return claim;
      else await claim.abandon();
    }
    let queued = room.line.add(waiter).size > 1;
    if (queued) await waiter.reachFront();
    for (;;) {
      const claim = await claimThread(thread, call.stopper);
      if (!(claim instanceof Session)) {
        refuseDeadlock(call, claim);
        if (!queued) room.head = claim.head;
        queued = true;
        await waiter.sleep();
      } else if (claim.state.status === "running") await recover(claim);
      else if (queued && claim.state.status === "paused" && claim.state.head !== room.head) {
        room.parkedAt = claim.state.head;
        await claim.abandon();
        do await waiter.sleep();
        while (
          (await thread.shared.saver.read({ threadId: thread.threadId, limit: 0 }))?.header.head ===
          room.parkedAt
        );
        room.parkedAt = undefined;
      } else {
        room.head = claim.state.head;
        return claim;
      }
    }
  } finally {
    waiter.leave();
  }
}

/** Gets the thread ahead of any waiting inputs. `onBusy` sees the header each time someone else has it. */
async function turnAhead(
  thread: ThreadAddress,
  call: Call,
  onBusy: (header: ThreadHeader) => unknown,
): Promise<Session> {
  let waiter: Waiter | undefined;
  try {
    for (;;) {
      const claim = await claimThread(thread, call.stopper);
      if (claim instanceof Session) return claim;
      refuseDeadlock(call, claim);
      waiter ??= new Waiter(thread.shared.rooms, thread.threadId, call.stopper);
      await onBusy(claim);
      await waiter.sleep();
    }
  } finally {
    waiter?.leave();
  }
}

/** Gets the thread for `invoke(null)`, and tells whether another run moved it on in the meantime. */
export async function turnToContinue(
  thread: ThreadAddress,
  call: Call,
): Promise<[Session, overtaken: boolean]> {
  let firstHead: number | undefined;
  const session = await turnAhead(thread, call, (header) => {
    firstHead ??= header.head;
  });
  return [session, firstHead !== undefined && firstHead !== session.state.head];
}

/**
 * Gets the thread for a resume. The answer is bound to the questions that were pending when it first reached
 * the saver, and the call fails as soon as they no longer are.
 */
export async function turnToResume(
  thread: ThreadAddress,
  call: Call,
  answer: unknown,
): Promise<[Session, Binding]> {
  const { shared, threadId } = thread;
  let binding: Binding | undefined;
  let checkedHead: number | undefined;
  const session = await turnAhead(thread, call, async (header) => {
    if (header.head === checkedHead) return;
    checkedHead = header.head;
    try {
      const state = await new LogReader(shared.saver, header, []).replay(header.head);
      binding ??= bindAnswer(threadId, state, answer);
      checkBinding(threadId, state, binding);
    } catch (error) {
      if (!(error instanceof LogRewritten)) throw error;
    }
  });
  try {
    binding ??= bindAnswer(threadId, session.state, answer);
    checkBinding(threadId, session.state, binding);
    return [session, binding];
  } catch (error) {
    await session.abandon();
    throw error;
  }
}

/** The generation tells the thread even through another saver object on the same storage. */
function refuseDeadlock({ caller }: Call, { threadId, generation }: ThreadHeader): void {
  for (let attempt = caller; attempt && !attempt.closed; attempt = attempt.graph.run.caller) {
    const held = attempt.graph.run.session?.claimed;
    if (held?.threadId !== threadId || held.generation !== generation) continue;
    throw new GraphError(
      "THREAD_DEADLOCK",
      `Node ${quote(attempt.task.name)} runs on thread ${quote(threadId)}, and made a call that would wait for ` +
        "that same thread for ever. Give the call another thread_id, or make it after the run.",
      { node: attempt.task.name },
    );
  }
}
