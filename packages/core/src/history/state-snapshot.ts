import { applyWrites, commitChanges } from "../engine/apply-writes.ts";
import { taskId } from "../engine/ids.ts";
import { type Interrupt, toInterrupt } from "../engine/questions.ts";
import { toUpdate } from "../engine/run-events.ts";
import { fillDefaults, type StateObject, type StateValues, toObject } from "../engine/state-values.ts";
import { inWriteOrder } from "../engine/task.ts";
import type { Plan } from "../graph/plan.ts";
import { checkpointId, type Frame, nameOf, openCalls, type TaskProgress } from "../log/frame.ts";
import type { CheckpointSource, RunStatus, StoredError, StoredRun } from "../log/records.ts";
import { restoreValues, restoreWrites } from "../thread/restore.ts";
import { decode } from "../values/decode.ts";

/** How a thread stands. A run whose process has died stays `"running"` until someone continues it. */
export type ThreadStatus = "new" | RunStatus;

/** Names a checkpoint. Pass it to `getState`. */
export interface CheckpointConfig {
  readonly configurable: {
    readonly thread_id: string;
    readonly checkpoint_ns?: string;
    readonly checkpoint_id?: string;
  };
}

export interface CheckpointMetadata {
  readonly source: CheckpointSource;
  /** -1 for a thread's first input, and one more for each checkpoint after it. */
  readonly step: number;
  readonly parents: Readonly<Record<string, string>>;
  readonly thread_id: string;
  /** On an input that replaced an unfinished run: how that run stood. */
  readonly superseded?: RunStatus;
}

/** A question with the answer that it got. */
export interface Answer extends Interrupt {
  readonly answer: unknown;
  readonly answeredAt: string;
  readonly answeredBy: string | undefined;
}

/** One task of the step that follows a checkpoint. */
export interface TaskSnapshot {
  /** Also the node's `idempotencyKey`. */
  readonly id: string;
  readonly name: string;
  readonly path: readonly (string | number | boolean)[];
  /** Its open questions or, once it has finished, the last one that it asked. */
  readonly interrupts: Interrupt[];
  /** Present if any of its questions has been answered. */
  readonly answers?: Answer[];
  /** Its update, if it has finished and wrote anything. */
  readonly result?: unknown;
  readonly error?: StoredError;
}

/** A thread at one checkpoint. */
export interface StateSnapshot<State = StateObject> {
  readonly values: State;
  /** The nodes that are still to run in the step after the checkpoint. */
  readonly next: string[];
  readonly tasks: TaskSnapshot[];
  /** The questions that wait for an answer. */
  readonly interrupts: Interrupt[];
  /** For an earlier checkpoint: how a run stopped there, or `"running"` if none did. */
  readonly status: ThreadStatus;
  /** Why the thread's last run failed or was aborted. */
  readonly error?: StoredError;
  readonly config: CheckpointConfig;
  readonly parentConfig?: CheckpointConfig | undefined;
  readonly metadata?: CheckpointMetadata;
  readonly createdAt?: string;
}

export function emptySnapshot(threadId: string): StateSnapshot {
  return {
    values: {},
    next: [],
    tasks: [],
    interrupts: [],
    status: "new",
    config: { configurable: { thread_id: threadId } },
  };
}

/** How a frame is shown. `run` is given for the thread's latest; `midStep` takes in the tasks that have finished since. */
export interface View {
  readonly threadId: string;
  readonly run: StoredRun | undefined;
  readonly midStep: boolean;
}

export async function toSnapshot(
  plan: Plan,
  frame: Frame,
  { threadId, run, midStep }: View,
): Promise<StateSnapshot> {
  let sends = 0;
  const entries = frame.next.map((target, slot) => {
    const [name, send] = [nameOf(target), typeof target === "string" ? -1 : sends++];
    return { name, send, id: taskId(frame.seed, frame.pass, name, send), progress: frame.progress[slot] };
  });
  // LangGraph lists `Send`s first, though their writes apply last.
  const ordered = entries.toSorted(inWriteOrder);
  const listed = [
    ...ordered.filter((entry) => entry.send >= 0),
    ...ordered.filter((entry) => entry.send < 0),
  ];
  const finished = midStep ? ordered.filter((entry) => entry.progress?.result?.goto !== undefined) : [];
  const folded = finished.length > 0 ? await foldResults(plan, frame, finished) : undefined;
  const values = folded ?? restoreValues(plan, frame, false);
  if (run && !folded) await fillDefaults(plan, values);

  const configAt = (seq: number, seed: string): CheckpointConfig => ({
    configurable: { thread_id: threadId, checkpoint_ns: "", checkpoint_id: checkpointId(seq, seed) },
  });
  const { source, step, at, superseded } = frame.mark;
  return {
    values: toObject(
      plan.keys.filter((key) => !key.untracked),
      values,
    ),
    next: listed
      .filter((entry) => !folded || entry.progress?.result?.goto === undefined)
      .map((entry) => entry.name),
    tasks: listed.map((entry) => toTaskSnapshot(plan, entry)),
    interrupts: ordered.flatMap((entry) => openCalls(entry.progress).map(toInterrupt)),
    status: run ? (run.end?.status ?? "running") : frame.status,
    ...(run?.end?.error && run.end.status !== "paused" && { error: run.end.error }),
    config: configAt(frame.seq, frame.seed),
    parentConfig: frame.parentSeq > 0 ? configAt(frame.parentSeq, frame.parentSeed) : undefined,
    metadata: { source, step, parents: {}, thread_id: threadId, ...(superseded && { superseded }) },
    createdAt: new Date(at).toISOString(),
  };
}

interface TaskEntry {
  readonly name: string;
  readonly send: number;
  readonly id: string;
  readonly progress: TaskProgress | undefined;
}

/** The state with these tasks' writes; `undefined` if they cannot be applied, which is then why the run failed. */
async function foldResults(
  plan: Plan,
  frame: Frame,
  finished: readonly TaskEntry[],
): Promise<StateValues | undefined> {
  const values = restoreValues(plan, frame, true);
  await fillDefaults(plan, values);
  const writers = finished.map(({ name, id, progress }) => ({
    name,
    id,
    writes: restoreWrites(plan, progress?.result?.writes ?? []),
  }));
  try {
    commitChanges(values, applyWrites(values, writers));
    return values;
  } catch {
    return undefined;
  }
}

function toTaskSnapshot(plan: Plan, { name, send, id, progress }: TaskEntry): TaskSnapshot {
  const writes = restoreWrites(plan, progress?.result?.writes ?? []);
  const answered = [...(progress?.calls?.values() ?? [])].filter((call) => call.state === "done");
  const answers = answered.map((call) => ({
    ...toInterrupt(call),
    answer: decode(call.value?.[0] ?? null),
    answeredAt: new Date(call.at ?? 0).toISOString(),
    answeredBy: call.by,
  }));
  return {
    id,
    name,
    path: send < 0 ? ["__pregel_pull", name] : ["__pregel_push", send, false],
    interrupts: (progress?.result?.goto ? answered.slice(-1) : openCalls(progress)).map(toInterrupt),
    ...(answers.length > 0 && { answers }),
    result: writes.length > 0 ? toUpdate(writes) : undefined,
    ...(progress?.error && { error: progress.error }),
  };
}
