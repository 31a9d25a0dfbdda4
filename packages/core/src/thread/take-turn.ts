import type { ThreadHeader } from "@perdure/checkpoint";
import type { Invocation } from "../engine/run.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { stateAt } from "../log/log-reader.ts";
import { type Binding, bindAnswer, checkBinding } from "./answers.ts";
import { claimThread } from "./claim-thread.ts";
import { patiently } from "./retry-transient.ts";
import { Session, type ThreadAddress } from "./session.ts";
import { returnToPause } from "./time-travel.ts";
import { Waiter } from "./waiting-room.ts";

/**
 * Gets the thread for a new input. The input waits behind the inputs that came before it, and behind a run
 * that is under way, even while that run is paused. A run that crashed is finished first, by `recover`, which tells whether it could be.
 */
export async function turnForInput(
  thread: ThreadAddress,
  call: Invocation,
  recover: (session: Session) => Promise<boolean>,
): Promise<Session> {
  const waiter = new Waiter(thread.shared.rooms, thread.threadId, call.stopper);
  const { room } = waiter;
  try {
    // Direct input replaces the pause that a line stands behind. A node's call must learn if the thread is its own.
    if (room.parkedAt !== undefined || (call.caller && room.line.size > 0)) {
      const claim = await claimThread(thread, call.stopper);
      if (!(claim instanceof Session)) refuseDeadlock(call, claim);
      else if (room.parkedAt !== undefined && !claim.state.movedSince(room.parkedAt)) return claim;
      else await claim.abandon();
    }
    let queued = room.line.add(waiter).size > 1;
    let recoverable = true;
    if (queued) {
      refuseIfAsked(call, thread);
      await waiter.reachFront();
    }
    for (;;) {
      while (queued && room.ahead > 0) await waiter.sleep();
      const claim = await claimThread(thread, call.stopper);
      if (!(claim instanceof Session)) {
        refuseDeadlock(call, claim);
        refuseIfAsked(call, thread);
        if (!queued) room.head = claim.head;
        queued = true;
        await waiter.sleep();
      } else if (claim.state.unfinished && recoverable) {
        // Waiting for the lease of a process that was dead already is not waiting behind a run.
        queued &&= claim.state.movedSince(room.head);
        recoverable = await recover(claim);
      } else if (queued && claim.state.waiting && claim.state.movedSince(room.head)) {
        room.parkedAt = claim.state.head;
        await claim.abandon();
        do await waiter.sleep();
        while (
          (
            await patiently(
              () => thread.shared.saver.read({ threadId: thread.threadId, limit: 0 }),
              call.stopper,
            )
          )?.header.head === room.parkedAt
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
export async function turnAhead(
  thread: ThreadAddress,
  call: Invocation,
  onBusy: (header: ThreadHeader) => unknown,
): Promise<Session> {
  let waiter: Waiter | undefined;
  try {
    for (;;) {
      const claim = await claimThread(thread, call.stopper);
      if (claim instanceof Session) return claim;
      refuseDeadlock(call, claim);
      if (waiter === undefined) {
        waiter = new Waiter(thread.shared.rooms, thread.threadId, call.stopper);
        waiter.room.ahead++;
      }
      await onBusy(claim);
      refuseIfAsked(call, thread);
      await waiter.sleep();
    }
  } finally {
    if (waiter) waiter.room.ahead--;
    waiter?.leave();
  }
}

/** Gets the thread for `invoke(null)`, and tells whether another run moved it on in the meantime. */
export async function turnToContinue(
  thread: ThreadAddress,
  call: Invocation,
): Promise<[Session, overtaken: boolean]> {
  let firstHead: number | undefined;
  const session = await turnAhead(thread, call, (header) => {
    firstHead ??= header.head;
  });
  return [session, firstHead !== undefined && session.state.movedSince(firstHead)];
}

/**
 * Gets the thread for a resume. The answer is bound to the questions that were pending when it first reached
 * the saver, and the call fails as soon as they no longer are.
 */
export async function turnToResume(
  thread: ThreadAddress,
  call: Invocation,
  answer: unknown,
): Promise<[Session, Binding]> {
  const { shared } = thread;
  let binding: Binding | undefined;
  let checkedHead: number | undefined;
  const session = await turnAhead(thread, call, async (header) => {
    if (header.head === checkedHead) return;
    const state = await stateAt(shared.saver, header);
    if (state === null) return;
    checkedHead = header.head;
    binding ??= bindAnswer(state, answer);
    checkBinding(state, binding);
  });
  try {
    await returnToPause(session, call.config);
    binding ??= bindAnswer(session.state, answer);
    checkBinding(session.state, binding, session.clock.now);
    return [session, binding];
  } catch (error) {
    await session.abandon();
    throw error;
  }
}

/** The generation tells the thread even through another saver object on the same storage. */
function refuseDeadlock({ caller }: Invocation, { threadId, generation }: ThreadHeader): void {
  for (let attempt = caller; attempt && !attempt.closed; attempt = attempt.graph.invocation.caller) {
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

function refuseIfAsked({ config }: Invocation, { threadId }: ThreadAddress): void {
  if (config.multitaskStrategy !== "reject") return;
  throw new GraphError(
    "THREAD_BUSY",
    `Thread ${quote(threadId)} is busy with another run. Try again later, or use another multitaskStrategy.`,
  );
}
