import type { Changes } from "../engine/apply-writes.ts";
import type { GraphRun, Place } from "../engine/graph-run.ts";
import type { StateObject } from "../engine/state-values.ts";
import type { Target, Task, Write } from "../engine/task.ts";
import type { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { AnyCommand } from "../graph/command.ts";
import { START } from "../graph/constants.ts";
import { type Frame, journalAt } from "../log/frame.ts";
import {
  type Attachment,
  type CallFields,
  type CheckpointMark,
  type CheckpointRecord,
  FORMAT_VERSION,
  type Gates,
  type JournalAddress,
  type StoredWrite,
} from "../log/records.ts";
import { toShortStep } from "../log/short-step.ts";
import { sameValue } from "../values/same-value.ts";
import { isBranch, type Tree } from "../values/tree.ts";
import { carriedTasks } from "./carry.ts";
import { encodeResults } from "./encode-results.ts";
import { encoderAfter, StateAwareEncoder } from "./encode-targets.ts";
import { diffKey, encodeChanges, encodeWrites, NO_VALUES } from "./encode-writes.ts";
import { InPlaceGuard } from "./in-place-guard.ts";
import type { Session } from "./session.ts";
import { encodeError, toStoredError } from "./stored-error.ts";

const v = FORMAT_VERSION;

/** What the barrier has decided. */
export interface StepEnd {
  readonly changes: Changes;
  readonly next: readonly Target[];
  readonly gates: Gates | undefined;
  readonly exits: readonly AnyCommand[] | undefined;
  readonly pass: number;
  /** The graph stops after this step: at a breakpoint, or as it is the `last` that its limit allows. */
  readonly pausing: boolean;
  readonly last: boolean;
  readonly replaced: readonly Task[] | undefined;
}

/** Turns what one graph does into records. Each method refuses before it writes, so a refusal leaves nothing. */
export class Recorder {
  readonly session: Session;
  readonly #graph: GraphRun;
  readonly #guard: InPlaceGuard;
  readonly #under: Attachment | undefined;
  /** The number of its frame. A new subgraph has none until its first record. */
  #id: number | undefined;

  constructor(session: Session, graph: GraphRun, place: Place | undefined) {
    this.session = session;
    this.#graph = graph;
    this.#guard = new InPlaceGuard(graph.plan);
    this.#under = place?.under;
    this.#id = place ? place.frame : 0;
  }

  get frame(): Frame | undefined {
    return this.session.state.frames.get(this.#id ?? -1);
  }

  get committed(): ReadonlyMap<string, Tree> {
    return this.frame?.values ?? NO_VALUES;
  }

  get #in(): number | undefined {
    return this.#id || undefined;
  }

  /** Whether a task or call has ever stopped to wait, for itself or for anything under it. */
  hasWaited(address: JournalAddress): boolean {
    return journalAt(this.frame, address)?.waiting !== undefined;
  }

  /** Takes a copy of what a node returned, before any router or reducer can change it. */
  capture(task: Task, writes: readonly Write[], input: StateObject | undefined): void {
    if (!task.exits) this.#guard.checkResult(task, writes, input, this.#graph.values, this.committed);
    task.unsaved = encodeWrites(this.session.encoder, task.name, writes, this.committed);
  }

  /** Undoes what a failed attempt changed in place, unless other nodes of the step may have a part in it. */
  undoChanges(): void {
    if (this.#graph.tasks.length === 1) this.#guard.undo(this.#graph.values, this.committed);
  }

  /** An in-place change that the tasks which have returned do not account for, and that one of `unsaved` may have made. */
  strayChange(unsaved: readonly Task[], stopping: boolean): GraphError | undefined {
    const { tasks, values, changes } = this.#graph;
    return this.#guard.findStray(tasks, unsaved, stopping, values, this.committed, changes);
  }

  /** Undoes what the unfinished nodes of a step that pauses did to the state in place. */
  pause(): void {
    this.#guard.undo(this.#graph.values, this.committed, this.frame?.drift);
  }

  /** A checkpoint that starts afresh, with `changes` made. `entry` is the input, for the `START` task. */
  input(
    mark: CheckpointMark,
    changes: Changes,
    next: readonly Target[],
    entry: readonly Write[] | undefined,
  ): void {
    const { session } = this;
    const graph = this.#graph;
    const { seed, gates, program, parent } = graph;
    const set = this.#changes(changes);
    const after = encoderAfter(session, graph, changes, set);
    const targets = after.targets(next);
    // A subgraph's input is mostly its parent's state, which it points to.
    const source =
      parent?.recorder &&
      new StateAwareEncoder(session, parent.plan, parent.values, parent.recorder.committed);
    const input =
      entry && (source ? source.writes(entry) : encodeWrites(session.encoder, START, entry, after.trees));
    const version = program.version === 1 ? undefined : program.version;
    this.#id ??= session.nextSeq;
    session.write({
      v,
      t: "checkpoint",
      in: this.#in,
      under: this.#under,
      ...mark,
      pass: 0,
      seed,
      version,
      set,
      next: targets,
      gates,
      input,
    });
  }

  /** Changes the state or adds tasks, leaving the step that is under way as it is. */
  amend(mark: CheckpointMark | undefined, changes: Changes, added: readonly Target[]): void {
    const set = this.#changes(changes);
    const next = encoderAfter(this.session, this.#graph, changes, set).targets(added);
    this.session.write({ v, t: "amend", in: this.#in, mark, set, next });
  }

  migrate(mark: CheckpointMark, state: StateObject): void {
    const { plan, program } = this.#graph;
    const keys = Object.keys(state).filter((key) => !plan.writable.get(key)?.[0].untracked);
    const set = keys.flatMap((key): StoredWrite[] => {
      const patch = diffKey(this.session.encoder, "migrate", key, state[key], this.committed.get(key));
      return patch === undefined ? [] : [[key, patch]];
    });
    this.session.write({
      v,
      t: "amend",
      in: this.#in,
      mark,
      set,
      next: [],
      migrated: { version: program.version, keys },
    });
  }

  /** The checkpoint that ends a step. */
  step({ changes, next, gates, exits, pass, pausing, last, replaced }: StepEnd): void {
    const graph = this.#graph;
    const { tasks, values, run } = graph;
    const { committed, session, frame } = this;
    // A subgraph that ends with a command to its parent drops its other changes anyway.
    if (!replaced && !exits)
      this.#guard.checkStep(tasks, changes, pausing || last ? [] : next, values, committed);
    const only = tasks.length === 1 ? tasks[0] : undefined;
    const untouched =
      only?.node.routers.length === 0 && !only.writes?.some(({ key, overwrite }) => key.reducer || overwrite);
    const fresh = untouched ? only.unsaved : undefined;
    const set = this.#changes(
      changes,
      fresh,
      graph.entering ? frame?.progress[0]?.result?.writes : undefined,
    );
    const after = encoderAfter(session, graph, changes, set);
    const targets = after.targets(next);
    // An update may have moved the graph's gates on from those that are stored.
    const changedGates =
      gates === frame?.gates ? undefined : (gates ?? { joins: {}, deferred: [], fed: [], ended: false });
    const plain =
      this.#id === 0 && only && !only.handling && pass > graph.pass && !pausing && !changedGates && !replaced;
    const short = plain && toShortStep(run.now, only.unsaved, set, targets, committed);
    if (short) session.write(short);
    else {
      const results: CheckpointRecord["results"] = [];
      for (const { slot, unsaved } of tasks) if (unsaved?.length) results.push([slot, ...unsaved]);
      const ran = replaced && [...new Set(replaced.filter((task) => task.routed).map((task) => task.name))];
      const handed = encodeWrites(session.encoder, START, graph.handed.slice(graph.handedBefore), committed);
      session.write({
        v,
        t: "checkpoint",
        in: this.#in,
        source: replaced ? "update" : "loop",
        at: run.now,
        step: graph.step + 1,
        pass,
        seed: frame ? undefined : graph.seed,
        version: frame ? undefined : graph.program.version,
        results: results.length > 0 ? results : undefined,
        handed: handed.length > 0 ? handed : undefined,
        exits: exits && after.commands(exits),
        set,
        next: targets,
        gates: changedGates,
        ran: ran?.length ? ran : undefined,
        carry:
          replaced &&
          frame &&
          carriedTasks(
            frame,
            replaced.filter(({ node }) => !tasks.some((task) => task.node === node)),
            next,
          ),
        hold: pausing ? 1 : undefined,
      });
    }
    session.encoder.forget();
  }

  /** Saves the results of tasks whose step goes on, or stops unfinished. One that cannot be saved fails its task. */
  results(tasks: readonly Task[]): void {
    const fields = encodeResults(this.session, this.#graph, this.frame as Frame, tasks);
    if (fields.results.length > 0) this.session.write({ v, t: "results", in: this.#in, ...fields });
  }

  call({ task, path }: JournalAddress, call: CallFields): void {
    this.session.write({ v, t: "call", in: this.#in, task, path: path?.length ? path : undefined, ...call });
  }

  encodeResult(value: unknown, name: string): [Tree] {
    const { plan, values } = this.#graph;
    const giver = `The task ${quote(name)}`;
    // A long list is often a state key's, with something added.
    const long = Array.isArray(value) && value.length > 1;
    const [key] =
      (long &&
        [...this.committed].find(
          ([, tree]) => isBranch(tree) && tree[0] === "a" && sameValue(value[0], tree[1]),
        )) ||
      [];
    if (key === undefined) return [this.session.encoder.encodeWhole(value, giver, "result", name)];
    return [
      new StateAwareEncoder(this.session, plan, values, this.committed).encode(
        value,
        [[key, value]],
        1,
        giver,
        "result",
        name,
      ),
    ];
  }

  /** A task has stopped to wait, has failed, or is handing over to its error handler. */
  halt({ slot, halt, failure, handling, saved }: Task): void {
    const { session } = this;
    const handsOver = handling && !this.frame?.progress[slot]?.handling ? handling : undefined;
    const cause = failure ?? handsOver;
    session.write({
      v,
      t: "halt",
      in: this.#in,
      task: slot,
      waiting: halt === "paused" || undefined,
      error: cause && toStoredError(cause.error),
      dropped: !saved && this.frame?.progress[slot]?.result ? 1 : undefined,
      handling: handsOver && [encodeError(session.encoder, handsOver.error)],
    });
  }

  /** With the keys that the log has not heard of yet. */
  #changes(changes: Changes, fresh?: StoredWrite[], input?: StoredWrite[]): StoredWrite[] {
    const graph = this.#graph;
    let all = changes;
    if (graph.unrecorded.length > 0) {
      const writer = { name: START, id: "", writes: undefined };
      all = new Map([
        ...graph.unrecorded.map(
          (key) => [key, { value: graph.values[key.index], writer, overwritten: false }] as const,
        ),
        ...changes,
      ]);
      graph.unrecorded = [];
    }
    return encodeChanges(this.session.encoder, all, this.committed, fresh, input);
  }
}
