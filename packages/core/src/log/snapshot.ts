import { MAX_RECORD_LENGTH } from "@perdure/checkpoint";
import { type Tree, weigh } from "../values/tree.ts";
import type { Frame } from "./frame.ts";
import {
  FORMAT_VERSION,
  type FrameDump,
  type SnapshotRecord,
  type StoredRun,
  type StoredTarget,
} from "./records.ts";
import { RECORD_OVERHEAD, type ThreadState, withValue } from "./thread-state.ts";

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
    this.#horizon = Math.max(CHEAP_REPLAY, weight * REPLAY_FACTOR, shrunk ? 0 : snapshotCost * 2);
    if (storable) return replayCost > this.#horizon;
    this.#horizon = replayCost * 2;
    return false;
  }
}

/** Copies every tuple that holds a value, as writing the record swaps values for references. */
export function takeSnapshot(state: ThreadState): SnapshotRecord {
  const { values, drift, next, progress, threadId: _threadId, ...position } = state.frame as Frame;
  const copyTargets = (targets: StoredTarget[]): StoredTarget[] =>
    targets.map((target) => (typeof target === "string" ? target : [...target]));
  const tasks: FrameDump["tasks"] = [];
  progress.forEach((known, task) => {
    if (known === undefined) return;
    const { result, error, waiting } = known;
    tasks.push({
      task,
      result: result && {
        task,
        writes: result.writes.map((write) => withValue(write, write[1])),
        goto: result.goto && copyTargets(result.goto),
        commands: result.commands && copyTargets(result.commands),
      },
      error,
      waiting,
      calls: [...(known.calls?.values() ?? [])].map((call) => ({
        ...call,
        request: call.request && [...call.request],
        value: call.value && [...call.value],
      })),
    });
  });
  const frame = {
    ...position,
    values: [...values],
    drift: [...(drift ?? [])],
    next: copyTargets(next),
    tasks,
  };
  return { v: FORMAT_VERSION, t: "snapshot", run: state.run as StoredRun, frame };
}

/** About how many characters a snapshot would take. */
function weighState(state: ThreadState): number {
  const { values, drift, next, progress } = state.frame as Frame;
  // Only `Send`s and results repeat parts of the state, so only then is it worth tracking what was seen.
  const seen = progress.length > 0 || next.some(Array.isArray) ? new Set<Tree>() : undefined;
  let weight = 0;
  const add = (tree: Tree | undefined): void => {
    weight += RECORD_OVERHEAD / 4 + (tree === undefined ? 0 : weigh(tree, seen));
  };
  const addTarget = (target: StoredTarget): void => add(typeof target === "string" ? target : target[1]);
  values.forEach(add);
  drift?.forEach(add);
  next.forEach(addTarget);
  for (const known of progress) {
    if (known === undefined) continue;
    weight += RECORD_OVERHEAD;
    for (const write of known.result?.writes ?? []) add(write[1]);
    (known.result?.goto ?? known.result?.commands)?.forEach(addTarget);
    for (const { request, value } of known.calls?.values() ?? []) {
      weight += RECORD_OVERHEAD;
      add(request?.[0]);
      add(value?.[0]);
    }
  }
  return weight;
}
