import { nextTurn } from "../engine/next-turn.ts";

/**
 * Hands one attempt the outcomes of its calls in the order in which they were recorded. Those of calls that
 * were under way together get a turn of the event loop each, live and on replay, so that a race ends alike.
 */
export class Delivery {
  /** How many have been handed over. A call that is made at this count depends on none that is still to come. */
  count = 0;
  readonly #recorded: readonly string[];
  readonly #ready = new Map<string, readonly [deliver: () => void, madeAt: number]>();
  #next = 0;

  constructor(recorded: readonly string[]) {
    this.#recorded = recorded;
  }

  /** What the call must wait for before its outcome is handed over, if anything. */
  turn(id: string, madeAt: number): Promise<void> | undefined {
    const idle = this.#ready.size === 0;
    if (idle && madeAt === this.count && (this.#recorded[this.#next] ?? id) === id) {
      this.#next++;
      this.count++;
      return undefined;
    }
    return new Promise((deliver) => {
      this.#ready.set(id, [deliver, madeAt]);
      if (idle) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    const arrivals = this.#ready.keys();
    while (this.#ready.size > 0) {
      const id = this.#recorded[this.#next] ?? (arrivals.next().value as string);
      if (this.#ready.get(id)?.[1] !== this.count) await nextTurn();
      this.#next++;
      // A recorded call that the code has not made by now waits for something else, and loses its place.
      const [deliver] = this.#ready.get(id) ?? [];
      if (deliver === undefined) continue;
      this.#ready.delete(id);
      this.count++;
      deliver();
    }
  }
}
