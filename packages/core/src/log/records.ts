import type { Patch } from "../values/patch.ts";
import type { Tree } from "../values/tree.ts";

/** The log format that this code writes, and the newest that it reads. See docs/log-format.md. */
export const FORMAT_VERSION = 1;

/** How a record begins that `encryptSaver` wrote. No JSON does. */
export const ENCRYPTED = "enc1:";

/**
 * How a run stands, or how it ended. A paused run waits for a person, and a sleeping one only for a time or a
 * signal. A drained run stopped between two steps, and is still to be finished.
 */
export type RunStatus = "running" | "done" | "paused" | "sleeping" | "failed" | "aborted" | "drained";

/** Amounts by what they count, such as `{ calls: 3, tokens: 1200 }`. */
export type Amounts = Readonly<Record<string, number>>;

/** A node's name, or a `Send` with its arguments and its own timeout. */
export type StoredTarget = string | [node: string, args: Tree, timeout?: unknown];

export const OVERWRITE = 1;
export const REDUCED = 2;
/** A change that is a patch on what the input wrote to its key, and not on what the key held. */
export const ON_INPUT = 3;

/**
 * A key and its value, as a patch on what the key holds at the checkpoint. Then `OVERWRITE`, or `REDUCED` if
 * it waits for a reducer, and for a subgraph's write, what the ids of its messages are made from.
 */
export type StoredWrite = [key: string, patch: Patch, kind?: number, origin?: string];

/** What a task returned. Without `goto`, its routers are still to run, and `commands` is what it named itself. */
export interface StoredResult {
  task: number;
  writes: StoredWrite[];
  goto?: StoredTarget[] | undefined;
  commands?: StoredTarget[] | undefined;
  /** Its commands to the parent graph. */
  exits?: [Tree] | undefined;
}

export interface StoredError {
  name: string;
  message: string;
  code?: string | undefined;
}

/** The options that a run keeps when it is recovered. The last two it also keeps when it is resumed. */
export interface StoredOptions {
  /** `null` for no limit. */
  recursionLimit: number | null;
  interruptBefore?: readonly string[] | "*" | undefined;
  interruptAfter?: readonly string[] | "*" | undefined;
  budget?: Amounts | undefined;
  deadline?: number | undefined;
}

interface Versioned {
  v: number;
}

/** A record about one graph: the root, or the subgraph whose first record has the number `in`. */
interface InFrame extends Versioned {
  in?: number | undefined;
}

/** The waits that have ended: those for a time up to `at`, and those for these signals. */
export interface Due {
  at: number;
  signals: string[];
}

/** A run begins, or is taken up again under the same id. */
export interface StartRecord extends Versioned {
  t: "start";
  id: string;
  at: number;
  /** The thread's head before the run first began, to which a rollback returns. */
  after: number;
  options: StoredOptions;
  /** The names alone, as the values may be secrets. */
  context?: string[] | undefined;
  configurable?: string[] | undefined;
  /** Steps go on being counted. */
  recovered?: 1 | undefined;
  /** New input: spending is counted from nothing. */
  fresh?: 1 | undefined;
  /** What stops waiting: all, what these questions, which the run answers, were holding up, or what is due. */
  wake?: "all" | string[] | Due | undefined;
  /** The background run that this is a stretch of. It passes from one start to the next, until there is new input. */
  job?: string | undefined;
  /** How many times in a row it has lost its process without having moved. */
  crashes?: number | undefined;
  /** Only the checkpoints at which the run stops are part of the history. */
  exit?: 1 | undefined;
}

export type CheckpointSource = "input" | "loop" | "update" | "fork";

/** What tells one checkpoint from the next. Its parent is the graph's checkpoint before it. */
export interface CheckpointMark {
  source: CheckpointSource;
  at: number;
  step: number;
  /** How the unfinished run stood that this input replaced. */
  superseded?: RunStatus | undefined;
  /** It has the same parent as the checkpoint before it. */
  sibling?: 1 | undefined;
}

/** What is held back: the sources that each join has seen, and the deferred nodes that are still to run. */
export interface Gates {
  readonly joins: Readonly<Record<string, readonly string[]>>;
  readonly deferred: readonly string[];
  /** The joins that have been fed since the last input. */
  readonly fed: readonly string[];
  /** Whether a branch has reached `END` since then. */
  readonly ended: boolean;
}

/** A journal: that of a task, or of the call that `path` leads to from there. */
export interface JournalAddress {
  task: number;
  path?: readonly string[] | undefined;
}

