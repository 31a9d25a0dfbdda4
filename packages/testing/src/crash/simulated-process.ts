import type { Saver } from "@perdure/checkpoint";
import { stateOfSaver } from "@perdure/core/extend";
import { type AnyGraph, createRuntime, type DurableRuntime } from "@perdure/durable";
import type { CallLog } from "./call-log.ts";
import { MortalCode } from "./mortal-code.ts";
import { type Fate, MortalSaver } from "./mortal-saver.ts";
import type { Script } from "./options.ts";

/** Short, so that a recovery uses up none of the run's own timeouts. No other process is there to take a lapsed lease. */
export const LEASE_MS = 50;
const NEVER_MS = 2 ** 31 - 1;

/** What outlives a crash. */
export interface Setting {
  readonly graph: AnyGraph;
  readonly script: Script;
  readonly world: unknown;
  readonly saver: Saver;
  readonly calls: CallLog;
  /** What the workers have reported. */
  readonly troubles: unknown[];
}

/** A real runtime that shares nothing with the one before it but the saver's contents and the world. */
export class SimulatedProcess {
  readonly runtime: DurableRuntime<{ graph: AnyGraph }>;
  /** Resolves at its death. */
  readonly death: Promise<undefined>;
  readonly #code: MortalCode;
  readonly #connection: MortalSaver;
  readonly #settleMs: number;

  constructor({ graph, script, world, saver, calls, troubles }: Setting, commit: Fate["commit"]) {
    const options = {
      graphs: { graph },
      context: script.context?.(world) as object | undefined,
      store: script.store?.(world),
      hooks: script.hooks?.(world),
      retry: script.retry,
      onError: (error: unknown) => void troubles.push(error),
      leaseMs: LEASE_MS,
      stuckAfterMs: NEVER_MS,
    };
    let died = (): void => {};
    this.death = new Promise((resolve) => {
      died = () => resolve(undefined);
    });
    this.#settleMs = script.settleMs;
    this.#code = new MortalCode(calls);
    this.#connection = new MortalSaver(saver, this.#code, calls, { commit, died });
    stateOfSaver(this.#connection.saver).probe = this.#code;
    this.runtime = createRuntime({ ...options, checkpointer: this.#connection.saver });
  }

  /** Leaves nothing of it that can act or keep the test's process alive. The saver is not told. */
  async bury(): Promise<void> {
    this.#code.dead = true;
    // These two end the timers at once. With a saver that never answers, they get no further.
    void this.runtime.stop({ timeoutMs: Infinity });
    for (const session of stateOfSaver(this.#connection.saver).sessions.values()) {
      session.stopper.dispose();
      void session.abandon(false);
    }
    await this.#connection.drained();
    await this.#code.layToRest(this.#settleMs);
  }
}
