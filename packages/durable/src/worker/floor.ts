import { RunControl } from "@perdure/core";

/** The runs that are under way in one worker, and the way for one of them to have the process to itself. */
export class Floor {
  #control = new RunControl();
  #closed = false;
  readonly #running = new Set<Promise<unknown>>();
  #reserved: Promise<void> | undefined;

  /** Drains the runs that are under way, and all that begin from now on. */
  close(): void {
    this.#closed = true;
    this.#control.requestDrain();
  }

  /**
   * Does `work` beside the others. If it must be `alone`, they are drained first, and none begins until it has ended or has
   * called `share`. So if it kills the process, no other run is counted as having crashed.
   */
  async run<Result>(
    alone: boolean,
    work: (control: RunControl, share: () => void) => Promise<Result>,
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
      this.#control.requestDrain("to let one run go alone");
      if (!this.#closed) this.#control = new RunControl();
      await Promise.allSettled(this.#running);
    }
    const working = work(this.#control, share);
    this.#running.add(working);
    try {
      return await working;
    } finally {
      this.#running.delete(working);
      share();
    }
  }
}
