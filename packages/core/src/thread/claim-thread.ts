import type { ClaimRequest, ClaimResult, ThreadHeader } from "@perdure/checkpoint";
import { randomId } from "../engine/ids.ts";
import type { Stopper } from "../engine/stopper.ts";
import { LogReader } from "../log/log-reader.ts";
import { patiently } from "./retry-transient.ts";
import { dueIfUnfinished, Session, type ThreadAddress } from "./session.ts";
import { StoreClock } from "./store-clock.ts";

/** Takes the thread's lease and loads it, or gives its header if someone else has it. */
export async function claimThread(thread: ThreadAddress, stopper: Stopper): Promise<Session | ThreadHeader> {
  const { shared, threadId, leaseMs } = thread;
  const { saver, sessions } = shared;
  // A run of this very process is alive, though its lease lapses if its node blocks the event loop. A claim could win then.
  if (sessions.has(threadId)) {
    const found = await stopper.race(patiently(() => saver.read({ threadId, limit: 0 }), stopper));
    if (found && sessions.has(threadId)) return found.header;
  }
  const cached = shared.cache.take(threadId);
  const known = cached && { generation: cached.generation, head: cached.head };
  const lease: ClaimRequest = { threadId, token: randomId(), leaseMs, known };
  let askedAt = 0;
  const claiming = patiently(() => {
    askedAt = performance.now();
    return saver.claim(lease);
  }, stopper);
  let claim: ClaimResult;
  try {
    claim = await stopper.race(claiming);
  } catch (error) {
    claiming
      .then(({ header }) =>
        saver.release({
          threadId,
          token: lease.token,
          mailSeen: header.mailSeen,
          header: dueIfUnfinished(header),
        }),
      )
      .catch(() => {});
    throw error;
  }
  const { header } = claim;
  if (!claim.claimed) return header;

  const session = new Session(thread, lease, header, new StoreClock(claim.now, askedAt), stopper);
  try {
    if (cached?.generation === header.generation && cached.head === header.head) session.state = cached.state;
    else if (header.head > 0)
      await new LogReader(shared.saver, header, claim.records).replay(header.head, session.state);
  } catch (error) {
    await session.abandon(false);
    throw error;
  }
  session.state.pool.scratch = undefined;
  return session;
}
