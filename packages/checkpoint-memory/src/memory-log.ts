import type { AppendRequest, CompactRequest, LogRecord } from "@perdure/checkpoint";

/** A stretch of the log that one lease wrote, linked to the stretch before it. */
interface Stretch {
  readonly token: string;
  /** The head at which it began. */
  readonly after: number;
  readonly previous: Stretch | undefined;
}

/** One thread's records, in order. Compaction leaves gaps in their numbers. */
export class MemoryLog {
  #records: LogRecord[] = [];
  #lastStretch: Stretch | undefined;

  append({ token, head, records }: AppendRequest): void {
    if (this.#lastStretch?.token !== token) {
      this.#lastStretch = { token, after: head, previous: this.#lastStretch };
    }
    let seq = head;
    for (const data of records) this.#records.push({ seq: ++seq, data });
  }

  /** Whether the request's token wrote its records at its numbers. */
  holds({ token, head, records }: AppendRequest): boolean {
    let stretch = this.#lastStretch;
    while (stretch !== undefined && stretch.after >= head + records.length) stretch = stretch.previous;
    if (stretch?.token !== token || stretch.after > head) return false;
    const start = this.#indexOf(head + 1);
    return records.every((data, offset) => this.#records[start + offset]?.data === data);
  }

  /** Up to `limit` records numbered from `first` to `last`, from either end. */
  read(first: number, last: number, limit: number, backward: boolean): LogRecord[] {
    const start = this.#indexOf(first);
    const end = this.#indexOf(last + 1);
    return backward
      ? this.#records.slice(Math.max(start, end - limit), end).reverse()
      : this.#records.slice(start, Math.min(end, start + limit));
  }

  compact({ remove, put }: CompactRequest): void {
    const slots: (LogRecord | undefined)[] = [...this.#records];
    for (const [first, last] of remove) slots.fill(undefined, this.#indexOf(first), this.#indexOf(last + 1));
    const bySeq = new Map<number, LogRecord>();
    for (const record of [...slots, ...put]) {
      if (record !== undefined) bySeq.set(record.seq, { seq: record.seq, data: record.data });
    }
    this.#records = [...bySeq.values()].sort((a, b) => a.seq - b.seq);
    // Appends of an earlier generation cannot be repeated.
    this.#lastStretch = undefined;
  }

  /** The index of the first record numbered `seq` or more. */
  #indexOf(seq: number): number {
    let low = 0;
    let high = this.#records.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#records[middle] as LogRecord).seq < seq) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
