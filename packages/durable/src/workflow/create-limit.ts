import type { Limit } from "@perdure/core";
import { GraphError } from "@perdure/core";
import {
  COUNT,
  checkOptions,
  MILLISECONDS,
  type OptionRules,
  optionsRule,
  quote,
  TEXT,
} from "@perdure/core/extend";
import PQueue from "p-queue";

export interface LimitOptions {
  /** How many attempts may be under way at once. */
  readonly concurrency?: number | undefined;
  /** At most `count` attempts begin in any span of `perMs` milliseconds. */
  readonly rate?: { readonly count: number; readonly perMs: number } | undefined;
}

const RULES: OptionRules<LimitOptions> = {
  concurrency: COUNT,
  rate: optionsRule<LimitOptions["rate"] & object>(
    "The rate",
    { count: [Number.isSafeInteger, "a whole number"], perMs: MILLISECONDS },
    ["count", "perMs"],
  ),
};

const named = new Map<string, readonly [settings: string, limit: Limit]>();

/**
 * A limit that nodes and tasks share, across all the runs of this process, by their option `limit`. Turns go in order
 * of arrival. The same name gives the same limit.
 *
 * @example
 * const quota = createLimit("model", { concurrency: 8, rate: { count: 500, perMs: 60_000 } });
 * const ask = task({ name: "ask", limit: quota }, (prompt: string) => model.ask(prompt));
 */
export function createLimit(name: string, options: LimitOptions): Limit {
  checkOptions("createLimit()", { name }, { name: TEXT }, ["name"]);
  checkOptions("createLimit()", options, RULES);
  const { concurrency = Infinity, rate } = options;
  if (rate) checkOptions("The rate", { count: rate.count }, { count: COUNT });
  const settings = [concurrency, rate?.count, rate?.perMs].join();
  const [earlier, known] = named.get(name) ?? [settings];
  if (earlier !== settings) {
    throw new GraphError(
      "INVALID_OPTION",
      `There is a limit ${quote(name)} with other settings already. Use that one, or another name.`,
    );
  }
  if (known) return known;

  const queue = new PQueue({
    concurrency,
    ...(rate && { intervalCap: rate.count, interval: rate.perMs, strict: true }),
  });
  const limit: Limit = {
    acquire: (signal) =>
      new Promise((grant, refuse) => {
        // Once it is the caller's turn an abort must not end it, as the caller's code may still be running.
        const waiting = new AbortController();
        const giveUp = (): void => waiting.abort(signal.reason);
        if (signal.aborted) giveUp();
        signal.addEventListener("abort", giveUp);
        const hold = (): Promise<void> =>
          new Promise((release) => {
            signal.removeEventListener("abort", giveUp);
            grant(() => release());
          });
        queue.add(hold, { signal: waiting.signal }).catch(refuse);
      }),
  };
  named.set(name, [settings, limit]);
  return limit;
}
