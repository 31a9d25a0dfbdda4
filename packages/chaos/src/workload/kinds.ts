/** More than a second, so that the run gives its thread up. */
export const SLEEP_MS = 1200;
export const NO_SIGNAL = "no signal";
export const FAILURE = "The run failed on purpose.";

export type RunKind =
  | "chain"
  | "fan"
  | "question"
  | "tasks"
  | "sleeper"
  | "signals"
  | "queued"
  | "failing"
  | "cancelled"
  | "transfer";

/** What must become of a run. A step named `book-` has an undo, and one named `write-` is a transaction. */
export interface Expected {
  readonly ends: "done" | "failed" | "cancelled";
  readonly steps: readonly string[];
  /** What its waits give, in order. */
  readonly receives?: (run: string) => string[];
}

export const KINDS: Readonly<Record<RunKind, Expected>> = {
  chain: { ends: "done", steps: ["a", "b", "c", "d", "e"] },
  fan: { ends: "done", steps: ["a", "b", "c", "d", "e"] },
  question: { ends: "done", steps: ["a", "b"], receives: (run) => [`${run} answer`] },
  tasks: { ends: "done", steps: ["book-1", "b", "c", "d"] },
  sleeper: { ends: "done", steps: ["a", "b"] },
  signals: { ends: "done", steps: ["a", "b"], receives: (run) => [`${run} 0`, `${run} 1`, NO_SIGNAL] },
  queued: { ends: "done", steps: ["a", "b"], receives: (run) => [`${run} 0`] },
  failing: { ends: "failed", steps: ["book-1", "book-2"] },
  cancelled: { ends: "cancelled", steps: ["book-1", "book-2"] },
  transfer: { ends: "done", steps: ["write-1", "a", "write-2"] },
};
