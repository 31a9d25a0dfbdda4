import type { Stopper } from "../engine/stopper.ts";

const FIRST_POLL_MS = 2;
const LONGEST_POLL_MS = 200;

/** The calls of this process that wait for one thread. New inputs among them keep their order. */
export class WaitingRoom {
  /** The waiting inputs, first come first. */
  readonly line: Set<Waiter> = new Set();
  /** The thread's head when the line last moved. A pause after that belongs to a run that is ahead of it. */
  head = 0;
  /** The thread's head, while the line stands behind a paused run. */
  parkedAt: number | undefined = undefined;
  visitors = 0;
  /** How many of them go ahead of the line. */
  ahead = 0;
  readonly sleepers: Set<() => void> = new Set();

  /** Tells the sleepers that this process has released the thread. Other processes are noticed by polling. */
  ring(): void {
    for (const wake of [...this.sleepers]) wake();
  }
}

/** One call's stay in a waiting room. */
export class Waiter {
  readonly room: WaitingRoom;
  readonly #rooms: Map<string, WaitingRoom>;
  readonly #threadId: string;
  readonly #stopper: Stopper;
  #calledUp: Set<() => void> | undefined;
  #pollMs = FIRST_POLL_MS;

  constructor(rooms: Map<string, WaitingRoom>, threadId: string, stopper: Stopper) {
    this.room = rooms.get(threadId) ?? new WaitingRoom();
    this.#rooms = rooms.set(threadId, this.room);
    this.#threadId = threadId;
    this.#stopper = stopper;
    this.room.visitors++;
  }

  async reachFront(): Promise<void> {
    this.#calledUp = new Set();
    await this.#stopper.wait(undefined, this.#calledUp);
    this.#stopper.throwIfStopped();
  }

  /** Resolves when it is worth looking at the thread again. */
  async sleep(): Promise<void> {
    await this.#stopper.wait(this.#pollMs, this.room.sleepers);
    this.#pollMs = Math.min(this.#pollMs * 2, LONGEST_POLL_MS);
    this.#stopper.throwIfStopped();
  }

  leave(): void {
    const { line } = this.room;
    const [front, next] = line;
    line.delete(this);
    if (front === this) {
      this.room.parkedAt = undefined;
      if (next) for (const wake of next.#calledUp ?? []) wake();
    }
    if (--this.room.visitors === 0) this.#rooms.delete(this.#threadId);
  }
}
