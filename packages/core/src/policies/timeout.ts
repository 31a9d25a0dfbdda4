import type { Stopper } from "../engine/stopper.ts";
import { MILLISECONDS, type OptionRule, oneOf, optionsRule } from "../errors/check-options.ts";
import { NodeTimeoutError } from "../errors/graph-error.ts";

/** How long one attempt at a node or task may take, in milliseconds. */
export interface TimeoutPolicy {
  readonly runTimeout?: number | undefined;
  /** How long it may go without a sign of progress. */
  readonly idleTimeout?: number | undefined;
  /** What counts as progress: `runtime.heartbeat()` alone, or by default also chunks, tasks and subgraphs' steps. */
  readonly refreshOn?: "auto" | "heartbeat" | undefined;
}

/** A number is a `runTimeout`. */
export type Timeout = number | TimeoutPolicy;

const POLICY = optionsRule<TimeoutPolicy>("The timeout", {
  runTimeout: MILLISECONDS,
  idleTimeout: MILLISECONDS,
  refreshOn: oneOf("auto", "heartbeat"),
});

export const TIMEOUT: OptionRule = [
  (value) => MILLISECONDS[0](value) || POLICY[0](value),
  `${MILLISECONDS[1]}, or a timeout policy`,
];

/** Stops an attempt that takes too long. */
export class Watchdog {
  /** Stops it now if it is overdue, as it is after blocking the event loop. */
  readonly check: () => void;
  readonly #auto: boolean;
  #lastProgress = performance.now();

  /** While it is `excused`, it counts as making progress. */
  constructor(timeout: Timeout, name: string, stopper: Stopper, excused?: () => boolean) {
    const {
      runTimeout = Infinity,
      idleTimeout = Infinity,
      refreshOn,
    } = typeof timeout === "number" ? { runTimeout: timeout } : timeout;
    const start = this.#lastProgress;
    const due = (): number => Math.min(start + runTimeout, this.#lastProgress + idleTimeout);
    this.#auto = refreshOn !== "heartbeat";
    this.check = stopper.stopAfter(
      () => {
        if (excused?.()) this.noteProgress(true);
        return due() - performance.now();
      },
      () => {
        const ran = due() === start + runTimeout;
        return new NodeTimeoutError(
          name,
          ran ? "run" : "idle",
          ran ? runTimeout : idleTimeout,
          Math.round(performance.now() - start),
        );
      },
    );
  }

  noteProgress(heartbeat: boolean): void {
    if (heartbeat || this.#auto) this.#lastProgress = performance.now();
  }
}
