import type { Patch } from "../values/patch.ts";
import type { Tree } from "../values/tree.ts";

/** The log format that this code writes, and the newest that it reads. See docs/log-format.md. */
export const FORMAT_VERSION = 1;

/** How a run stands, or how it ended. */
export type RunStatus = "running" | "done" | "paused" | "failed" | "aborted";

/** A node's name, or a `Send` with its arguments. */
export type StoredTarget = string | [node: string, args: Tree];

/** A key and its value, as a patch on what the key holds at the checkpoint. A 1 marks an `Overwrite`. */
export type StoredWrite = [key: string, patch: Patch, overwrite?: 1];

/** What a task returned. Without `goto`, its routers are still to run, and `commands` is what it named itself. */
export interface StoredResult {
  task: number;
  writes: StoredWrite[];
  goto?: StoredTarget[] | undefined;
  commands?: StoredTarget[] | undefined;
}

export interface StoredError {
  name: string;
  message: string;
  code?: string | undefined;
}

/** The options that a run keeps when it is recovered. */
export interface StoredOptions {
  /** `null` for no limit. */
  recursionLimit: number | null;
  interruptBefore?: readonly string[] | "*" | undefined;
  interruptAfter?: readonly string[] | "*" | undefined;
}

/** A run begins, or is taken up again after a crash, under the same id. */
export interface StartRecord {
  v: number;
  t: "start";
  id: string;
  at: number;
  /** The checkpoint's `pass` from which the run's steps are counted. */
  pass: number;
  options: StoredOptions;
  /** The names alone, as the values may be secrets. */
  context?: string[] | undefined;
  configurable?: string[] | undefined;
  /** Nodes that wait for an answer run again without one. */
  retry?: 1 | undefined;
}

export type CheckpointSource = "input" | "loop";

/** What tells one checkpoint from the next. Its parent is the checkpoint before it. */
export interface CheckpointMark {
  source: CheckpointSource;
  at: number;
  step: number;
  /** How the unfinished run stood that this input replaced. */
  superseded?: RunStatus | undefined;
}

/** A step ends, or an input arrives: the state changes and a new set of tasks is due. */
export interface CheckpointRecord extends CheckpointMark {
  v: number;
  t: "checkpoint";
  /** How many steps have run under the seed. */
  pass: number;
  /** Replaces the seed of ids and idempotency keys. */
  seed?: string | undefined;
  /** The results of the step that ends here, unless earlier records hold them. */
  results?: [task: number, ...writes: StoredWrite[]][] | undefined;
  set: StoredWrite[];
  next: StoredTarget[];
  /** The result of the `START` task. */
  input?: StoredWrite[] | undefined;
}

/**
 * The commonest checkpoint, at a quarter of the size: parsing it is most of what loading a long thread costs. It
 * ends a step with one task, and at most one node is next. For each write there follow its key, a 1 if it is a
 * list to append and else a 0, and its patch.
 */
export type ShortStep = [v: number, at: number, next: string | 0, ...writes: Patch[]] & { t?: undefined };

/** The caller changes the state or adds tasks, and the step that is under way goes on. */
export interface AmendRecord {
  v: number;
  t: "amend";
  /** Makes this a checkpoint of its own. */
  mark?: CheckpointMark | undefined;
  set: StoredWrite[];
  next: StoredTarget[];
  /** The caller updated the state, so nodes that wait for an answer run again. */
  updated?: 1 | undefined;
}

/** Tasks finish before their step does. */
export interface ResultsRecord {
  v: number;
  t: "results";
  results: StoredResult[];
  /** What they changed in place, in keys whose reducers are still to run. */
  drift?: StoredWrite[] | undefined;
}

/** One entry of a task's journal: a question, and later its answer. Fields that are left out stay as they were. */
export interface CallRecord {
  v: number;
  t: "call";
  task: number;
  id: string;
  state: "open" | "done" | "retired";
  /** The caller's own name for the call. */
  key?: string | undefined;
  /** Asked by one of the node's routers, which may run again without the node. */
  router?: 1 | undefined;
  request?: [Tree] | undefined;
  value?: [Tree] | undefined;
  at?: number | undefined;
  by?: string | undefined;
  /** The answer came with an update, so it stands even if its question now reads differently. */
  loose?: boolean | undefined;
}

export interface FailureRecord {
  v: number;
  t: "failure";
  task: number;
  error: StoredError;
}

export interface EndRecord {
  v: number;
  t: "end";
  at: number;
  status: Exclude<RunStatus, "running">;
  error?: StoredError | undefined;
}

/** All that the records before it add up to, so that a reader can start here. */
export interface SnapshotRecord {
  v: number;
  t: "snapshot";
  run: StoredRun;
  frame: FrameDump;
}

export interface StoredRun {
  start: StartRecord;
  end?: EndRecord | undefined;
}

/** Which checkpoint a frame is at. */
export interface FramePosition {
  seq: number;
  seed: string;
  pass: number;
  mark: CheckpointMark;
  status: RunStatus;
  parentSeq: number;
  parentSeed: string;
}

/** An entry of a journal, as it stands. */
export type Call = Omit<CallRecord, "v" | "t" | "task">;

export interface FrameDump extends FramePosition {
  values: StoredWrite[];
  drift: StoredWrite[];
  next: StoredTarget[];
  tasks: {
    task: number;
    result?: StoredResult | undefined;
    error?: StoredError | undefined;
    waiting: boolean;
    calls: Call[];
  }[];
}

export type LogEntry =
  | StartRecord
  | CheckpointRecord
  | ShortStep
  | AmendRecord
  | ResultsRecord
  | CallRecord
  | FailureRecord
  | EndRecord
  | SnapshotRecord;
