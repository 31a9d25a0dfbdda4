import { appendItems, applyPatch } from "../values/patch.ts";
import type { Branch, Tree } from "../values/tree.ts";
import { type Frame, progressOf } from "./frame.ts";
import type {
  AmendRecord,
  Call,
  CallRecord,
  CheckpointMark,
  CheckpointRecord,
  FrameDump,
  LogEntry,
  RunStatus,
  ShortStep,
  StoredResult,
  StoredRun,
  StoredTarget,
  StoredWrite,
} from "./records.ts";
import { FIRST_WRITE, WRITE_LENGTH } from "./short-step.ts";
import { ValuePool } from "./value-pool.ts";

/** What reading a record costs beyond its characters. */
export const RECORD_OVERHEAD = 64;

/**
 * What a thread's records add up to. The writer folds each record in as it writes it, with the code that
 * readers use, so its #copy of the state is by construction what any reader will get.
 */
export class ThreadState {
  readonly threadId: string;
  run: StoredRun | undefined;
  frame: Frame | undefined;
  /** The number of the last record folded in. */
  head = 0;
  /** What a reader pays, in characters, to get here from the last snapshot. */
  replayCost = 0;
  /** The part of that which is the snapshot itself. */
  snapshotCost = 0;
  readonly pool: ValuePool = new ValuePool();
  /** Shown each frame as the log leaves it for the next checkpoint. The frame is about to change. */
  onLeave: ((frame: Frame) => void) | undefined;

  constructor(threadId: string) {
    this.threadId = threadId;
  }

  get status(): RunStatus | undefined {
    return this.run && (this.run.end?.status ?? "running");
  }

  /** Counts a record that has been folded in, by the length of its stored form. */
  charge(record: LogEntry, length: number): void {
    if (record.t === "snapshot") this.replayCost = this.snapshotCost = length;
    else this.replayCost += length + RECORD_OVERHEAD;
  }

  apply(record: LogEntry, seq: number): void {
    this.head = seq;
    const frame = this.frame as Frame;
    switch (record.t) {
      case undefined:
        this.#applyShortStep(frame, record, seq);
        break;
      case "checkpoint":
        this.#applyCheckpoint(record, seq);
        break;
      case "start":
        this.run = { start: record };
        if (record.retry) stopWaiting(frame);
        break;
      case "end":
        (this.run as StoredRun).end = record;
        frame.status = record.status;
        break;
      case "results":
        for (const result of record.results) this.#applyResult(frame, result);
        if (record.drift) this.#applyDrift(frame, record.drift);
        break;
      case "amend":
        this.#applyAmend(frame, record, seq);
        break;
      case "call":
        this.#applyCall(frame, record);
        break;
      case "failure":
        progressOf(frame, record.task).error = record.error;
        break;
      case "snapshot":
        this.run = record.run;
        this.#restore(record.frame);
        break;
      default:
        throw new RangeError("The record is of no known type.");
    }
  }

  /** A copy of a frame that later records leave alone. */
  freeze(frame: Frame): Frame {
    this.pool.seal();
    const progress = frame.progress.map(
      (known) => known && { ...known, calls: known.calls && new Map(known.calls) },
    );
    return { ...frame, values: new Map(frame.values), progress };
  }

