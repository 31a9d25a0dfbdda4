import type { Saver } from "@perdure/checkpoint";
import type { Attempt } from "../engine/attempt.ts";
import { hasMethod, type OptionRule } from "../errors/check-options.ts";
import { LeaseKeeper } from "./lease-keeper.ts";
import type { Session } from "./session.ts";
import { StateCache } from "./state-cache.ts";
import type { WaitingRoom } from "./waiting-room.ts";

export const SAVER: OptionRule = hasMethod(
  "claim",
  "a Perdure saver, such as MemorySaver from @perdure/checkpoint-memory",
);

/** How a crash test follows the user's code in a process that it simulates. */
export interface Probe {
  /** Stands in for each call of a node, router, error handler or task. */
  around(attempt: Attempt, call: () => unknown): unknown;
  /** Stands in for the release of a turn at a limit, which would outlive such a process. */
  turn(release: () => void): () => void;
}

/** What all the runs of this process that use one saver share. */
export class SaverState {
  readonly saver: Saver;
  readonly cache: StateCache = new StateCache();
  /** The threads that this process holds. */
  readonly sessions: Map<string, Session> = new Map();
  /** For the threads that someone is waiting for. */
  readonly rooms: Map<string, WaitingRoom> = new Map();
  probe: Probe | undefined = undefined;
  readonly #keepers = new Map<number, LeaseKeeper>();

  constructor(saver: Saver) {
    this.saver = saver;
  }

  keeperOf(leaseMs: number): LeaseKeeper {
    const keeper = this.#keepers.get(leaseMs) ?? new LeaseKeeper(this.saver, leaseMs);
    this.#keepers.set(leaseMs, keeper);
    return keeper;
  }
}

const states = new WeakMap<Saver, SaverState>();

export function stateOfSaver(saver: Saver): SaverState {
  const state = states.get(saver) ?? new SaverState(saver);
  states.set(saver, state);
  return state;
}
