import type { PostRequest, ReadEntriesRequest, Saver, StoredEntry, ThreadHeader } from "@perdure/checkpoint";
import {
  claimThread,
  patiently,
  randomId,
  type Session,
  Stopper,
  stateOfSaver,
  type ThreadAddress,
} from "@perdure/core/extend";
import { Catalog } from "./catalog.ts";
import { StopNews } from "./client/stop-news.ts";
import type { Dispatcher, DispatchJob } from "./dispatch/dispatcher.ts";
import { InProcessDispatcher } from "./dispatch/in-process-dispatcher.ts";
import type { Settings } from "./options.ts";

/** Tells whoever runs a thread to look for a cancel now, and not at its next commit or renewal. */
export const CANCEL_CHANNEL = "perdure/cancel";

/** What the two halves of a runtime share: the one that callers use, and the worker. */
export class Hub {
  readonly settings: Settings;
  readonly saver: Saver;
  readonly catalog: Catalog;
  readonly dispatcher: Dispatcher;
  readonly news: StopNews;
  readonly #sending = new Set<Promise<void>>();

  constructor(settings: Settings) {
    this.settings = settings;
    this.saver = settings.checkpointer;
    this.catalog = new Catalog(settings.graphs, this.saver, settings.leaseMs);
    this.dispatcher = settings.dispatcher ?? new InProcessDispatcher(this.saver);
    this.news = new StopNews(this.saver, (sending) => this.inBackground(sending));
  }

  address(threadId: string): ThreadAddress {
    const [shared, { leaseMs }] = [stateOfSaver(this.saver), this.settings];
    return { shared, keeper: shared.keeperOf(leaseMs), threadId, leaseMs };
  }

  async header(threadId: string): Promise<ThreadHeader | undefined> {
    return (await patiently(() => this.saver.read({ threadId, limit: 0 })))?.header;
  }

  /** The time so long from now by the saver's clock, which only a claim tells. A thread that has had nothing else leaves no trace. */
  async timeAfter(ms: number): Promise<number> {
    const session = (await claimThread(this.address(randomId()), new Stopper())) as Session;
    const time = session.clock.after(ms);
    await session.leave(undefined);
    return time;
  }

  entries(request: ReadEntriesRequest): Promise<StoredEntry[]> {
    return patiently(() => this.saver.readEntries(request));
  }

  /** Stores mail, and has a worker look at it. */
  async post(request: PostRequest, job: Omit<DispatchJob, "threadId">): Promise<void> {
    await patiently(() => this.saver.post(request));
    this.dispatch({ threadId: request.threadId, ...job });
  }

  dispatch(job: DispatchJob): void {
    this.inBackground(this.dispatcher.dispatch(job), job.threadId);
  }

  /** For what nothing correct depends on, and no caller waits for. */
  inBackground(sending: Promise<void>, threadId?: string): void {
    const sent: Promise<void> = sending
      .catch((error: unknown) => this.report(error, threadId))
      .then(() => void this.#sending.delete(sent));
    this.#sending.add(sent);
  }

  /** Resolves when all that is in the background now has ended. */
  async flush(): Promise<void> {
    await Promise.all(this.#sending);
  }

  report(error: unknown, threadId?: string): void {
    try {
      if (this.settings.onError) Promise.resolve(this.settings.onError(error, threadId)).catch(() => {});
      else
        console.error(
          threadId === undefined
            ? "Perdure:"
            : `Perdure, on thread ${JSON.stringify(threadId)}:`.replaceAll("%", "%%"),
          error,
        );
    } catch {
      // There is nobody left to tell, and a worker must outlive its listener's mistakes.
    }
  }
}
