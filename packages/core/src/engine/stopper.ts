/** Callbacks by the signal that they wait for, so that any number of runs add one listener to it. */
const watchers = new WeakMap<AbortSignal, Set<Stopper>>();

function onAbort(this: AbortSignal): void {
  for (const stopper of watchers.get(this) ?? []) stopper.stop(this.reason);
}

/** Tells a run's parts that it must stop. Far cheaper than an `AbortController`, which most runs never need. */
export class Stopper {
  stopped: { readonly reason: unknown } | undefined = undefined;
  #listeners: Set<() => void> | undefined = undefined;
  #signal: AbortSignal | undefined = undefined;

  /** Stops when the signal aborts, until `unfollow`. */
  follow(signal: AbortSignal): void {
    if (signal.aborted) this.stop(signal.reason);
    this.#signal = signal;
    watchers.set(signal, (watchers.get(signal) ?? new Set<Stopper>()).add(this));
    signal.addEventListener("abort", onAbort);
  }

  unfollow(): void {
    const others = this.#signal && watchers.get(this.#signal);
    if (others?.delete(this) && others.size === 0) this.#signal?.removeEventListener("abort", onAbort);
  }

  stop(reason: unknown): void {
    if (this.stopped) return;
    this.stopped = { reason };
    for (const listener of this.#listeners ?? []) listener();
  }

  throwIfStopped(): void {
    if (this.stopped) throw this.stopped.reason;
  }

  listen(listener: () => void): void {
    this.#listeners ??= new Set();
    this.#listeners.add(listener);
  }

  ignore(listener: () => void): void {
    this.#listeners?.delete(listener);
  }

  /** Resolves after `ms`, or sooner if the run stops or a function in `wakers` is called. Leaves nothing behind. */
  wait(ms: number | undefined, wakers?: Set<() => void>): Promise<void> {
    if (this.stopped) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.ignore(wake);
        wakers?.delete(wake);
        resolve();
      };
      const timer = ms === undefined ? undefined : setTimeout(wake, ms);
      this.listen(wake);
      wakers?.add(wake);
    });
  }
}
