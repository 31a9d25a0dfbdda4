/**
 * Keeps calls in the order in which they were made, though each first takes its own time to encrypt or decrypt. A
 * call waits until the one before it in its lane has been passed on, and not for that one's answer.
 */
export class Lanes<Lane> {
  /** When each lane's last call will have been passed on, or have failed. */
  readonly #last = new Map<Lane, Promise<unknown>>();

  /** For a call with nothing to prepare. */
  pass<Result>(lane: Lane, send: () => Promise<Result>): Promise<Result> {
    return this.#last.has(lane) ? this.passWhen(lane, Promise.resolve(), send) : send();
  }

  passWhen<Prepared, Result>(
    lane: Lane,
    preparing: Promise<Prepared>,
    send: (prepared: Prepared) => Result | Promise<Result>,
  ): Promise<Result> {
    const sent = Promise.allSettled([this.#last.get(lane), preparing]).then(async () => ({
      answer: send(await preparing),
    }));
    const leave = (): void => void (this.#last.get(lane) === last && this.#last.delete(lane));
    const last: Promise<void> = sent.then(leave, leave);
    this.#last.set(lane, last);
    return sent.then(({ answer }) => answer);
  }

  /** Resolves when the calls that were made so far have all been passed on. */
  async drain(): Promise<void> {
    await Promise.all(this.#last.values());
  }
}
