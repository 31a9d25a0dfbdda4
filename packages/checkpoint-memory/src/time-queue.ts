interface Slot<Entry> {
  readonly entry: Entry;
  readonly time: number;
  /** Its index in the heap. */
  at: number;
}

/** Entries by a time, earliest first. A binary heap that also removes from the middle, so it holds nothing stale. */
export class TimeQueue<Entry> {
  readonly #heap: Slot<Entry>[] = [];
  readonly #slots = new Map<Entry, Slot<Entry>>();

  /** Adds or moves an entry. A time of `Infinity`, which never comes, only removes it. */
  set(entry: Entry, time: number): void {
    this.delete(entry);
    if (time === Infinity) return;
    const slot = { entry, time, at: this.#heap.length };
    this.#slots.set(entry, slot);
    this.#heap.push(slot);
    this.#settle(slot);
  }

  delete(entry: Entry): void {
    const slot = this.#slots.get(entry);
    if (slot === undefined) return;
    const last = this.#heap.at(-1) as Slot<Entry>;
    this.#swap(slot, last);
    this.#heap.pop();
    this.#slots.delete(entry);
    if (last !== slot) this.#settle(last);
  }

  /** The earliest entry, if its time is not after `now`. It stays in the queue. */
  due(now: number): Entry | undefined {
    const first = this.#heap[0];
    return first !== undefined && first.time <= now ? first.entry : undefined;
  }

  #settle(slot: Slot<Entry>): void {
    for (let other = this.#outOfOrder(slot); other; other = this.#outOfOrder(slot)) this.#swap(slot, other);
  }

  /** The parent or child that the slot must change places with, if any. */
  #outOfOrder({ at, time }: Slot<Entry>): Slot<Entry> | undefined {
    const parent = at === 0 ? undefined : this.#heap[(at - 1) >> 1];
    if (parent !== undefined && parent.time > time) return parent;
    const left = this.#heap[2 * at + 1];
    const right = this.#heap[2 * at + 2];
    const child = left !== undefined && right !== undefined && right.time < left.time ? right : left;
    return child !== undefined && child.time < time ? child : undefined;
  }

  #swap(one: Slot<Entry>, other: Slot<Entry>): void {
    [one.at, other.at] = [other.at, one.at];
    this.#heap[one.at] = one;
    this.#heap[other.at] = other;
  }
}
