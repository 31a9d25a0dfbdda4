import type { Tree } from "../values/tree.ts";
import type {
  Attachment,
  CallFields,
  FramePosition,
  HaltFields,
  JournalAddress,
  StoredResult,
  StoredTarget,
  StoredWrite,
} from "./records.ts";

/** The entry of a task's journal that holds its error handler's calls. */
export const HANDLER = "handler";

/** The calls that one task or call has made, by id, in the order in which they last changed. */
export interface Journal {
  calls?: Map<string, Call> | undefined;
  waiting?: boolean | undefined;
}

/** An entry of a journal as it stands, with its own calls, or the frame of the graph that it is a call of. */
export interface Call extends CallFields, Journal {
  child?: Frame | undefined;
}

/** What the log knows of one task of the step that is under way. Its values are whole, not patches. */
export interface TaskProgress extends HaltFields, Journal {
  result?: StoredResult | undefined;
}

/** A graph at a checkpoint, with all that has happened in the step after it. */
export interface Frame extends FramePosition {
  readonly threadId: string;
  values: Map<string, Tree>;
  /** Values that finished tasks changed in place, which their step's reducers must start from. */
  drift: Map<string, Tree> | undefined;
  /** Whether the values have been amended since the checkpoint. */
  amended: boolean;
  next: StoredTarget[];
  /** By the task's place in `next`. */
  progress: (TaskProgress | undefined)[];
  handed: StoredWrite[];
  exits: [Tree] | undefined;
}

export function emptyFrame(threadId: string, id: number): Frame {
  return {
    threadId,
    id,
    ns: "",
    kept: false,
    parents: {},
    seq: 0,
    tag: "",
    parentSeq: 0,
    parentTag: "",
    mark: { source: "input", at: 0, step: -2 },
    status: "running",
    passing: false,
    seed: "",
    pass: 0,
    firstPass: 0,
    version: 1,
    gates: undefined,
    ran: [],
    held: false,
    values: new Map(),
    drift: undefined,
    amended: false,
    next: [],
    progress: [],
    handed: [],
    exits: undefined,
  };
}

export function nameOf(target: StoredTarget): string {
  return typeof target === "string" ? target : target[0];
}

export function isFinished(progress: TaskProgress | undefined): boolean {
  return progress?.result?.goto !== undefined;
}

export function journalAt(
  frame: Frame | undefined,
  { task, path = [] }: JournalAddress,
): Call | TaskProgress | undefined {
  return path.reduce<Call | TaskProgress | undefined>(
    (journal, id) => journal?.calls?.get(id),
    frame?.progress[task],
  );
}

/** A call, and where it is. */
export interface PlacedCall extends JournalAddress {
  readonly frame: Frame;
  readonly call: Call;
}

/** Each call of a task, and of all that it has called. With `pending`, it does not look into what has finished. */
export function* callsOf(frame: Frame, address: JournalAddress, pending = false): Generator<PlacedCall> {
  const { task, path = [] } = address;
  const journal: Partial<Call & TaskProgress> | undefined = journalAt(frame, address);
  for (const call of journal?.calls?.values() ?? []) {
    if (pending && journal?.handling && call.id !== HANDLER) continue;
    yield { frame, task, path, call };
    if ((call.calls || call.child) && !(pending && call.state !== "open"))
      yield* callsOf(frame, { task, path: [...path, call.id] }, pending);
  }
  if (journal?.child) yield* callsIn(journal.child, pending);
}

/** The same for all of a frame's tasks. */
export function* callsIn(frame: Frame, pending = false): Generator<PlacedCall> {
  for (let task = 0; task < frame.progress.length; task++) {
    if (frame.progress[task]?.calls && !(pending && isFinished(frame.progress[task])))
      yield* callsOf(frame, { task }, pending);
  }
}

export function isOpenQuestion({ call }: PlacedCall): boolean {
  return call.request !== undefined && call.state === "open";
}

/** The questions that a task is waiting for, at any depth. */
export function openQuestions(frame: Frame | undefined, task: number): Call[] {
  if (!frame?.progress[task]?.calls || isFinished(frame.progress[task])) return [];
  return [...callsOf(frame, { task }, true)].filter(isOpenQuestion).map(({ call }) => call);
}

/** A copy that later records leave alone. */
export function copyFrame(frame: Frame): Frame {
  const copyJournal = <Kind extends Journal & Pick<Call, "child">>(journal: Kind): Kind => ({
    ...journal,
    calls: journal.calls && new Map([...journal.calls].map(([id, call]) => [id, copyJournal(call)])),
    child: journal.child && copyFrame(journal.child),
  });
  const progress = frame.progress.map((known) => known && copyJournal(known));
  return { ...frame, values: new Map(frame.values), progress };
}

/**
 * A checkpoint's id: its record's number, by which it is found and sorted, and part of the seed, which tells
 * it from the same number in a thread that was deleted and made again.
 */
export function checkpointId({ seq, tag }: Pick<Frame, "seq" | "tag">): string {
  return `${seq.toString(16).padStart(8, "0")}-0000-8000-8000-${tag.slice(-12)}`;
}

/** The record number in a checkpoint's id, or `NaN`. */
export function seqOf(id: string): number {
  return /^[0-9a-f]{8}-/.test(id) ? Number.parseInt(id, 16) : Number.NaN;
}

/** A namespace as a subgraph that keeps its state has it. */
export function withoutTaskIds(ns: string): string {
  return ns.replace(/:[^|]*/g, "");
}

/** How the namespaces of a graph's subgraphs begin. */
export function prefixUnder({ ns }: Pick<Frame, "ns">, kept: boolean): string {
  return ns && `${kept ? withoutTaskIds(ns) : ns}|`;
}

/** Where a subgraph belongs, in a form that does not grow with its depth. */
export function attachmentOf(
  parent: Frame,
  { task, path }: JournalAddress,
  ns: string,
  kept: boolean,
): Attachment {
  return {
    in: parent.id,
    task,
    path,
    as: ns.slice(prefixUnder(parent, kept).length),
    kept: kept ? 1 : undefined,
  };
}
