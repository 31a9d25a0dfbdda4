import type { LogPosition } from "@perdure/checkpoint";
import type { ThreadState } from "../log/thread-state.ts";

const MOST_THREADS = 256;
const MOST_CHARACTERS = 32 * 1024 * 1024;
/** A shorter log is read about as quickly as it is looked up. */
const WORTH_KEEPING = 2048;

export interface CachedState extends LogPosition {
  readonly state: ThreadState;
}

/**
 * The threads that this process ran last, so that the next turn of a long conversation need not read its log
 * again. The claim tells whether an entry is still current.
 */
export class StateCache {
  readonly #entries = new Map<string, CachedState>();
  #characters = 0;

  /** Hands an entry over for good: a run changes the state that it is given. */
  take(threadId: string): CachedState | undefined {
    const entry = this.#entries.get(threadId);
    if (entry === undefined) return undefined;
    this.#entries.delete(threadId);
    this.#characters -= entry.state.replayCost;
    return entry;
  }

  put(threadId: string, generation: string, state: ThreadState): void {
    if (state.replayCost < WORTH_KEEPING) return;
    this.take(threadId);
    this.#entries.set(threadId, { generation, head: state.head, state });
    this.#characters += state.replayCost;
    for (const oldest of this.#entries.keys()) {
      if (this.#entries.size <= MOST_THREADS && this.#characters <= MOST_CHARACTERS) break;
      this.take(oldest);
    }
  }
}
