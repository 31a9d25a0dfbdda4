/** Stoppers by the signal that they follow, so that any number of runs add one listener to it. */
const followers = new WeakMap<AbortSignal, Set<Stopper>>();

/** Timers overflow above this. */
const LONGEST_TIMER = 2 ** 31 - 1;

function onAbort(this: AbortSignal): void {
  for (const stopper of followers.get(this) ?? []) stopper.stop(this.reason);
}

/** Tells a piece of work that it must stop. Far cheaper than an `AbortController`, which most work never needs. */
export class Stopper {
  stopped: { readonly reason: unknown } | undefined = undefined;
  /** Nobody waits for the user's code any more, and whatever it returns is dropped. */
  abandoned = false;
  #listeners: Set<() => void> | undefined = undefined;
  #cleanUps: (() => void)[] | undefined = undefined;
  #giveUp: ((reason: unknown) => void) | undefined = undefined;

  /** A `gentle` stop asks the user's code to end and waits for it. A later one that is not gentle still counts. */
  stop(reason: unknown, gentle = false): void {
    if (this.abandoned || (this.stopped && gentle)) return;
    this.stopped ??= { reason };
    this.abandoned = !gentle;
    for (const listener of this.#listeners ?? []) listener();
    if (!gentle) this.#giveUp?.(reason);
  }

  throwIfStopped(): void {
    if (this.stopped) throw this.stopped.reason;
  }

  /** Calls the listener at each stop, at once if there has been one. Returns the way to end that. */
  listen(listener: () => void): () => void {
    this.#listeners ??= new Set();
    this.#listeners.add(listener);
    if (this.stopped) listener();
    return () => this.#listeners?.delete(listener);
  }

  /** Stops as `leader` does, until `dispose`. */
  follow(leader: Stopper): this {
    this.#later(leader.listen(() => this.stop(leader.stopped?.reason, !leader.abandoned)));
    return this;
  }

  /** Does `work` with a stopper of its own, which follows this one for that long. */
  async follower<Result>(work: (stopper: Stopper) => Promise<Result>): Promise<Result> {
    const stopper = new Stopper().follow(this);
    try {
      return await work(stopper);
    } finally {
      stopper.dispose();
    }
  }

  followSignal(signal: AbortSignal): void {
    if (signal.aborted) this.stop(signal.reason);
    const all = (followers.get(signal) ?? new Set<Stopper>()).add(this);
    followers.set(signal, all);
    signal.addEventListener("abort", onAbort);
    this.#later(() => {
      if (all.delete(this) && all.size === 0) signal.removeEventListener("abort", onAbort);
    });
  }

  /** Stops once `timeLeft` is used up, which may grow in the meantime. Returns the check, to make it early. */
  stopAfter(timeLeft: () => number, reason: () => unknown): () => void {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const check = (): void => {
      const left = timeLeft();
      clearTimeout(timer);
      if (left <= 0) this.stop(reason());
      else timer = setTimeout(check, Math.min(left, LONGEST_TIMER));
    };
    this.#later(() => clearTimeout(timer));
    check();
    return check;
  }

  /** Removes its listeners from others, and its timers. */
  dispose(): void {
    for (let cleanUp = this.#cleanUps?.pop(); cleanUp; cleanUp = this.#cleanUps?.pop()) cleanUp();
  }

  /** Settles as the user's promise does, or rejects as soon as the work is abandoned. One at a time. */
  race<Value>(promise: PromiseLike<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      this.#giveUp = reject;
      promise.then(resolve, reject);
      if (this.abandoned) reject(this.stopped?.reason);
    });
  }

  /** Resolves after `ms`, or sooner if the work stops or a function in `wakers` is called. Leaves nothing behind. */
  wait(ms: number | undefined, wakers?: Set<() => void>): Promise<void> {
    if (this.stopped) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        ignore();
        wakers?.delete(wake);
        resolve();
      };
      const timer = ms === undefined ? undefined : setTimeout(wake, Math.min(ms, LONGEST_TIMER));
      const ignore = this.listen(wake);
      wakers?.add(wake);
    });
  }

  /** Whether an error is only the code's way of giving in to this stop. */
  explains(error: unknown): boolean {
    const { name, cause } = Object(error) as Partial<Error>;
    return (
      this.stopped !== undefined &&
      (error === this.stopped.reason || cause === this.stopped.reason || name === "AbortError")
    );
  }

  #later(cleanUp: () => void): void {
    this.#cleanUps ??= [];
    this.#cleanUps.push(cleanUp);
  }
}
