import { MAX_RECORD_LENGTH } from "@perdure/checkpoint";
import { type Tree, weigh } from "../values/tree.ts";
import { takeSnapshot } from "./snapshot.ts";
import { RECORD_OVERHEAD, type ThreadState } from "./thread-state.ts";

/** A log that replays in less than this is never worth a snapshot. */
const CHEAP_REPLAY = 8 * 1024;

/** A snapshot is written when replay costs this many times more, so snapshots add little to the log. */
const REPLAY_FACTOR = 4;

/** Escapes can make JSON this many times as long as the state's weight. */
const WORST_ESCAPING = 6;

/** Decides when a run writes a snapshot. */
export class SnapshotPolicy {
  /** The replay cost up to which none can be due, going by the state's last known weight. */
  #horizon = CHEAP_REPLAY;

  /** The state is weighed only when the log has outgrown its last weight, and at the end, in case it has shrunk. */
  isDue(state: ThreadState, ending: boolean): boolean {
    const { replayCost, snapshotCost } = state;
    if (replayCost <= (ending ? CHEAP_REPLAY : this.#horizon)) return false;
    const weight = weighState(state);
    const shrunk = snapshotCost > weight * WORST_ESCAPING;
    const storable = weight * WORST_ESCAPING < MAX_RECORD_LENGTH;
    // The weight is only an estimate, so the last snapshot's real size has a say as well.
    const limit = Math.max(CHEAP_REPLAY, weight * REPLAY_FACTOR, shrunk ? 0 : snapshotCost * 2);
    const due = storable && replayCost > limit;
    // A state that grows in step with its log would otherwise be weighed at every commit.
    this.#horizon = due ? limit : Math.max(limit, replayCost * 1.25);
    return due;
  }
}

/** About how many characters a snapshot would take. */
function weighState(state: ThreadState): number {
  const { progress, next } = state.frame ?? {};
  // Only subgraphs, `Send`s and results repeat parts of the state, so only then is it worth tracking what was seen.
  const seen =
    state.frames.size > 1 || progress?.length || next?.some(Array.isArray) ? new Set<Tree>() : undefined;
  let weight = 0;
  const { parts } = takeSnapshot(state, (tree) => {
    weight += RECORD_OVERHEAD / 4 + weigh(tree, seen);
  });
  return weight + parts.length * RECORD_OVERHEAD;
}
