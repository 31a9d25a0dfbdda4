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
  const { shared, threadId } = thread;
  const room = shared.rooms.get(threadId);
  let waiter: Waiter | undefined;
  try {
    // A node's call looks at the thread first, in case it is its own.
    if (room && room.line.size > 0 && !room.parked && !call.caller) {
      waiter = new Waiter(shared.rooms, threadId, call.stopper);
      await waiter.queue();
    }
    for (;;) {
      const claim = await claimThread(thread, call.stopper);
      if (!(claim instanceof Session)) {
        refuseDeadlock(call, claim);
        if (waiter === undefined) {
          waiter = new Waiter(shared.rooms, threadId, call.stopper);
          if (waiter.room.line.size === 0) waiter.room.head = claim.head;
          await waiter.queue();
        }
        await waiter.sleep();
      } else if (claim.state.status === "running") await recover(claim);
      else if (waiter && claim.state.status === "paused" && claim.state.head !== waiter.room.head) {
        await claim.abandon();
        await standBehindPause(thread, waiter, claim.state.head);
      } else {
        if (waiter) waiter.room.head = claim.state.head;
        return claim;
      }
    }
  } finally {
    waiter?.leave();
  }
}

async function standBehindPause(
  { shared, threadId }: ThreadAddress,
  waiter: Waiter,
  head: number,
): Promise<void> {
  waiter.room.parked = true;
  do await waiter.sleep();
  while ((await shared.saver.read({ threadId, limit: 0 }))?.header.head === head);
  waiter.room.parked = false;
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
