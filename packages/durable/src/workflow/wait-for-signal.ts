import type { StoredEntry } from "@perdure/checkpoint";
import {
  ANYTHING,
  checkOptions,
  decode,
  type OptionRule,
  type OptionRules,
  requireAttempt,
  type Session,
  TIME_LEFT,
} from "@perdure/core/extend";
import { signalPrefix, takenKey } from "../storage/entries.ts";
import { waitAsTask } from "./waiting.ts";

export interface SignalWaitOptions<Fallback = undefined> {
  /** Milliseconds from when the wait begins, after which it gives `onTimeout`. */
  readonly timeout?: number | undefined;
  /** By default `undefined`. It must be storable. */
  readonly onTimeout?: Fallback;
}

/** Short enough for an entry's key, however it is escaped. */
export const SIGNAL_NAME: OptionRule = [
  (value) => typeof value === "string" && value !== "" && JSON.stringify(value).length <= 258,
  "a string of 1 to 256 characters",
];

const RULES: OptionRules<SignalWaitOptions> = { timeout: TIME_LEFT, onTimeout: ANYTHING };

/** For each tenure of a thread: the last look for a signal, and the keys that have been taken, which may not be committed yet. */
const takers = new WeakMap<Session, { last: Promise<unknown>; readonly taken: Set<string> }>();

/**
 * Gives the value of the thread's oldest signal of this name, and waits for one, holding no process, if there is none.
 * Each signal is taken by one call. `Value` is the caller's word for what was sent, and is not checked.
 */
export function waitForSignal<Value = unknown>(name: string): Promise<Value>;
export function waitForSignal<Value = unknown, Fallback = Value>(
  name: string,
  options: SignalWaitOptions<Fallback> & { readonly onTimeout: Fallback },
): Promise<Value | Fallback>;
export function waitForSignal<Value = unknown, Fallback = undefined>(
  name: string,
  options: SignalWaitOptions<Fallback>,
): Promise<Value | Fallback>;
export async function waitForSignal(
  name: string,
  options: SignalWaitOptions<unknown> = {},
): Promise<unknown> {
  checkOptions("waitForSignal()", { name }, { name: SIGNAL_NAME }, ["name"]);
  checkOptions("waitForSignal()", options, RULES);
  requireAttempt("waitForSignal()");
  return await waitAsTask(
    "waitForSignal()",
    options.timeout,
    name,
    async ({ attempt, session, until, note }) => {
      const found = await takeSignal(session, name, (value) => {
        attempt.stopper.throwIfStopped();
        attempt.job.settle?.(value);
      });
      if (found) return found.value;
      if (until <= session.clock.now) return options.onTimeout;
      note();
      return attempt.suspend();
    },
  );
}

/** Removes the oldest signal in the very commit in which `record` writes the call's result. Calls take turns. */
function takeSignal(
  session: Session,
  name: string,
  record: (value: unknown) => void,
): Promise<{ value: unknown } | undefined> {
  const taker = takers.get(session) ?? { last: Promise.resolve(), taken: new Set<string>() };
  takers.set(session, taker);
  const take = async (): Promise<{ value: unknown } | undefined> => {
    for (let entry: StoredEntry | undefined; ; ) {
      [entry] = await session.entries({ prefix: signalPrefix(name), after: entry?.position, limit: 1 });
      if (entry === undefined) return undefined;
      const { key } = entry;
      const repeated =
        taker.taken.has(key) || (await session.entries({ key: takenKey(key), limit: 1 })).length > 0;
      const value = repeated ? undefined : decode(JSON.parse(entry.value));
      if (!repeated) record(value);
      session.stage(key);
      if (repeated) continue;
      session.stage(takenKey(key), "");
      taker.taken.add(key);
      session.singleUses++;
      return { value };
    }
  };
  const taking = taker.last.then(take, take);
  taker.last = taking;
  return taking;
}