  #applyCheckpoint(record: CheckpointRecord, seq: number): void {
    const frame = this.frame ?? emptyFrame(this.threadId);
    for (const result of record.results ?? []) {
      if (this.onLeave) {
        const [task, ...writes] = result;
        this.#applyResult(frame, { task, writes, goto: [] });
      } else for (let at = 1; at < result.length; at++) this.pool.link(result[at] as StoredWrite, 1);
    }
    const { source, at, step, superseded } = record;
    this.#endStep(frame, { source, at, step, superseded }, record.pass, seq);
    this.frame = frame;
    frame.seed = record.seed ?? frame.seed;
    this.#applyChanges(frame, record.set);
    this.pool.clear();
    frame.next = this.#linkTargets(frame, record.next);
    if (record.input) this.#applyResult(frame, { task: 0, writes: record.input });
  }

  #applyShortStep(frame: Frame, record: ShortStep, seq: number): void {
    const { pool } = this;
    // Linked in a copy, as the writer's record must keep the form to store.
    const whole = record.slice() as Tree[];
    const writes: StoredWrite[] | undefined = this.onLeave && [];
    for (let at = FIRST_WRITE; at < record.length; at += WRITE_LENGTH) {
      const [key, patch] = [record[at] as string, pool.link(record, at + 2)];
      whole[at + 2] = patch;
      writes?.push([key, applyPatch(frame.values.get(key), patch)]);
    }
    if (writes)
      Object.assign(progressOf(frame, 0), { result: { task: 0, writes, goto: [] }, error: undefined });
    this.#endStep(
      frame,
      { source: "loop", at: record[1], step: frame.mark.step + 1, superseded: undefined },
      frame.pass + 1,
      seq,
    );
    for (let at = FIRST_WRITE; at < record.length; at += WRITE_LENGTH) {
      const key = whole[at] as string;
      const apply = whole[at + 1] === 1 ? appendItems : applyPatch;
      frame.values.set(key, apply(frame.values.get(key) as Branch, whole[at + 2] as Branch, pool.scratch));
    }
    pool.clear();
    frame.next = record[2] === 0 ? [] : [record[2]];
  }

  #endStep(frame: Frame, mark: CheckpointMark, pass: number, seq: number): void {
    this.#leave(frame, mark, seq);
    frame.pass = pass;
    if (frame.progress.length > 0) frame.progress = [];
    frame.drift = undefined;
  }

  #applyAmend(frame: Frame, record: AmendRecord, seq: number): void {
    if (record.mark) this.#leave(frame, record.mark, seq);
    // The step's results stay, and share parts with the values.
    this.pool.seal();
    this.#applyChanges(frame, record.set);
    for (const [key] of record.set) frame.drift?.delete(key);
    frame.next = frame.next.concat(this.#linkTargets(frame, record.next));
    if (record.updated) stopWaiting(frame);
  }

  #leave(frame: Frame, mark: CheckpointMark, seq: number): void {
    if (frame.seq > 0) this.onLeave?.(frame);
    frame.parentSeq = frame.seq;
    frame.parentSeed = frame.seed;
    frame.seq = seq;
    frame.mark = mark;
    frame.status = "running";
  }

  #applyChanges({ values }: Frame, changes: StoredWrite[]): void {
    for (const change of changes) {
      values.set(change[0], applyPatch(values.get(change[0]), this.pool.link(change, 1), this.pool.scratch));
    }
  }

  /** The whole value that a write stands for. The frame's own values stay as they are. */
  #wholeValue(frame: Frame, write: StoredWrite): Tree {
    return applyPatch(frame.values.get(write[0]), this.pool.link(write, 1));
  }

  #applyDrift(frame: Frame, drift: StoredWrite[]): void {
    for (const write of drift) {
      frame.drift ??= new Map();
      frame.drift.set(write[0], this.#wholeValue(frame, write));
    }
  }

  #applyResult(frame: Frame, { task, writes, goto, commands }: StoredResult): void {
    const progress = progressOf(frame, task);
    progress.error = undefined;
    progress.result = {
      task,
      writes: writes.map((write) => withValue(write, this.#wholeValue(frame, write))),
      goto: goto && this.#linkTargets(frame, goto),
      commands: commands && this.#linkTargets(frame, commands),
    };
  }

  #linkTargets(frame: Frame, targets: StoredTarget[]): StoredTarget[] {
    return targets.map((target) =>
      typeof target === "string" ? target : [target[0], this.pool.link(target, 1, frame.values)],
    );
  }

  #applyCall(frame: Frame, { v: _version, t: _type, task, ...call }: CallRecord): void {
    const progress = this.#putCall(frame, task, call);
    if (call.state === "open") progress.waiting = true;
    else if (call.value) progress.waiting = false;
  }

  #putCall(frame: Frame, task: number, call: Call): ReturnType<typeof progressOf> {
    const progress = progressOf(frame, task);
    progress.calls ??= new Map();
    const merged = { ...progress.calls.get(call.id), ...call };
    if (call.request) merged.request = [this.pool.link(call.request, 0)];
    if (call.value) merged.value = [this.pool.link(call.value, 0)];
    progress.calls.set(call.id, merged);
    return progress;
  }

  #restore({ values, drift, next, tasks, ...position }: FrameDump): void {
    const frame = Object.assign(emptyFrame(this.threadId), position);
    this.frame = frame;
    this.pool.clear();
    this.#applyChanges(frame, values);
    this.#applyDrift(frame, drift);
    frame.next = this.#linkTargets(frame, next);
    for (const { task, result, error, waiting, calls } of tasks) {
      if (result) this.#applyResult(frame, result);
      for (const call of calls) this.#putCall(frame, task, call);
      Object.assign(progressOf(frame, task), { error, waiting });
    }
  }
}

function stopWaiting(frame: Frame): void {
  for (const progress of frame.progress) if (progress) progress.waiting = false;
}

export function withValue([key, , overwrite]: StoredWrite, value: Tree): StoredWrite {
  return overwrite ? [key, value, 1] : [key, value];
}

function emptyFrame(threadId: string): Frame {
  return {
    threadId,
    seq: 0,
    seed: "",
    pass: 0,
    mark: { source: "input", at: 0, step: -2, superseded: undefined },
    status: "running",
    parentSeq: 0,
    parentSeed: "",
    values: new Map(),
    drift: undefined,
    next: [],
    progress: [],
  };
}
