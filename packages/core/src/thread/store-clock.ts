/** The saver's clock, by which all waits go, as this process can know it from one reading. */
export class StoreClock {
  readonly #reading: number;
  readonly #askedAt: number;
  readonly #answeredAt = performance.now();

  /** `askedAt` is the `performance.now()` from before the call that has just given the reading. */
  constructor(reading: number, askedAt: number) {
    this.#reading = reading;
    this.#askedAt = askedAt;
  }

  /** A time that has certainly come. */
  get now(): number {
    return this.#reading + Math.floor(performance.now() - this.#answeredAt);
  }

  /** A time that is certainly `ms` from now or later. */
  after(ms: number): number {
    return Math.ceil(this.#reading + 1 + performance.now() - this.#askedAt + ms);
  }
}
