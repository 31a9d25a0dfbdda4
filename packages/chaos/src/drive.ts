import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import { inspect } from "node:util";
import type { Fault } from "./faults/plan-faults.ts";
import type { Striker } from "./faults/striker.ts";
import type { Story } from "./workload/plan-runs.ts";
import { type Caller, playStory } from "./workload/play-story.ts";

const MOST_OPEN_STORIES = 200;
/** The least time between two stories' starts. */
const PACE_MS = 12;
/** The same, while a fault is overdue: slow enough to keep runs for the later ones, and yet a trap needs traffic. */
const WAITING_PACE_MS = 150;

export interface Script {
  readonly stories: readonly Story[];
  readonly faults: readonly Fault[];
  /** How long no story may end before the rest are given up as lost. */
  readonly patienceMs: number;
}

/** Plays the stories, with the faults spread evenly among them. */
export async function drive(
  { stories, faults, patienceMs }: Script,
  parts: Omit<Caller, "signal">,
  striker: Striker,
): Promise<void> {
  const giveUp = new AbortController();
  const { signal } = giveUp;
  setMaxListeners(0, signal);
  const patience = globalThis.setTimeout(() => giveUp.abort(), patienceMs);
  const givenUp = new Promise((resolve) => signal.addEventListener("abort", resolve));
  const open = new Set<Promise<void>>();
  let [striking, due, struck] = [Promise.resolve(), 0, 0];

  for (const [index, story] of stories.entries()) {
    while (open.size >= MOST_OPEN_STORIES && !signal.aborted) await setTimeout(PACE_MS);
    if (signal.aborted) break;
    const playing: Promise<void> = playStory({ ...parts, signal }, story)
      .catch((error: unknown) => {
        if (!signal.aborted) parts.ledger.note("broke", { problem: `${story.runs[0]}: ${inspect(error)}` });
      })
      .then(() => {
        open.delete(playing);
        patience.refresh();
      });
    open.add(playing);
    // The last share of the stories has no fault of its own, and is there for the late ones to strike.
    while (due < Math.min(faults.length, Math.floor((index * (faults.length + 2)) / stories.length))) {
      const fault = faults[due++] as Fault;
      striking = striking.then(async () => {
        if (!signal.aborted) await striker.strike(fault);
        struck++;
      });
    }
    await setTimeout(struck < due ? WAITING_PACE_MS : PACE_MS);
  }
  await Promise.race([Promise.all(open), givenUp]);
  clearTimeout(patience);
  // A fault that comes after the last run would count, and test nothing.
  giveUp.abort();
  striker.hurry();
  await striking;
  await striker.calm();
}
