import { isPerdureError, type ThreadHeader } from "@perdure/checkpoint";
import { GraphDrained } from "@perdure/core";
import { claimThread, outsideAttempts, Session, Stopper } from "@perdure/core/extend";
import { CANCEL_CHANNEL, type Hub } from "../hub.ts";
import { SCHEDULE_GRAPH } from "../schedules/schedule.ts";
import { Floor } from "./floor.ts";
import type { Deliver } from "./follow-up.ts";
import { Inbox } from "./inbox.ts";
import { Sweeper } from "./sweeper.ts";
import { type Facilities, Refused, tendThread } from "./tend-thread.ts";
import { LeaveAlone, Visit } from "./visit.ts";

/** The errors after which another look at the thread may well go better. */
const PASSING = /^(STORAGE_UNAVAILABLE|LEASE_LOST|APPEND_OUTCOME_UNKNOWN|GRAPH_DRAINED)$/;

/** Takes threads from the dispatcher and tends them, from `start` until `stop`. */
export class Worker implements Facilities {
  readonly floor: Floor = new Floor();
  readonly #hub: Hub;
  /** Ends what has not drained in time. */
  readonly #stopper = new Stopper();
  /** The threads that it is tending, and whether each has been dispatched again meanwhile. */
  readonly #tending = new Map<string, { again: boolean }>();
  readonly #busy = new Set<Promise<void>>();
  readonly #timers = new Set<ReturnType<typeof setTimeout>>();
  readonly #endings: (() => Promise<void>)[] = [];
  #sweeper: Sweeper | undefined;
  #stopping = false;

  constructor(hub: Hub) {
    this.#hub = hub;
  }

  async start(): Promise<void> {
    const hub = this.#hub;
    this.#endings.push(
      await hub.saver.subscribe(CANCEL_CHANNEL, (message) => this.#passCancelOn(JSON.parse(message))),
    );
    const handle = (threadId: string): Promise<void> =>
      outsideAttempts(() => this.#track(this.#handle(threadId), threadId));
    const { concurrency } = hub.settings;
    this.#endings.push(
      await hub.dispatcher.consume({
        graphs: [...hub.catalog.names, SCHEDULE_GRAPH],
        concurrency,
        handle,
        onError: (error) => hub.report(error),
      }),
    );
    const sweeper = new Sweeper(hub, (threadId) => this.#tending.has(threadId));
    this.#sweeper = sweeper;
    this.#endings.push(() => sweeper.stop());
  }

  /** Lets the current steps finish, for at most `timeoutMs`, and leaves each run due for another worker. */
  async stop(timeoutMs: number): Promise<void> {
    this.#stopping = true;
    this.floor.close();
    for (const timer of this.#timers) clearTimeout(timer);
    for (const end of this.#endings) void this.#track(this.#stopper.follower((own) => own.race(end())));
    const timer = Number.isFinite(timeoutMs)
      ? setTimeout(() => this.#stopper.stop(new GraphDrained("shutdown")), timeoutMs)
      : undefined;
    while (this.#busy.size > 0) await Promise.all(this.#busy);
    clearTimeout(timer);
  }

  /** Looks for due threads now, and resolves when this worker has nothing left to do. */
  async settle(): Promise<void> {
    do {
      await Promise.all(this.#busy);
      while (await this.#sweeper?.sweep());
      await this.#hub.flush();
    } while (this.#busy.size > 0);
  }

  readonly deliver: Deliver = (threadId, work) =>
    void this.#track(
      this.#stopper.follower((own) => own.race(work())),
      threadId,
    );

  #track(work: Promise<void>, threadId?: string): Promise<void> {
    const tracked: Promise<void> = work
      .catch((error: unknown) => this.#report(error, threadId))
      .then(() => void this.#busy.delete(tracked));
    this.#busy.add(tracked);
    return tracked;
  }

  #report(error: unknown, threadId: string | undefined): void {
    if (error !== this.#stopper.stopped?.reason) this.#hub.report(error, threadId);
  }

  #passCancelOn(threadId: string): void {
    const session = this.#hub.address(threadId).shared.sessions.get(threadId);
    if (session) this.#hub.inBackground(session.obeyCancels(), threadId);
  }

  async #handle(threadId: string): Promise<void> {
    const already = this.#tending.get(threadId);
    if (already) already.again = true;
    // A plain call in this process is alive, whatever its lease says.
    if (already || this.#stopping || this.#hub.address(threadId).shared.sessions.has(threadId)) return;
    const tending = { again: true };
    this.#tending.set(threadId, tending);
    let next: Next | undefined;
    try {
      // A refusal has to reach the next visit, so that one is made here.
      do {
        tending.again = false;
        const refused = next instanceof Refused ? next : undefined;
        next = await this.#stopper.follower((stopper) => this.#visit(threadId, stopper, refused));
      } while (next instanceof Refused && !this.#stopping);
    } finally {
      this.#tending.delete(threadId);
    }
    if (next === undefined || next instanceof Refused) return;
    this.#dispatchIn(tending.again ? 0 : next.dueInMs, threadId, next.graph);
  }

  async #visit(threadId: string, stopper: Stopper, refused: Refused | undefined): Promise<Next | undefined> {
    const hub = this.#hub;
    const session = await claimThread(hub.address(threadId), stopper).catch(async (error: unknown) => {
      if (!passes(error)) this.#leaveAlone(await hub.header(threadId));
      throw error;
    });
    if (!(session instanceof Session)) return undefined;
    try {
      const visit = new Visit(hub, session, await Inbox.read(session));
      await tendThread(visit, this, refused).catch(async (error: unknown) => {
        if (error instanceof LeaveAlone) await visit.commit();
        throw error;
      });
      visit.committed();
    } catch (error) {
      await session.abandon(false);
      if (error instanceof Refused) return error;
      if (!passes(error)) this.#leaveAlone(await hub.header(threadId));
      const cause = error instanceof LeaveAlone ? error.cause : error;
      if (cause !== undefined) throw cause;
      return undefined;
    }
    const { graph = session.claimed.graph, wakeAt = session.claimed.wakeAt } = session.lastHeader;
    return { graph, dueInMs: session.mail > session.mailSeen ? 0 : (wakeAt ?? Infinity) - session.clock.now };
  }

  #leaveAlone(header: ThreadHeader | undefined): void {
    if (header) this.#sweeper?.leaveAlone(header);
  }

  /** What falls due before the sweep after next is not left to the sweep. */
  #dispatchIn(ms: number, threadId: string, graph: string | null): void {
    const dispatch = (): void => this.#hub.dispatch({ threadId, graph });
    if (ms <= 0) dispatch();
    if (ms <= 0 || this.#stopping || ms > this.#hub.settings.pollMs * 2) return;
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      dispatch();
    }, ms + 1);
    this.#timers.add(timer);
  }
}

/** How a visit left its thread. */
type Next = Refused | { readonly graph: string | null; readonly dueInMs: number };

function passes(error: unknown): boolean {
  return isPerdureError(error) && PASSING.test(error.code);
}