/** The call that a subgraph runs as. */
export interface Attachment extends JournalAddress {
  in: number;
  /** What its namespace adds to that of the graph above. */
  as: string;
  /** In a snapshot: the checkpoint at which that graph called it. */
  at?: string | undefined;
  /** The subgraph keeps its state from call to call. */
  kept?: 1 | undefined;
}

/** A step ends, or an input arrives: the state changes and a new set of tasks is due. */
export interface CheckpointRecord extends InFrame, CheckpointMark {
  t: "checkpoint";
  under?: Attachment | undefined;
  /** How many steps have run under the seed. */
  pass: number;
  /** Replaces the seed of ids and idempotency keys. */
  seed?: string | undefined;
  version?: number | undefined;
  /** The results of the step that ends here, unless earlier records hold them. */
  results?: [task: number, ...writes: StoredWrite[]][] | undefined;
  /** The step's writes that a subgraph will hand to its parent. */
  handed?: StoredWrite[] | undefined;
  /** The commands to the parent with which a subgraph ends. */
  exits?: [Tree] | undefined;
  set: StoredWrite[];
  next: StoredTarget[];
  /** Absent if they have not changed. */
  gates?: Gates | undefined;
  /** The result of the `START` task. */
  input?: StoredWrite[] | undefined;
  /** Tasks of the old step that go on in the new one, with their ids and journals. */
  carry?: [from: number, to: number, id: string][] | undefined;
  /** On an update: the nodes that had finished in the step which it replaces, if it takes their writes in. */
  ran?: readonly string[] | undefined;
  /** The graph stops here, at a breakpoint. */
  hold?: 1 | undefined;
}

/**
 * The commonest checkpoint, at a quarter of the size: parsing it is most of what loading a long thread costs. It
 * ends a step of the root graph with one task, and at most one node is next. For each write there follow its
 * key, a 1 if it is a list to append and else a 0, and its patch.
 */
export type ShortStep = [v: number, at: number, next: string | 0, ...writes: Patch[]] & { t?: undefined };

/** The caller changes the state or adds tasks, and the step that is under way goes on. */
export interface AmendRecord extends InFrame {
  t: "amend";
  /** Makes this a checkpoint of its own. */
  mark?: CheckpointMark | undefined;
  set: StoredWrite[];
  next: StoredTarget[];
  /** The state is now `set` alone, in this version, with the finished tasks' writes in it. */
  migrated?: { version: number; keys: string[] } | undefined;
}

/** Tasks finish before their step does. */
export interface ResultsRecord extends InFrame {
  t: "results";
  results: StoredResult[];
  /** What they changed in place, in keys whose reducers are still to run. */
  drift?: StoredWrite[] | undefined;
}

/** One entry of a journal: a question, a call of a task, or a call of a graph. */
export interface CallFields {
  id: string;
  state: "open" | "done" | "failed" | "retired";
  /** The answer, the result or the error. */
  value?: [Tree] | undefined;
  /** The updates that a graph streamed to the code that called it. */
  streamed?: [Tree] | undefined;
  /** A fingerprint of the arguments. An entry that is given another starts over. */
  print?: string | undefined;
  /** The namespace that a graph had before its call started over. */
  ns?: string | undefined;
  /** It was under way together with another call of its name. */
  together?: boolean | undefined;
  /** The state has been updated since, so only a call with the same arguments is this call. */
  stale?: boolean | undefined;
  /** It has stopped to wait for an answer, or at a subgraph's breakpoint, and need not run until that changes. */
  waiting?: boolean | undefined;
  /** Only a question has one. */
  request?: [Tree] | undefined;
  /** The caller's own name for the question, and the JSON Schema of its answer. */
  key?: string | undefined;
  schema?: unknown;
  /** When it was answered, and by whom. */
  at?: number | undefined;
  by?: string | undefined;
  /** The answer came with an update, so it stands even if its question now reads differently. */
  loose?: boolean | undefined;
  /** When a wait ends, or a question's time is up, by the saver's clock. */
  until?: number | undefined;
  /** The signal that ends a wait. */
  signal?: string | undefined;
  /** How many attempts have failed, on the entry of a retry, whose `at` is when the first began. */
  tries?: number | undefined;
}

/** Adds or changes an entry. Fields that are left out stay as they were. */
export interface CallRecord extends InFrame, JournalAddress, CallFields {
  t: "call";
}

export interface HaltFields {
  /** It has stopped to wait for an answer, or at a subgraph's breakpoint, and need not run until that changes. */
  waiting?: boolean | undefined;
  error?: StoredError | undefined;
  /** The error, now that the node's error handler has taken over. */
  handling?: [Tree] | undefined;
  /** The id that it had before the state was updated. */
  id?: string | undefined;
}

