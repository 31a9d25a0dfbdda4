import type { Saver } from "@perdure/checkpoint";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { Plan } from "../graph/plan.ts";
import { checkpointId, type Frame, seqOf } from "../log/frame.ts";
import { LogReader, LogRewritten, readSteadily } from "../log/log-reader.ts";
import type { StoredRun } from "../log/records.ts";
import { ThreadState } from "../log/thread-state.ts";
import { emptySnapshot, type StateSnapshot, toSnapshot } from "./state-snapshot.ts";

/** History is read backward in stretches of so many records, which grow from the first size to the second. */
const FIRST_STRETCH = 32;
const LONGEST_STRETCH = 1024;

/** A frame as the log left it, and the thread's run if it is the latest. */
type Found = readonly [frame: Frame, run: StoredRun | undefined];

/** Has `state` hand over a lasting copy of each frame that it leaves and that is `wanted`. */
function keepFrames(state: ThreadState, wanted: (frame: Frame) => boolean): Found[] {
  const found: Found[] = [];
  state.onLeave = (frame) => {
    if (wanted(frame)) found.push([state.freeze(frame), undefined]);
  };
  return found;
}

async function findCheckpoint(reader: LogReader | undefined, threadId: string, id: string): Promise<Found> {
  const seq = seqOf(id);
  if (reader && seq >= 1 && seq <= reader.header.head) {
    const state = await reader.replay(seq);
    if (state.frame && checkpointId(state.frame.seq, state.frame.seed) === id) {
      // What its tasks did is in the records that follow it.
      const found = keepFrames(state, () => true);
      while (found.length === 0 && state.head < reader.header.head) await reader.advance(state);
      return found[0] ?? [state.frame, state.run];
    }
  }
  throw new GraphError(
    "UNKNOWN_CHECKPOINT",
    `Thread ${quote(threadId)} has no checkpoint ${quote(String(id))}. Take an id from getStateHistory().`,
  );
}

/** A thread as it stands, or at one checkpoint. */
export function readState(
  plan: Plan,
  saver: Saver,
  threadId: string,
  id: string | undefined,
): Promise<StateSnapshot> {
  return readSteadily(async () => {
    const reader = await LogReader.open(saver, threadId, id === undefined ? undefined : 0);
    if (id !== undefined) {
      const [frame, run] = await findCheckpoint(reader, threadId, id);
      return toSnapshot(plan, frame, { threadId, run, midStep: false });
    }
    const state = await reader?.replay(reader.header.head);
    return state?.frame
      ? toSnapshot(plan, state.frame, { threadId, run: state.run, midStep: true })
      : emptySnapshot(threadId);
  });
}

/** The checkpoints whose records come before number `before`, newest first. */
export async function* readHistory(
  plan: Plan,
  saver: Saver,
  threadId: string,
  before: number,
): AsyncGenerator<StateSnapshot> {
  let reader = await LogReader.open(saver, threadId, 0);
  let [bound, stretch] = [before, FIRST_STRETCH];
  while (reader !== undefined && bound > 1) {
    const top = Math.min(bound, reader.header.head);
    const state = new ThreadState(threadId);
    // The frame that the record at `top` closes is always taken, however long its step was.
    const found = keepFrames(state, (frame) => frame.seq >= top - stretch || state.head === top);
    try {
      await reader.replay(top, state);
    } catch (error) {
      if (!(error instanceof LogRewritten)) throw error;
      reader = await LogReader.open(saver, threadId, 0);
      continue;
    }
    if (state.frame && state.frame.seq < bound)
      found.push([state.frame, top === reader.header.head ? state.run : undefined]);
    bound = found[0]?.[0].seq ?? 0;
    stretch = Math.min(stretch * 2, LONGEST_STRETCH);
    reader.dropAfter(bound);
    for (const [frame, run] of found.reverse())
      yield await toSnapshot(plan, frame, { threadId, run, midStep: false });
  }
}
