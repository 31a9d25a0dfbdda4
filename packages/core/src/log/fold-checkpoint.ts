import { hash } from "../engine/ids.ts";

import { appendItems, applyPatch } from "../values/patch.ts";
import type { Branch, Tree } from "../values/tree.ts";
import { foldResult, linkBox, linkTargets, linkWrites, openJournal, progressOf } from "./fold-progress.ts";
import {
  type Call,
  callsOf,
  checkpointId,
  emptyFrame,
  type Frame,
  HANDLER,
  isFinished,
  nameOf,
  prefixUnder,
} from "./frame.ts";
import type {
  AmendRecord,
  Attachment,
  CheckpointMark,
  CheckpointRecord,
  FrameRecord,
  ShortStep,
  StoredWrite,
} from "./records.ts";
import { ON_INPUT, OVERWRITE } from "./records.ts";
import { FIRST_WRITE, WRITE_LENGTH } from "./short-step.ts";
import type { ThreadState } from "./thread-state.ts";

export function foldCheckpoint(state: ThreadState, record: CheckpointRecord): void {
  const { pool } = state;
  const { source, at, step, superseded, under } = record;
  const frame = state.frames.get(record.in ?? 0) ?? addFrame(state, record.in ?? 0);
  for (const result of record.results ?? []) {
    if (state.onLeave)
      foldResult(pool, frame, { task: result[0], writes: result.slice(1) as StoredWrite[], goto: [] });
    else for (let nth = 1; nth < result.length; nth++) pool.link(result[nth] as StoredWrite, 1);
  }
  const handed = record.handed && linkWrites(pool, frame, record.handed);
  if (source === "loop") frame.ran = [...new Set(frame.next.map(nameOf))];
  else if (record.ran) frame.ran = record.ran;
  const input = frame.progress[0]?.result?.writes;
  endStep(state, frame, { source, at, step, superseded }, record.pass, record.carry);

  const parent = under && attach(state, frame, under);
  if (record.seed) [frame.seed, frame.tag, frame.firstPass, frame.handed] = [record.seed, record.seed, 0, []];
  for (const write of handed ?? []) frame.handed.push(write);
  frame.version = record.version ?? frame.version;
  frame.gates = record.gates ?? frame.gates;
  frame.held = record.hold === 1;
  for (const [key, , kind] of record.set) {
    if (kind !== ON_INPUT) continue;
    pool.seal();
    frame.values.set(key, input?.findLast(([written]) => written === key)?.[1] as Tree);
  }
  applyChanges(state, frame, record.set);
  if (frame.id === 0) pool.clear();
  frame.next = linkTargets(pool, frame, record.next);
  frame.exits = linkBox(pool, record.exits, frame);
  if (record.input)
    progressOf(frame, 0).result = { task: 0, writes: linkWrites(pool, frame, record.input, parent) };
}

export function foldShortStep(state: ThreadState, frame: Frame, record: ShortStep): void {
  const { pool } = state;
  // Linked in a copy, as the writer's record must keep the form to store.
  const whole = record.slice() as Tree[];
  const writes: StoredWrite[] | undefined = state.onLeave && [];
  for (let at = FIRST_WRITE; at < record.length; at += WRITE_LENGTH) {
    const [key, patch] = [record[at] as string, pool.link(record, at + 2)];
    whole[at + 2] = patch;
    writes?.push([key, applyPatch(frame.values.get(key), patch)]);
  }
  if (writes)
    Object.assign(progressOf(frame, 0), { result: { task: 0, writes, goto: [] }, error: undefined });
  frame.ran = [nameOf(frame.next[0] as string)];
  endStep(
    state,
    frame,
    { source: "loop", at: record[1], step: frame.mark.step + 1, superseded: undefined },
    frame.pass + 1,
  );
  for (let at = FIRST_WRITE; at < record.length; at += WRITE_LENGTH) {
    const key = whole[at] as string;
    const apply = whole[at + 1] === 1 ? appendItems : applyPatch;
    frame.values.set(key, apply(frame.values.get(key) as Branch, whole[at + 2] as Branch, pool.scratch));
  }
  pool.clear();
  frame.next = record[2] === 0 ? [] : [record[2]];
}

