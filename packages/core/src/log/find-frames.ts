import { checkpointPruned, GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { checkpointId, copyFrame, type Frame, seqOf } from "./frame.ts";
import type { LogReader } from "./log-reader.ts";
import { ThreadState } from "./thread-state.ts";

/** The log is read backward in stretches of so many records, which grow from the first size to the second. */
const FIRST_STRETCH = 32;
const LONGEST_STRETCH = 1024;

/** A graph at a checkpoint, as the log left it. */
export interface Found {
  readonly frame: Frame;
  /** The number of the last record that belongs to it. */
  readonly until: number;
  /** The thread, if the frame is part of how it stands now. */
  readonly current: ThreadState | undefined;
}

/** The frames that are `wanted` and whose checkpoints are in the stretch of the log that ends at `last`, newest first. */
async function findInStretch(
  reader: LogReader,
  last: number,
  length: number,
  wanted: (frame: Frame) => boolean,
): Promise<Found[]> {
  const state = new ThreadState(reader.header.threadId);
  const found: Found[] = [];
  const isWanted = (frame: Frame): boolean =>
    frame.seq > Math.max(last - length, (reader.joint?.seq ?? 0) - 1) && frame.seq <= last && wanted(frame);
  state.onLeave = (frame) => {
    if (!isWanted(frame)) return;
    state.pool.seal();
    found.push({ frame: copyFrame(frame), until: state.head - 1, current: undefined });
  };
  await reader.replay(last, state);
  // What a checkpoint's tasks did is in the records that follow it.
  const ids = [...state.frames.values()].filter(isWanted).map((frame) => frame.id);
  const open = (): Frame[] => ids.flatMap((id) => state.frames.get(id) ?? []).filter(isWanted);
  while (open().length > 0 && (await reader.advance(state)));
  const current = state.head === reader.header.head ? state : undefined;
  for (const frame of open()) found.push({ frame, until: state.head, current });
  return found.sort((a, b) => b.frame.seq - a.frame.seq);
}

/** The checkpoints of the graph with this namespace, on all branches, newest first, from before record `before`. */
export async function* findFrames(reader: LogReader, ns: string, before: number): AsyncGenerator<Found> {
  let length = FIRST_STRETCH;
  for (let last = Math.min(before - 1, reader.header.head); last > 0; ) {
    const { record: gap } = await reader.at(last);
    if (gap.t === "pruned") {
      last = Math.min(gap.first, last) - 1;
      continue;
    }
    const found = await findInStretch(reader, last, length, (frame) => frame.ns === ns);
    const { seq = 0, record } = reader.joint ?? {};
    last =
      last - length >= seq ? last - length : record?.t === "fork" && !record.seed ? record.from : seq - 1;
    length = found.length > 0 ? Math.min(length * 2, LONGEST_STRETCH) : length * 2;
    reader.dropAfter(last + 1);
    yield* found;
  }
}

/** The checkpoint with this id or, with none, the latest of the graph with this namespace. */
export async function findFrame(
  reader: LogReader | undefined,
  threadId: string,
  ns: string,
  id: string | undefined,
): Promise<Found> {
  const seq = id === undefined ? 0 : seqOf(id);
  const stored = reader && seq >= 1 && seq <= reader.header.head ? await reader.at(seq) : undefined;
  // A graph may still stand at a checkpoint that is no longer in the history.
  if (reader && (id === undefined || stored?.record.t === "pruned")) {
    const current = await reader.replay(reader.header.head);
    for (const frame of current.frames.values())
      if (stored ? checkpointId(frame) === id : frame.ns === ns)
        return { frame, until: current.head, current };
    if (stored) throw checkpointPruned(threadId);
    for await (const found of findFrames(reader, ns, Infinity)) return found;
  } else if (reader && stored) {
    const [found] = await findInStretch(reader, seq, 1, (frame) => checkpointId(frame) === id);
    if (found) return found;
  }
  const missing = id === undefined ? `subgraph ${quote(ns)}` : `checkpoint ${quote(String(id))}`;
  throw new GraphError(
    "UNKNOWN_CHECKPOINT",
    `Thread ${quote(threadId)} has no ${missing}. Take the config from a snapshot of it.`,
  );
}
