import type { ThreadHeader } from "@perdure/checkpoint";
import { Stopper } from "@perdure/core/extend";
import type { Hub } from "../hub.ts";
import { SCHEDULE_GRAPH } from "../schedules/schedule.ts";

const PAGE = 200;
/** A pass that has found so many ends, and the next follows soon. */
const MOST_A_PASS = 2000;
/** However long a pass takes, the pause after it is this many times longer. */
const REST_FACTOR = 10;
/** How long a thread that was left alone stays so, unless it changes. */
const LEFT_ALONE_MS = 30_000;

const ENDS = ["done", "failed", "aborted"];

const stampOf = ({ generation, head, mail }: ThreadHeader): string => `${generation}/${head}/${mail}`;

/** Finds the threads that are due, whatever became of their jobs, and dispatches those that this worker may be able to tend. */
export class Sweeper {
  readonly #hub: Hub;
  readonly #isBusy: (threadId: string) => boolean;
  readonly #stopper = new Stopper();
  readonly #leftAlone = new Map<string, readonly [stamp: string, until: number]>();
  readonly #ended: Promise<void>;
  /** Where the last pass ended early, so that a backlog hides none of the threads behind it. */
  #cursor: string | undefined;

  constructor(hub: Hub, isBusy: (threadId: string) => boolean) {
    this.#hub = hub;
    this.#isBusy = isBusy;
    this.#ended = this.#keepSweeping();
  }

  /** Passes over a thread for as long as it is as in this header. */
  leaveAlone(header: ThreadHeader): void {
    this.#leftAlone.delete(header.threadId);
    this.#leftAlone.set(header.threadId, [stampOf(header), performance.now() + LEFT_ALONE_MS]);
  }

  stop(): Promise<void> {
    this.#stopper.stop(undefined);
    return this.#ended;
  }

  /** One pass. Tells whether it ended before the due threads did. */
  async sweep(): Promise<boolean> {
    const { saver, catalog } = this.#hub;
    for (const [threadId, [, until]] of this.#leftAlone) {
      if (until > performance.now()) break;
      this.#leftAlone.delete(threadId);
    }
    let [found, cursor] = [0, this.#cursor];
    do {
      const page = await saver.list({ due: true, limit: PAGE, cursor });
      if (this.#stopper.stopped) return false;
      for (const header of page.threads) {
        const { threadId, graph, version, status } = header;
        const known =
          graph === SCHEDULE_GRAPH || (catalog.stored(graph)?.program.version ?? 0) >= (version ?? 1);
        // Once a run has ended, what is due may be the next in the queue, which may be for another graph.
        if (!known && !ENDS.includes(status) && !(status === "new" && graph === null)) continue;
        if (this.#isBusy(threadId) || this.#leftAlone.get(threadId)?.[0] === stampOf(header)) continue;
        const abandoned = header.leaseExpiresAt !== null;
        this.#hub.dispatch({ threadId, graph: known ? graph : null, swept: true, abandoned });
        found++;
      }
      ({ cursor } = page);
    } while (cursor !== undefined && found < MOST_A_PASS);
    this.#cursor = cursor;
    return cursor !== undefined;
  }

  async #keepSweeping(): Promise<void> {
    const { pollMs } = this.#hub.settings;
    while (!this.#stopper.stopped) {
      const start = performance.now();
      let pause = pollMs;
      try {
        const more = await this.sweep();
        pause = Math.max(
          more ? pollMs / 10 : pollMs,
          Math.min((performance.now() - start) * REST_FACTOR, pollMs * 3),
        );
      } catch (error) {
        if (!this.#stopper.stopped) this.#hub.report(error);
      }
      await this.#stopper.wait(pause);
    }
  }
}
