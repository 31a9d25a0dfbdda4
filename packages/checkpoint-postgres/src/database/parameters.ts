/** Gathers the values of a statement that is put together from pieces. */
export class Parameters {
  readonly all: unknown[] = [];

  /** Adds a value, and returns its placeholder. */
  add(value: unknown): string {
    return `$${this.all.push(value)}`;
  }

  /** A `LIMIT` clause, for a count that may be `Infinity`. */
  limit(count: number): string {
    return `LIMIT ${count === Infinity ? "ALL" : this.add(count)}`;
  }
}
