import { setImmediate } from "node:timers";
import { Failure } from "./failure.ts";

/** A call's deadline has passed. */
export class Silence extends Failure {}

/** The deadlines of calls that share a connection. A call also gets the extra time of those that it waits behind. */
export class Deadlines {
  readonly #timeoutMs: number;
  #extraMs = 0;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  /** Settles as `result` does, or rejects with `Silence`. */
  limit<Result>(result: Promise<Result>, extraMs: number): Promise<Result> {
    this.#extraMs += extraMs;
    const ms = this.#timeoutMs + this.#extraMs;
    let timer: NodeJS.Timeout;
    return new Promise<Result>((resolve, reject) => {
      timer = setTimeout(() => {
        const message = `Redis did not answer in ${ms} ms. Check the server and the network, or raise timeoutMs.`;
        // If it was this process that stood still, the answer is waiting, and is read before this runs.
        setImmediate(reject, new Silence("STORAGE_UNAVAILABLE", message));
      }, ms);
      result.then(resolve, reject);
    }).finally(() => {
      clearTimeout(timer);
      this.#extraMs -= extraMs;
    });
  }
}
