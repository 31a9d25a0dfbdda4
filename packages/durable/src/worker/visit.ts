import { NodeTimeoutError } from "@perdure/core";
import { FORMAT_VERSION, type Session } from "@perdure/core/extend";
import type { KnownGraph } from "../catalog.ts";
import type { Hub } from "../hub.ts";
import type { Inbox } from "./inbox.ts";

/** One tenure of a thread by a worker, and what it has found so far. */
export class Visit {
  readonly hub: Hub;
  readonly session: Session;
  readonly inbox: Inbox;
  readonly threadId: string;
  /** When the thread is next due, for all that has been put off. */
  wakeAt: number | null = null;
  /** Whether a run has stopped or been settled, which those who wait are told once it is committed. */
  hasNews = false;
  /** Whether it has passed over work that is for a worker with other graphs. */
  passedOver = false;
  /** How the last run to end before it began did so. */
  endedUnbegun: "failed" | "aborted" | undefined;
  /** What to do once all that has been staged is committed. */
  readonly afterCommit: (() => void)[] = [];

  constructor(hub: Hub, session: Session, inbox: Inbox) {
    this.hub = hub;
    this.session = session;
    this.inbox = inbox;
    this.threadId = session.thread.threadId;
  }

  /** The graph that ran on the thread last, if this worker can go on with what it stored. */
  get graph(): KnownGraph | undefined {
    const { graph, version } = this.session.claimed;
    const known = this.hub.catalog.stored(graph);
    return known && known.program.version >= (version ?? 1) ? known : undefined;
  }

  /** Tells whether a time has come, and otherwise makes the thread due then. */
  hasCome(time: number | undefined): boolean {
    if (time === undefined || time <= this.session.clock.now) return true;
    this.wakeAt = Math.min(time, this.wakeAt ?? time);
    return false;
  }

  /** Runs the user's code outside any run, until it has ended, has taken `stallMs`, or the visit is stopped. */
  async guard<Result>(name: string, code: (signal: AbortSignal) => Result): Promise<Awaited<Result>> {
    const { stallMs } = this.hub.settings;
    const [controller, end] = [new AbortController(), performance.now() + stallMs];
    return await this.session.stopper.follower((stopper) => {
      stopper.listen(() => controller.abort(stopper.stopped?.reason));
      stopper.stopAfter(
        () => end - performance.now(),
        () => new NodeTimeoutError(name, "run", stallMs, stallMs),
      );
      return stopper.race(Promise.resolve(code(controller.signal)));
    });
  }

  /** Commits what has been staged, if anything, which needs a record. */
  async commit(): Promise<void> {
    if (!this.session.hasStaged) return this.committed();
    this.session.write({ v: FORMAT_VERSION, t: "upkeep" });
    await this.session.commit();
    this.committed();
  }

  committed(): void {
    if (this.hasNews) this.hub.news.announce(this.threadId);
    this.hasNews = false;
    for (const action of this.afterCommit.splice(0)) action();
  }
}

/** Thrown when the thread's work is for another worker, or a later one. The thread is left as due as it was. */
export class LeaveAlone {
  /** Worth reporting, unless it is only that this worker has another graph or an older one. */
  readonly cause: unknown;

  constructor(cause?: unknown) {
    this.cause = cause;
  }
}
