import { foldAmend, foldCheckpoint, foldFork, foldFrame, foldShortStep, reseed } from "./fold-checkpoint.ts";
import { foldCall, foldHalt, foldResults, wake } from "./fold-progress.ts";
import type { Call, Frame, Journal } from "./frame.ts";
import type { Amounts, LogEntry, RunStatus, StoredRun, UndoFields, UndoRecord } from "./records.ts";
import { ValuePool } from "./value-pool.ts";

/** What reading a record costs beyond its characters. */
export const RECORD_OVERHEAD = 64;

export const NOTHING_SPENT: Amounts = {};

/**
 * What a thread's records add up to. The writer folds each record in as it writes it, with the code that
 * readers use, so its private copy of the state is by construction what any reader will get.
 */
export class ThreadState {
  readonly threadId: string;
  run: StoredRun | undefined;
  /** The root graph's is number 0. The others are the subgraphs under it, and those that keep their state. */
  readonly frames: Map<number, Frame> = new Map();
  spent: Amounts = NOTHING_SPENT;
  /** The number of the last record folded in. */
  head = 0;
  /** The last that was not `upkeep`. */
  #moved = 0;
  /** The calls to undo, by key and oldest first, and whether undoing them has begun. New input forgets both. */
  undos: Map<string, UndoFields> | undefined = undefined;
  undone = false;
  /** What a reader pays, in characters, to get here from the last snapshot. */
  replayCost = 0;
  /** The part of that which is the snapshot itself. */
  snapshotCost = 0;
  readonly pool: ValuePool = new ValuePool();
  /** Shown each frame as the log leaves its checkpoint behind. The frame is about to change. */
  onLeave: ((frame: Frame) => void) | undefined;

  constructor(threadId: string) {
    this.threadId = threadId;
  }

  get frame(): Frame | undefined {
    return this.frames.get(0);
  }

  get status(): RunStatus | undefined {
    return this.run && (this.run.end?.status ?? "running");
  }

  /** Whether there is a run that waits for a person, a time or a signal. */
  get waiting(): boolean {
    return this.status === "paused" || this.status === "sleeping";
  }

  /** Whether there is a run that nobody stopped on purpose, which is to be finished. */
  get unfinished(): boolean {
    return this.status === "running" || this.status === "drained";
  }

  /** Whether the thread has changed since its log ended at `head`, in a way that a run could tell. */
  movedSince(head: number): boolean {
    return head < this.#moved || head > this.head;
  }

  /** Forgets the subgraphs that a task or call has started, at any depth, but for those that keep their state. */
  closeUnder({ calls, child }: Partial<Call>): void {
    if (child && !child.kept) {
      if (!child.passing) this.onLeave?.(child);
      this.frames.delete(child.id);
    }
    for (const inner of [...(calls?.values() ?? []), ...(child?.progress ?? [])])
      if (inner) this.closeUnder(inner);
  }

  /** Takes a call out of a journal, with all that it started. */
  dropCall({ calls }: Journal, id: string): void {
    this.closeUnder(calls?.get(id) ?? {});
    calls?.delete(id);
  }

  /** Counts a record that has been folded in, by the length of its stored form. */
  charge(record: LogEntry, length: number): void {
    if (record.t === "snapshot") this.replayCost = this.snapshotCost = length;
    else this.replayCost += length + RECORD_OVERHEAD;
  }

  apply(record: LogEntry, seq: number): void {
    const { pool, frames } = this;
    const frame = frames.get((record as { in?: number }).in ?? 0) as Frame;
    this.head = seq;
    if (record.t !== "upkeep") this.#moved = seq;
    if (this.run && isProgress(record)) this.run.moved = 1;
    switch (record.t) {
      case undefined:
        foldShortStep(this, frame, record);
        break;
      case "checkpoint":
        foldCheckpoint(this, record);
        break;
      case "amend":
        foldAmend(this, frame, record);
        break;
      case "results":
        foldResults(pool, frame, record);
        break;
      case "call":
        foldCall(this, frame, record);
        break;
      case "halt":
        foldHalt(pool, frame, record);
        break;
      case "frame":
        foldFrame(this, record);
        break;
      case "start":
        this.run = { start: record };
        if (record.wake && frame) wake(frame, record.wake);
        if (record.fresh) [this.spent, this.undos, this.undone] = [NOTHING_SPENT, undefined, false];
        if (!record.recovered) for (const each of frames.values()) each.firstPass = each.pass;
        break;
      case "end":
        (this.run as StoredRun).end = record;
        if (record.status === "done") this.undos = undefined;
        for (const each of frames.values()) {
          each.passing = false;
          each.status = each.id === 0 || each.next.length > 0 ? record.status : "done";
        }
        break;
      case "charge":
        this.spent = record.spent;
        break;
      case "fork":
        if (record.seed) foldFork(this, frame, record.seed);
        this.#leaveJob();
        break;
      case "snapshot":
        // Folding its parts is no progress of the run.
        [this.run, this.spent, this.undos] = [undefined, record.spent, undefined];
        frames.clear();
        pool.clear();
        for (const part of record.parts) this.apply(part, seq);
        [this.run, this.undone] = [record.run, record.undone === 1];
        break;
      case "pool":
        pool.restore(record.values);
        break;
      case "upkeep":
        if (record.seed) this.#becomeCopy(record.seed);
        break;
      case "undo":
        this.#foldUndo(record);
        break;
      default:
        throw new RangeError("The record is of no known type.");
    }
  }

  /** What the original has done is not the copy's to undo. */
  #becomeCopy(seed: string): void {
    reseed(this, seed);
    this.undos = undefined;
    this.#leaveJob();
  }

  /** What follows is no part of the background run that the records before it belong to. */
  #leaveJob(): void {
    if (this.run) this.run = { ...this.run, start: { ...this.run.start, job: undefined } };
  }

  #foldUndo({ v: _version, t: _type, over, ...fields }: UndoRecord): void {
    this.undos ??= new Map();
    this.undone ||= fields.tries !== undefined;
    if (over) this.undos.delete(fields.key);
    else this.undos.set(fields.key, { ...this.undos.get(fields.key), ...fields });
  }
}

function isProgress(record: LogEntry): boolean {
  const { t } = record;
  return (
    t === undefined || t === "checkpoint" || t === "results" || (t === "call" && record.state === "done")
  );
}
