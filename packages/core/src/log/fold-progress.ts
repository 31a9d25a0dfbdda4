import { applyPatch } from "../values/patch.ts";
import type { Tree } from "../values/tree.ts";
import type { Call, Frame, Journal, TaskProgress } from "./frame.ts";
import type {
  CallRecord,
  HaltRecord,
  JournalAddress,
  ResultsRecord,
  StartRecord,
  StoredResult,
  StoredTarget,
  StoredWrite,
} from "./records.ts";
import type { ThreadState } from "./thread-state.ts";
import type { ValuePool } from "./value-pool.ts";

export function progressOf(frame: Frame, task: number): TaskProgress {
  frame.progress[task] ??= {};
  return frame.progress[task];
}

/** The journal at an address, made along with the calls on the way there if they are new. */
export function openJournal(frame: Frame, { task, path = [] }: JournalAddress): Journal {
  return path.reduce<Journal>(callIn, progressOf(frame, task));
}

function callIn(journal: Journal, id: string): Call {
  journal.calls ??= new Map();
  const call = journal.calls.get(id) ?? { id, state: "open" };
  journal.calls.set(id, call);
  return call;
}

/** Writes with whole values in place of patches. The frame's own values stay as they are. */
export function linkWrites(
  pool: ValuePool,
  frame: Frame,
  writes: StoredWrite[],
  source?: Frame,
): StoredWrite[] {
  return writes.map((write) => {
    const patch = pool.link(write, 1, source?.values);
    const whole = applyPatch(frame.values.get(write[0]), patch);
    // It shares parts with the frame's value, and may outlive the step.
    if (whole !== patch) pool.seal();
    return write.with(1, whole) as StoredWrite;
  });
}

export function linkTargets(pool: ValuePool, frame: Frame, targets: StoredTarget[]): StoredTarget[] {
  return targets.map((target) =>
    typeof target === "string"
      ? target
      : (target.with(1, pool.link(target, 1, frame.values)) as StoredTarget),
  );
}

export function linkBox(pool: ValuePool, box: [Tree] | undefined, frame?: Frame): [Tree] | undefined {
  return box && [pool.link(box, 0, frame?.values)];
}

export function foldResult(
  pool: ValuePool,
  frame: Frame,
  { task, writes, goto, commands, exits }: StoredResult,
): void {
  const progress = progressOf(frame, task);
  if (goto && !progress.handling) progress.error = undefined;
  progress.result = {
    task,
    writes: linkWrites(pool, frame, writes),
    goto: goto && linkTargets(pool, frame, goto),
    commands: commands && linkTargets(pool, frame, commands),
    exits: linkBox(pool, exits, frame),
  };
}

export function foldResults(pool: ValuePool, frame: Frame, { results, drift = [] }: ResultsRecord): void {
  for (const result of results) foldResult(pool, frame, result);
  for (const [key, tree] of linkWrites(pool, frame, drift)) {
    frame.drift ??= new Map();
    frame.drift.set(key, tree);
  }
}

export function foldCall(state: ThreadState, frame: Frame, record: CallRecord): void {
  const { pool } = state;
  const { v: _version, t: _type, in: _frame, task: _task, path: _path, ...call } = record;
  const journal = openJournal(frame, record);
  journal.calls ??= new Map();
  let known = journal.calls.get(call.id);
  if (known?.print && call.print && known.print !== call.print) {
    call.ns = known.child?.ns ?? known.ns;
    state.dropCall(journal, call.id);
    known = undefined;
  }
  // The writer's record still has the undefined fields that JSON drops.
  const merged: Call = known
    ? { ...known, ...Object.fromEntries(Object.entries(call).filter(([, field]) => field !== undefined)) }
    : call;
  if (record.request) merged.request = linkBox(pool, record.request, frame);
  if (record.streamed) merged.streamed = linkBox(pool, record.streamed, frame);
  if (record.value || call.state === "open") merged.value = linkBox(pool, record.value, frame);
  // A question keeps its place. A call goes last, so that results can be replayed in the order in which they came.
  if (known && !known.request) journal.calls.delete(call.id);
  journal.calls.set(call.id, merged);
}

export function foldHalt(
  pool: ValuePool,
  frame: Frame,
  { task, waiting, error, handling, id, dropped }: HaltRecord,
): void {
  const progress = progressOf(frame, task);
  progress.waiting = waiting ?? (progress.waiting && false);
  progress.id = id ?? progress.id;
  if (error || !progress.handling) progress.error = error;
  if (handling) progress.handling = linkBox(pool, handling);
  if (dropped) progress.result = undefined;
}

/** Ends the waiting of all that is above these questions or due waits, or of everything. */
export function wake(root: Frame, what: NonNullable<StartRecord["wake"]>): void {
  const names = new Set(what === "all" ? [] : Array.isArray(what) ? what : what.signals);
  const ends = ({ id, state, until = Infinity, signal }: Partial<Call>): boolean =>
    what === "all" ||
    (Array.isArray(what)
      ? names.has(id as string)
      : state === "open" && (until <= what.at || names.has(signal as string)));
  const wakeJournal = (journal: Partial<Call>): boolean => {
    let woken = ends(journal);
    for (const call of journal.calls?.values() ?? []) woken = wakeJournal(call) || woken;
    if (journal.child) woken = wakeFrame(journal.child) || woken;
    if (woken && journal.waiting) journal.waiting = false;
    return woken;
  };
  const wakeFrame = (frame: Frame): boolean => {
    if (what === "all") frame.held = false;
    return frame.progress.filter((known) => known && wakeJournal(known)).length > 0;
  };
  wakeFrame(root);
}