/** A task stops without a result. Fields that are left out stay as they were. */
export interface HaltRecord extends InFrame, HaltFields {
  t: "halt";
  task: number;
  /** Its result was refused, so its node runs again. */
  dropped?: 1 | undefined;
}

export interface ChargeRecord extends Versioned {
  t: "charge";
  /** The totals since the last input. */
  spent: Amounts;
}

export interface EndRecord extends Versioned {
  t: "end";
  at: number;
  status: Exclude<RunStatus, "running">;
  error?: StoredError | undefined;
}

/** The thread goes on from how it stood after the record `from`. */
export interface ForkRecord extends Versioned {
  t: "fork";
  from: number;
  /** The graph whose checkpoint that is. */
  in?: number | undefined;
  /** Is mixed into every graph's seed. A rollback has none, and takes the records in between out of the history. */
  seed?: string | undefined;
}

export interface StoredRun {
  start: StartRecord;
  end?: EndRecord | undefined;
  /** A step, a node or a call has finished since the start. */
  moved?: 1 | undefined;
}

/** A call that is undone if its run fails for good or is cancelled. Its values are whole, with no references. */
export interface UndoFields {
  /** The call's idempotency key. */
  key: string;
  name?: string | undefined;
  /** A fingerprint of the code that undoes it. */
  print?: string | undefined;
  args?: Tree | undefined;
  /** Present once the call has finished. */
  result?: Tree | undefined;
  /** How many attempts at undoing it have begun, and when the next may. */
  tries?: number | undefined;
  until?: number | undefined;
}

/** Adds or changes such a call, or with `over` takes it off the list. Fields that are left out stay as they were. */
export interface UndoRecord extends Versioned, UndoFields {
  t: "undo";
  over?: 1 | undefined;
}

/** All of a frame that is neither a value nor a task's progress. */
export interface FramePosition {
  id: number;
  ns: string;
  kept: boolean;
  /** The checkpoints of the graphs above it when it was called, by namespace. */
  parents: Readonly<Record<string, string>>;
  /** What its checkpoint's id is made from, and its parent's. */
  seq: number;
  tag: string;
  parentSeq: number;
  parentTag: string;
  mark: CheckpointMark;
  status: RunStatus;
  /** It is not part of the history unless the run stops here. */
  passing: boolean;
  seed: string;
  pass: number;
  /** The pass from which the run's steps are counted. */
  firstPass: number;
  version: number;
  gates: Gates | undefined;
  /** The nodes of the last step that ran. */
  ran: readonly string[];
  /** It has stopped at a breakpoint, and has not been told to go on. */
  held: boolean;
}

/** In a snapshot, a whole frame but for its tasks' progress. */
export interface FrameRecord extends Versioned {
  t: "frame";
  /** Where it is `under` another, its namespace and parents follow from that. */
  position: Omit<FramePosition, "ns" | "parents"> & Partial<FramePosition>;
  under?: Attachment | undefined;
  set: StoredWrite[];
  next: StoredTarget[];
  handed: StoredWrite[];
  exits?: [Tree] | undefined;
}

/** All that the records before it add up to, as records that rebuild it from nothing. */
export interface SnapshotRecord extends Versioned {
  t: "snapshot";
  run: StoredRun;
  spent: Amounts;
  undone?: 1 | undefined;
  parts: (UndoRecord | FrameRecord | ResultsRecord | CallRecord | HaltRecord | PoolRecord)[];
}

/** The last part of a snapshot that pruning put in a record's place: what later records refer to in the pool. */
export interface PoolRecord extends Versioned {
  t: "pool";
  values: Tree[];
}

/** Stands for the records that pruning removed, at the number of the first. */
export interface PrunedRecord extends Versioned {
  t: "pruned";
  first: number;
  last: number;
}

/** No part of any run: with a seed it makes a copy, and without it is the record that a change of entries needs. */
export interface UpkeepRecord extends Versioned {
  t: "upkeep";
  /** Is mixed into every graph's seed. */
  seed?: string | undefined;
  /** While this is the last record: the run has shown no progress since that time. */
  quiet?: number | undefined;
}

export type LogEntry =
  | UndoRecord
  | StartRecord
  | CheckpointRecord
  | ShortStep
  | AmendRecord
  | ResultsRecord
  | CallRecord
  | HaltRecord
  | ChargeRecord
  | EndRecord
  | ForkRecord
  | FrameRecord
  | SnapshotRecord
  | PoolRecord
  | PrunedRecord
  | UpkeepRecord;

/** Whether pruning put this in another record's place, so that it does not go on from the record before it. */
export function isBase(record: LogEntry): boolean {
  return record.t === "snapshot" && record.parts.at(-1)?.t === "pool";
}
