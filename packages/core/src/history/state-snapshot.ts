import { isPerdureError } from "@perdure/checkpoint";
import { type Interrupt, toInterrupt } from "../calls/questions.ts";
import { applyWrites, commitChanges } from "../engine/apply-writes.ts";
import type { Program } from "../engine/program.ts";
import {
  ABSENT,
  fillDefaults,
  type StateObject,
  type StateValues,
  toObject,
} from "../engine/state-values.ts";
import { inWriteOrder } from "../engine/task.ts";
import { toUpdate } from "../engine/to-update.ts";
import { callsOf, checkpointId, type Frame, isFinished, openQuestions, prefixUnder } from "../log/frame.ts";
import type { Amounts, CheckpointSource, RunStatus, StoredError } from "../log/records.ts";
import type { ThreadState } from "../log/thread-state.ts";
import { migrateState } from "../policies/migration.ts";
import { restoreValues, restoreWrites, type StoredTask, storedTasks } from "../thread/restore.ts";
import { decode } from "../values/decode.ts";
import { programFor, storedProgram } from "./stored-program.ts";

/** How a thread stands. A run whose process has died stays `"running"` until someone continues it.
 * It is `"paused"` at a question, at a breakpoint, and after an `updateState` that leaves nodes to run. */
export type ThreadStatus = "new" | RunStatus;

/** Names a checkpoint, or with no id, a graph's latest. Pass it to `getState`, `updateState` or `invoke`. */
export interface CheckpointConfig {
  readonly configurable: {
    readonly thread_id: string;
    readonly checkpoint_ns?: string;
    readonly checkpoint_id?: string;
    /** For a subgraph: its own checkpoint and those of the graphs above it, by namespace. */
    readonly checkpoint_map?: Readonly<Record<string, string>>;
  };
}

export interface CheckpointMetadata {
  readonly source: CheckpointSource;
  /** -1 for a graph's first input, and one more for each checkpoint after it. */
  readonly step: number;
  /** For a subgraph: the checkpoints of the graphs above it when it was called, by namespace. */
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
  /** The subgraph that it called: its config, or with `{ subgraphs: true }` its snapshot. */
  readonly state?: CheckpointConfig | StateSnapshot;
}

