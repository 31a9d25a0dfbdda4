import type { Stopper } from "../engine/stopper.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { Call } from "../log/frame.ts";
import type { JournaledCall } from "./journaled-call.ts";

/** How long a call that may be new waits for the code to make the recorded calls that it could be mistaken for. */
const GRACE_MS = 1000;

/** Matches one attempt's calls of one name, which have no key of their own, with the journal's. */
export class CallGroup {
  /** How many of them are under way. */
  inFlight = 0;
  #latest: JournaledCall | undefined;
  readonly #name: string;
  readonly #byPrint = new Map<string | undefined, Call[]>();
  /** The last to begin comes first. */
  readonly #inOrder: Call[];
  /** After `updateState`, only the same arguments make the same call. */
  readonly #unclaimed = new Set<Call>();
  /** The arguments of recorded calls that were matched by their order alone. */
  readonly #assumed = new Set<string | undefined>();
  readonly #waiting = new Set<() => void>();
  /** Calls that were made in turn have come in another order, which therefore says nothing any more. */
  #reordered = false;
  #count: number;

  constructor(name: string, recorded: readonly Call[], stateful: boolean) {
    const calls = recorded.toSorted((a, b) => Number.parseInt(b.id, 10) - Number.parseInt(a.id, 10));
    this.#name = name;
    this.#count = Number.parseInt(calls[0]?.id ?? "-1", 10) + 1;
    for (const call of calls) {
      const same = this.#byPrint.get(call.print);
      if (same) same.push(call);
      else this.#byPrint.set(call.print, [call]);
    }
    this.#inOrder = calls;
    for (const call of calls) if (!call.stale || stateful) this.#unclaimed.add(call);
  }

  /** Counts a call as under way. If others are, all but the latest of those have been marked so already. */
  takeOff(call: JournaledCall): void {
    if (this.inFlight++ > 0) for (const each of [this.#latest, call]) each?.join();
    this.#latest = call;
  }

  /** The recorded call that these arguments belong to, or else the number of a new one. */
  match(print: string, stopper: Stopper): Call | number | Promise<Call | number> {
    const same = this.#byPrint.get(print)?.pop();
    const first = this.#firstUnclaimed();
    if (same && first && same !== first && !first.together && !same.stale) this.#reordered = true;
    if (same) return this.#claim(same);
    if (this.#assumed.has(print) || (first && this.#reordered)) throw this.#ambiguous();
    if (first === undefined) return this.#count++;
    return first.together ? this.#matchLater(stopper) : this.#assume(first);
  }

  async #matchLater(stopper: Stopper): Promise<Call | number> {
    const alone = this.#waiting.size === 0;
    await stopper.wait(GRACE_MS, this.#waiting);
    stopper.throwIfStopped();
    const [only, another] = this.#unclaimed;
    if (only === undefined) return this.#count++;
    if (another || !alone || this.#waiting.size > 0) throw this.#ambiguous();
    return this.#assume(only);
  }

  #firstUnclaimed(): Call | undefined {
    while (this.#inOrder.length > 0 && !this.#unclaimed.has(this.#inOrder.at(-1) as Call))
      this.#inOrder.pop();
    return this.#inOrder.at(-1);
  }

  #assume(call: Call): Call {
    const same = this.#byPrint.get(call.print) as Call[];
    same.splice(same.lastIndexOf(call), 1);
    this.#assumed.add(call.print);
    return this.#claim(call);
  }

  #claim(call: Call): Call {
    this.#unclaimed.delete(call);
    if (this.#unclaimed.size === 0) for (const wake of this.#waiting) wake();
    return call;
  }

  #ambiguous(): GraphError {
    return new GraphError(
      "AMBIGUOUS_CALL",
      `The calls of ${quote(this.#name)} differ from those that were recorded, in their order or their arguments, so ` +
        "it cannot be told which result is whose. Give the task a key, or the same arguments each time.",
      { node: this.#name },
    );
  }
}
