import { Dice } from "../dice.ts";
import { KINDS, type RunKind } from "./kinds.ts";

const RUNS_ON_A_SHARED_THREAD = 3;

/** One thread's runs, and the choices that its caller makes. */
export interface Story {
  readonly kind: RunKind;
  readonly runs: readonly string[];
  /** Each start is made twice at once under one key, and again when the run has ended. */
  readonly repeatsStart: boolean;
  /** Signals are sent before the start, and not once the run waits. */
  readonly signalsFirst: boolean;
  readonly cancelAfterMs: number;
}

/** Stories with `count` runs in all. The kinds come in shuffled rounds, so that a small plan has each of them. */
export function planRuns(seed: number, count: number, hasTransactions: boolean): Story[] {
  const dice = new Dice(seed, "runs");
  const kinds = (Object.keys(KINDS) as RunKind[]).filter((kind) => hasTransactions || kind !== "transfer");
  const stories: Story[] = [];
  for (let planned = 0, round: RunKind[] = []; planned < count; ) {
    if (round.length === 0) round = dice.shuffled(kinds);
    const kind = round.pop() as RunKind;
    const length = Math.min(kind === "queued" ? RUNS_ON_A_SHARED_THREAD : 1, count - planned);
    stories.push({
      kind,
      runs: Array.from({ length }, () => `${kind}-${planned++}`),
      repeatsStart: dice.below(4) === 0,
      signalsFirst: dice.below(2) === 0,
      cancelAfterMs: dice.below(4) ** 2 * 40,
    });
  }
  return stories;
}
