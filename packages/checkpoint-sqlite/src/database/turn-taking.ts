/** How often a caller that met a lock tries again. */
export const RETRY_MS = 1;

/** Long enough for every waiting process to try once. */
export const PAUSE_MS = 3;

const TURN_MS = 25;
const LONE_TURN_MS = 400;

/**
 * SQLite keeps no queue for its write lock, so a process that commits back to back could hold others off for
 * good. This tells such a writer when to pause: often while others are writing too, and seldom when alone.
 */
export class TurnTaking {
  #turnStart = 0;
  #lastLook = 0;
  #lastWrite = -Infinity;
  #dataVersion: number | undefined;

  /** `readDataVersion` gives a number that changes whenever another connection commits. */
  shouldPause(now: number, readDataVersion: () => number | undefined): boolean {
    if (now - this.#lastWrite >= PAUSE_MS) {
      this.#turnStart = now;
      this.#lastLook = now;
    }
    if (now - this.#lastLook < TURN_MS) return false;
    this.#lastLook = now;
    const previous = this.#dataVersion;
    this.#dataVersion = readDataVersion();
    if (previous === this.#dataVersion && now - this.#turnStart < LONE_TURN_MS) return false;
    this.#turnStart = now;
    return true;
  }

  /** Notes that the lock was just given up. */
  wrote(now: number): void {
    this.#lastWrite = now;
  }
}