/** A graph at one checkpoint. */
export interface StateSnapshot<State = StateObject> {
  readonly values: State;
  /** The nodes that are still to run in the step after the checkpoint. */
  readonly next: string[];
  readonly tasks: TaskSnapshot[];
  /** The questions that wait for an answer, in subgraphs too. */
  readonly interrupts: Interrupt[];
  /** For an earlier checkpoint: how a run stopped there, or `"running"` if none did. */
  readonly status: ThreadStatus;
  /** Why the thread's last run stopped, if it was not done or paused. */
  readonly error?: StoredError;
  /** What has been charged since the thread's last input, if anything. */
  readonly spent?: Amounts;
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

export function configOf({ threadId, ns, parents, seq, tag }: Frame): CheckpointConfig {
  const id = checkpointId({ seq, tag });
  return {
    configurable: {
      thread_id: threadId,
      checkpoint_ns: ns,
      checkpoint_id: id,
      ...(ns && { checkpoint_map: { ...parents, [ns]: id } }),
    },
  };
}

export function metadataOfFrame({
  mark: { source, step, superseded },
  parents,
  threadId,
}: Frame): CheckpointMetadata {
  return { source, step, parents: { ...parents }, thread_id: threadId, ...(superseded && { superseded }) };
}

/** How a frame is shown. */
export interface View {
  /** The thread, if the frame is part of how it stands now. */
  readonly current?: ThreadState | undefined;
  /** Takes in the tasks that have finished since the checkpoint. */
  readonly midStep?: boolean;
  /** The root graph, if subgraphs are to be shown whole. */
  readonly expand?: Program | undefined;
}

export function toSnapshot(given: Program, frame: Frame, view: View): StateSnapshot {
  const { current } = view;
  const ordered = storedTasks(frame).sort(inWriteOrder);
  const listed = inListedOrder(given, ordered);
  const [program, values, folded] = valuesOf(
    given,
    frame,
    view.midStep ? ordered.filter((task) => isFinished(task.progress)) : [],
  );
  const { plan, face } = program;
  // If all have finished and their writes cannot be applied, the step as a whole is still to come.
  const midStep = view.midStep && ordered.some((task) => !isFinished(task.progress));
  if (current) fillDefaults(plan, values);
  const state = toObject(
    plan.keys.filter((key) => !key.untracked),
    values,
  );
  const end = frame.id === 0 ? current?.run?.end : undefined;
  return {
    values: (face ? face.state(state, frame.next.length > 0) : state) as StateObject,
    next: listed
      .filter((task) => !(folded || midStep) || !isFinished(task.progress))
      .map((task) => task.name),
    tasks: listed.map((task) => toTaskSnapshot(program, frame, task, view)),
    interrupts: ordered.flatMap(({ slot }) => openQuestions(frame, slot).map(toInterrupt)),
    status: frame.id > 0 && frame.next.length === 0 ? "done" : (current?.status ?? frame.status),
    ...(end?.error && !current?.waiting && { error: end.error }),
    ...(current && Object.keys(current.spent).length > 0 && { spent: { ...current.spent } }),
    config: configOf(frame),
    parentConfig:
      frame.parentSeq > 0 ? configOf({ ...frame, seq: frame.parentSeq, tag: frame.parentTag }) : undefined,
    metadata: metadataOfFrame(frame),
    createdAt: new Date(frame.mark.at).toISOString(),
  };
}

/** As in LangGraph: `Send`s first, though their writes apply last, and then the nodes as they were added. */
function inListedOrder({ plan }: Program, ordered: readonly StoredTask[]): readonly StoredTask[] {
  if (ordered.length < 2) return ordered;
  const places = new Map([...plan.nodes.keys()].map((name, place) => [name, place]));
  const placeOf = ({ name, send }: StoredTask): number =>
    send >= 0 ? -1 : (places.get(name) ?? places.size);
  return ordered.toSorted((a, b) => placeOf(a) - placeOf(b));
}

/** The state, with the writes of the `finished` tasks if they can be applied, and the program that it is in the shape of. */
function valuesOf(
  program: Program,
  frame: Frame,
  finished: readonly StoredTask[],
): [Program, StateValues, folded: boolean] {
  const { plan } = program;
  if (frame.version !== program.version) {
    try {
      const state = migrateState(program, frame, finished.length > 0);
      return [
        program,
        plan.keys.map(({ name }) => (Object.hasOwn(state, name) ? state[name] : ABSENT)),
        finished.length > 0,
      ];
    } catch (error) {
      // A thread that cannot be upgraded can still be read, as it was stored.
      if (!isPerdureError(error, "MIGRATION_FAILED")) throw error;
      return valuesOf(storedProgram(program, frame), frame, finished);
    }
  }
  if (finished.length > 0) {
    const values = restoreValues(plan, frame, true);
    const writers = finished.map(({ name, id, progress }) => ({
      name,
      id,
      writes: restoreWrites(plan, progress?.result?.writes ?? []),
    }));
    fillDefaults(plan, values);
    try {
      commitChanges(values, applyWrites(values, writers));
      return [program, values, true];
    } catch {
      // Then that is why the run failed, or the reducers are not at hand.
    }
  }
  return [program, restoreValues(plan, frame, false), false];
}

function toTaskSnapshot(
  program: Program,
  frame: Frame,
  { slot, name, send, id, progress }: StoredTask,
  view: View,
): TaskSnapshot {
  const node = program.plan.nodes.get(name);
  const writes = restoreWrites(program.plan, progress?.result?.writes ?? []);
  const calls = [...callsOf(frame, { task: slot })].map(({ call }) => call);
  const answered = calls.filter((call) => call.request && call.state === "done");
  const answers = answered.map((call) => ({
    ...toInterrupt(call),
    answer: decode(call.value?.[0] ?? null),
    answeredAt: new Date(call.at ?? 0).toISOString(),
    answeredBy: call.by,
  }));
  const children = [...(progress?.calls?.values() ?? []), ...calls].flatMap((call) => call.child ?? []);
  const child =
    children.find(({ next }) => next.length > 0) ??
    children[0] ??
    (node?.subgraph?.checkpointer === true ? keptChild(frame, name, view) : undefined);
  const saved = node?.subgraph !== undefined && node.subgraph.checkpointer !== false;
  const ns = child?.ns ?? (saved ? `${frame.ns && `${frame.ns}|`}${name}:${id}` : undefined);
  const config = ns && { configurable: { thread_id: frame.threadId, checkpoint_ns: ns } };
  const state =
    config && view.expand
      ? child
        ? toSnapshot(programFor(view.expand, child), child, view)
        : { ...emptySnapshot(frame.threadId), config }
      : config;
  return {
    id,
    name,
    path: send < 0 ? ["__pregel_pull", name] : ["__pregel_push", send, false],
    interrupts: (isFinished(progress) ? answered.slice(-1) : openQuestions(frame, slot)).map(toInterrupt),
    ...(answers.length > 0 && { answers }),
    result: writes.length > 0 ? toUpdate(program, node, writes) : undefined,
    ...(progress?.error && { error: progress.error }),
    ...(state && { state }),
  };
}

/** What a subgraph that keeps its state has from its earlier calls. */
function keptChild(above: Frame, node: string, { current }: View): Frame | undefined {
  const wanted = prefixUnder(above, true) + node;
  return [...(current?.frames.values() ?? [])].find((frame) => frame.kept && frame.ns === wanted);
}
