import { RunControl } from "@perdure/core";
import { Stopper } from "@perdure/core/extend";

/** Drains the runs that share it: between steps and tasks, and out of any wait for a turn. */
export class Drain {
  readonly control: RunControl = new RunControl();
  readonly draining: Stopper = new Stopper();

  request(reason?: string): void {
    this.control.requestDrain(reason);
    this.draining.stop(reason);
  }
}

/** The runs that are under way in one worker, and the way for one of them to have the process to itself. */
export class Floor {
  #drain = new Drain();
  #closed = false;
  readonly #running = new Set<Promise<unknown>>();
  #reserved: Promise<void> | undefined;

  /** Drains the runs that are under way, and all that begin from now on. */
  close(): void {
    this.#closed = true;
    this.#drain.request();
  }

  /**
   * Does `work` beside the others. If it must be `alone`, they are drained first, and none begins until it has ended or has
   * called `share`. So if it kills the process, no other run is counted as having crashed.
   */
  async run<Result>(
    alone: boolean,
    work: (drain: Drain, share: () => void) => Promise<Result>,
  ): Promise<Result> {
    while (this.#reserved) await this.#reserved;
    let share = (): void => {};
    if (alone) {
      const reserved = new Promise<void>((resolve) => {
        share = () => {
          if (this.#reserved === reserved) this.#reserved = undefined;
          resolve();
        };
      });
      this.#reserved = reserved;
      this.#drain.request("to let one run go alone");
      if (!this.#closed) this.#drain = new Drain();
      await Promise.allSettled(this.#running);
    }
    const working = work(this.#drain, share);
    this.#running.add(working);
    try {
      return await working;
    } finally {
      this.#running.delete(working);
      share();
    }
  }
}
