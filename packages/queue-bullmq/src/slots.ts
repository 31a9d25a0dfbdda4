/** A worker's room for threads, which the queues of all its graphs share. Those that wait get it in turn. */
export class Slots {
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  /** Waits for one slot, and takes up to `most`. Tells how many. */
  async take(most: number): Promise<number> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    const more = Math.min(most - 1, this.#free);
    this.#free -= more;
    return 1 + more;
  }

  release(): void {
    const next = this.#waiting.shift();
    if (next) next();
    else this.#free++;
  }
}
