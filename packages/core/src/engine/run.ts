import type { Session } from "../thread/session.ts";
import type { Attempt } from "./attempt.ts";
import type { Brakes } from "./brakes.ts";
import type { RunConfig } from "./run-config.ts";
import type { RunEvent, RunObserver } from "./run-events.ts";
import type { Stopper } from "./stopper.ts";

/** A run that never waits for anything real lets timers and I/O in this often, or no abort or renewal could happen. */
const TIME_SLICE_MS = 20;

// Taken now, so that a test's fake timers do not hold runs up.
const defer: (callback: () => void) => unknown = globalThis.setImmediate ?? setTimeout;

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => defer(resolve));
}

/** What a caller asked for, once it has been checked. */
export interface Call {
  readonly config: RunConfig;
  readonly context: unknown;
  readonly brakes: Brakes;
  readonly stopper: Stopper;
  readonly observer: RunObserver | undefined;
  /** The node that made the call, if one did. */
  readonly caller: Attempt | undefined;
}

/** What all the parts of one run share: its options, its thread and its events. */
export class Run implements Call {
  readonly config: RunConfig;
  readonly context: unknown;
  readonly brakes: Brakes;
  readonly stopper: Stopper;
  readonly observer: RunObserver | undefined;
  readonly caller: Attempt | undefined;
  readonly session: Session | undefined;
  /** The time, as of the last step. */
  now: number = Date.now();
  #sliceStart = this.now;
  #held: RunEvent[] = [];

  constructor(call: Call, session: Session | undefined, brakes: Brakes = call.brakes) {
    this.config = call.config;
    this.context = call.context;
    this.brakes = brakes;
    this.stopper = call.stopper;
    this.observer = call.observer;
    this.caller = call.caller;
    this.session = session;
  }

  get threadId(): string | undefined {
    return this.session?.thread.threadId;
  }

  /** Holds an event until the next commit. */
  emit(event: RunEvent): void {
    if (this.observer) this.#held.push(event);
  }

  /** Commits what has been recorded, then delivers the events that tell of it. */
  commit(release = false): Promise<void> | undefined {
    const committed = this.session?.commit(release);
    const events = this.#held;
    if (events.length === 0) return committed;
    this.#held = [];
    const deliver = (): void => {
      for (const event of events) this.observer?.notify(event);
    };
    return committed ? committed.then(deliver) : void deliver();
  }

  /** What the run must wait for between two steps, if anything. */
  breathe(): Promise<void> | undefined {
    if (Math.abs(this.now - this.#sliceStart) < TIME_SLICE_MS) return this.observer?.whenReady(this.stopper);
    this.#sliceStart = this.now;
    return nextTurn().then(() => this.observer?.whenReady(this.stopper));
  }
}