export function foldAmend(
  state: ThreadState,
  frame: Frame,
  { mark, set, next, migrated }: AmendRecord,
): void {
  if (mark) leave(state, frame, mark);
  else frame.amended = true;
  // The step's results stay, and share parts with the values.
  state.pool.seal();
  if (migrated && frame.id > 0) frame.handed = handedAfterMigration(frame, migrated.keys);
  applyChanges(state, frame, set);
  for (const [key] of set) frame.drift?.delete(key);
  frame.next = frame.next.concat(linkTargets(state.pool, frame, next));
  if (!migrated) return;
  frame.version = migrated.version;
  frame.drift = undefined;
  for (const key of frame.values.keys()) if (!migrated.keys.includes(key)) frame.values.delete(key);
  for (const known of frame.progress) if (known?.result?.goto) known.result = { ...known.result, writes: [] };
}

/** Writes in the old shape cannot be handed to the parent, so the final values of their keys will be, under any new names. */
function handedAfterMigration({ handed, progress, values }: Frame, keys: string[]): StoredWrite[] {
  const written = [
    ...handed,
    ...progress.flatMap((known) => (isFinished(known) && known?.result?.writes) || []),
  ].map(([key]) => key);
  const renamed = written.some((key) => !keys.includes(key));
  return keys
    .filter((key) => written.includes(key) || (renamed && !values.has(key)))
    .map((key) => [key, null, OVERWRITE]);
}

/** Gives every graph new keys. What an update carried over into the checkpoint of `frame` is begun anew. */
export function foldFork(state: ThreadState, frame: Frame, seed: string): void {
  for (const [task, known] of frame.progress.entries()) {
    if (!known?.id) continue;
    state.closeUnder(known);
    frame.progress[task] = undefined;
  }
  reseed(state, seed);
}

export function reseed(state: ThreadState, seed: string): void {
  for (const each of state.frames.values()) {
    each.seed = hash(each.seed + seed);
    for (const known of each.progress) if (known) known.id = undefined;
  }
}

export function foldFrame(
  state: ThreadState,
  { position, under, set, next, handed, exits }: FrameRecord,
): void {
  const frame = addFrame(state, position.id);
  if (under) attach(state, frame, under);
  Object.assign(frame, position);
  applyChanges(state, frame, set);
  frame.next = linkTargets(state.pool, frame, next);
  frame.handed = linkWrites(state.pool, frame, handed);
  frame.exits = linkBox(state.pool, exits);
}

function addFrame(state: ThreadState, id: number): Frame {
  const frame = emptyFrame(state.threadId, id);
  state.frames.set(id, frame);
  return frame;
}

function attach(state: ThreadState, frame: Frame, under: Attachment): Frame {
  const parent = state.frames.get(under.in) as Frame;
  (openJournal(parent, under) as Call).child = frame;
  frame.kept = under.kept === 1;
  frame.ns = prefixUnder(parent, frame.kept) + under.as;
  frame.parents = { ...parent.parents, [parent.ns]: under.at ?? checkpointId(parent) };
  return parent;
}

/** Moves to the next checkpoint and forgets the step, with the subgraphs that it called, but for what is carried over. */
function endStep(
  state: ThreadState,
  frame: Frame,
  mark: CheckpointMark,
  pass: number,
  carry?: CheckpointRecord["carry"],
): void {
  leave(state, frame, mark);
  frame.pass = pass;
  frame.drift = undefined;
  if (frame.progress.length === 0 && !carry) return;
  const carried: Frame["progress"] = [];
  for (const [from, to, id] of carry ?? []) {
    for (const { call } of callsOf(frame, { task: from })) call.stale = true;
    const known = { ...frame.progress[from], id, error: undefined };
    // The update may have mended what made the node fail, so it runs again, unless its handler waits for an answer.
    if (known.handling && !known.waiting) {
      state.dropCall(known, HANDLER);
      known.handling = undefined;
    }
    carried[to] = known;
    frame.progress[from] = undefined;
  }
  if (state.frames.size > 1) for (const known of frame.progress) if (known) state.closeUnder(known);
  frame.progress = carried;
}

function leave(state: ThreadState, frame: Frame, mark: CheckpointMark): void {
  if (frame.seq > 0 && !frame.passing) {
    state.onLeave?.(frame);
    if (!mark.sibling) [frame.parentSeq, frame.parentTag] = [frame.seq, frame.tag];
  }
  frame.seq = state.head;
  frame.tag = frame.seed;
  frame.mark = mark;
  frame.status = "running";
  frame.passing = state.run?.start.exit === 1;
  frame.amended = false;
}

function applyChanges({ pool }: ThreadState, { values }: Frame, changes: StoredWrite[]): void {
  for (const change of changes)
    values.set(change[0], applyPatch(values.get(change[0]), pool.link(change, 1), pool.scratch));
}
