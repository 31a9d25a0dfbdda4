/** How long a thread counts as recent. */
const RECENT_MS = 5000;

/** The threads that this process has lately put in a queue or taken from one. */
export class RecentThreads {
  /** Oldest first. */
  readonly #times = new Map<string, number>();
  #prunedAt = 0;

  add(threadId: string): void {
    const now = performance.now();
    this.#times.delete(threadId);
    this.#times.set(threadId, now);
    if (now - this.#prunedAt < RECENT_MS) return;
    this.#prunedAt = now;
    for (const id of this.#times.keys()) {
      if (this.has(id)) return;
      this.#times.delete(id);
    }
  }

  has(threadId: string): boolean {
    return performance.now() - (this.#times.get(threadId) ?? -Infinity) < RECENT_MS;
  }
}
