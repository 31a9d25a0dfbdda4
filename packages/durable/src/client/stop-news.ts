import type { Saver } from "@perdure/checkpoint";
import { patiently, Stopper } from "@perdure/core/extend";

const CHANNEL = "perdure/stopped";

/** News is best effort, so a waiter also looks by itself, ever less often. */
const FIRST_LOOK_MS = 500;
const LONGEST_LOOK_MS = 5000;

/** Tells those who wait, in any process, that a run on a thread has stopped. */
export class StopNews {
  readonly #saver: Saver;
  readonly #inBackground: (sending: Promise<void>) => void;
  readonly #listeners = new Map<string, Set<() => void>>();
  /** Tells this process's own news when it comes back through the saver. */
  readonly #source = crypto.randomUUID();
  #subscription: Promise<() => Promise<void>> | undefined;

  constructor(saver: Saver, inBackground: (sending: Promise<void>) => void) {
    this.#saver = saver;
    this.#inBackground = inBackground;
  }

  announce(threadId: string): void {
    this.#deliver(threadId);
    this.#inBackground(this.#saver.publish(CHANNEL, JSON.stringify([threadId, this.#source])));
  }

  /** Calls `look` whenever there may be news of the thread, until it finds something. */
  async watch<Found>(
    threadId: string,
    signal: AbortSignal | undefined,
    look: () => Promise<Found | undefined>,
  ): Promise<Found> {
    const [stopper, wakers] = [new Stopper(), new Set<() => void>()];
    let heard = false;
    const listener = (): void => {
      heard = true;
      for (const wake of wakers) wake();
    };
    const listeners = (this.#listeners.get(threadId) ?? new Set()).add(listener);
    this.#listeners.set(threadId, listeners);
    try {
      if (signal) stopper.followSignal(signal);
      this.#subscription ??= patiently(() => this.#subscribe());
      await stopper.race(this.#subscription);
      for (let ms = FIRST_LOOK_MS; ; ms = Math.min(ms * 2, LONGEST_LOOK_MS)) {
        heard = false;
        const found = await stopper.race(look());
        if (found !== undefined) return found;
        if (!heard) await stopper.wait(ms, wakers);
        stopper.throwIfStopped();
      }
    } finally {
      stopper.dispose();
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(threadId);
      if (this.#listeners.size === 0) this.#unsubscribe();
    }
  }

  #subscribe(): Promise<() => Promise<void>> {
    return this.#saver.subscribe(CHANNEL, (message) => {
      const [threadId, source]: [string, string] = JSON.parse(message);
      if (source !== this.#source) this.#deliver(threadId);
    });
  }

  /** A subscription would keep the process alive. */
  #unsubscribe(): void {
    this.#subscription?.then((end) => end()).catch(() => {});
    this.#subscription = undefined;
  }

  #deliver(threadId: string): void {
    for (const listener of this.#listeners.get(threadId) ?? []) listener();
  }
}
