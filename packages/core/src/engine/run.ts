import type { BaseStore, Cache } from "@perdure/checkpoint";
import { checkOptions } from "../errors/check-options.ts";
import { type Amounts, FORMAT_VERSION } from "../log/records.ts";
import { NOTHING_SPENT } from "../log/thread-state.ts";
import { AMOUNTS, addAmounts, overspending } from "../policies/budget.ts";
import { RunControl } from "../policies/run-control.ts";
import type { Session } from "../thread/session.ts";
import type { Attempt } from "./attempt.ts";
import { type Brakes, stopAtDeadline } from "./brakes.ts";
import type { Host } from "./host.ts";
import { randomId } from "./ids.ts";
import { nextTurn } from "./next-turn.ts";
import type { RunConfig } from "./run-config.ts";
import type { RunObserver } from "./run-events.ts";
import type { Stopper } from "./stopper.ts";

/** A run that never waits for anything real lets timers and I/O in this often, or no abort or renewal could happen. */
const TIME_SLICE_MS = 20;
/** With `durability: "async"`, the run waits once this many records are not committed yet. */
const ASYNC_LAG = 32;
/** With `durability: "exit"`, a commit is made early once this many characters are waiting. */
const EXIT_BUFFER = 16 * 1024 * 1024;

/** One call of a graph, once it has been checked. */
export interface Invocation {
  readonly config: RunConfig;
  readonly context: unknown;
  readonly brakes: Brakes;
  readonly store: BaseStore | undefined;
  readonly cache: Cache | undefined;
  readonly stopper: Stopper;
  readonly observer: RunObserver | undefined;
  /** The node or task that made the call, if one did. */
  readonly caller: Attempt | undefined;
  readonly host?: Host | undefined;
}

/** What all the graphs of one run share: its thread, its limits and its commits. */
export class Run {
  readonly root: Invocation;
  readonly session: Session | undefined;
  /** The time, as of the last step. */
  now: number = Date.now();
  /** Why the budget allows no further step or task, once it does not. */
  exhausted: Error | undefined = undefined;
  #control: RunControl | undefined;
  #id: string | undefined;
  #spent: Amounts = NOTHING_SPENT;
  #sliceStart = this.now;
  #turn: Promise<void> | undefined = undefined;
  #held: (() => void)[] = [];
  #delivered = 0;
  #heldToTheEnd: (() => void)[] | undefined = undefined;

  constructor(root: Invocation, session: Session | undefined, id: string | undefined = root.config.runId) {
    this.root = root;
    this.session = session;
    this.#id = id;
    this.#control = root.config.control;
  }

  get id(): string {
    this.#id ??= randomId();
    return this.#id;
  }

  get control(): RunControl {
    this.#control ??= new RunControl();
    return this.#control;
  }

  get drainReason(): string | undefined {
    return this.#control?.drainReason;
  }

  /** Sets the limits going, from what the thread has spent already. */
  start(): void {
    const { budget, deadline } = this.root.brakes;
    this.#spent = this.session?.state.spent ?? NOTHING_SPENT;
    this.exhausted = overspending(budget, this.#spent);
    if (this.root.config.deadline === undefined) stopAtDeadline(this.root.stopper, deadline);
  }

  /** Refuses a charge that the budget does not cover, unless it has been `incurred` already. */
  charge(amounts: Amounts, incurred: boolean): void {
    checkOptions("charge()", { amounts }, { amounts: AMOUNTS }, ["amounts"]);
    const total = addAmounts(this.#spent, amounts);
    const error = overspending(this.root.brakes.budget, incurred ? total : this.#spent, total);
    this.exhausted ??= error;
    if (error && !incurred) throw this.exhausted;
    this.#spent = total;
    this.session?.write({ v: FORMAT_VERSION, t: "charge", spent: total });
  }

  /** Holds an event back until what it tells of is committed, or `toTheEnd`, until the thread is released. */
  hold(deliver: () => void, toTheEnd: boolean): void {
    if (toTheEnd) this.#heldToTheEnd = [...(this.#heldToTheEnd ?? []), deliver];
    else this.#held.push(deliver);
  }

  /** Commits what has been recorded, as far as `durability` asks, then delivers the events that tell of it. */
  commit(durability: RunConfig["durability"] = this.root.config.durability): Promise<void> | undefined {
    const { session } = this;
    if (durability === "async" && session) {
      const committed = session.commit();
      // A failure stops the run through its stopper, and is thrown by the last commit.
      committed.catch(() => {});
      return this.#deliverAfter(session.uncommitted >= ASYNC_LAG ? committed : undefined);
    }
    return this.#deliverAfter(
      durability === "exit" && (session?.buffered ?? 0) < EXIT_BUFFER ? undefined : session?.commit(),
    );
  }

  /** Delivers all the events that are left, once the thread has been let go. */
  finish(released: Promise<void> | undefined): Promise<void> | undefined {
    if (this.#heldToTheEnd) this.#held = [...this.#heldToTheEnd, ...this.#held];
    return this.#deliverAfter(released);
  }

  /** Lets the event loop turn, if the run has kept it for long. All who ask meanwhile wait for the same turn, in order. */
  breathe(): Promise<void> | undefined {
    if (this.#turn || Math.abs(this.now - this.#sliceStart) < TIME_SLICE_MS) return this.#turn;
    this.#sliceStart = this.now;
    this.#turn = nextTurn().then(() => {
      this.#turn = undefined;
    });
    return this.#turn;
  }

  #deliverAfter(committed: Promise<void> | undefined): Promise<void> | undefined {
    if (this.#held.length === 0) return committed;
    // Graphs that run side by side hear of their commits in any order, so each delivers all that came before.
    const until = this.#delivered + this.#held.length;
    const deliver = (): void => {
      const due = this.#held.splice(0, until - this.#delivered);
      this.#delivered += due.length;
      for (const each of due) each();
    };
    return committed ? committed.then(deliver) : void deliver();
  }
}
