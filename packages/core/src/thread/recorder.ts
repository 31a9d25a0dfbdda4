import { isPerdureError } from "@perdure/checkpoint";
import { type Changes, commitChanges } from "../engine/apply-writes.ts";
import type { GraphRun } from "../engine/graph-run.ts";
import type { StateObject } from "../engine/state-values.ts";
import { isDispatch, type Target, type Task } from "../engine/task.ts";
import { describe } from "../errors/wording.ts";
import type { PlanKey, PlanNode } from "../graph/plan.ts";
import type { Frame } from "../log/frame.ts";
import {
  type Call,
  type CheckpointMark,
  type CheckpointRecord,
  FORMAT_VERSION,
  type StoredError,
  type StoredResult,
  type StoredTarget,
  type StoredWrite,
} from "../log/records.ts";
import { toShortStep } from "../log/short-step.ts";
import { applyPatch } from "../values/patch.ts";
import type { Tree } from "../values/tree.ts";
import { TargetEncoder } from "./encode-targets.ts";
import { diffKey, encodeChanges, encodeWrites } from "./encode-writes.ts";
import { InPlaceGuard } from "./in-place-guard.ts";
import type { Session } from "./session.ts";

const NOTHING: ReadonlyMap<string, Tree> = new Map();
const LONGEST_ERROR = 16 * 1024;

/** Turns what one graph does into records. Each method refuses before it writes, so a refusal leaves nothing. */
export class Recorder {
  readonly session: Session;
  readonly #graph: GraphRun;
  readonly #guard: InPlaceGuard;

  constructor(session: Session, graph: GraphRun) {
    this.session = session;
    this.#graph = graph;
    this.#guard = new InPlaceGuard(graph.plan);
  }

  get frame(): Frame | undefined {
    return this.session.state.frame;
  }

  get #committed(): ReadonlyMap<string, Tree> {
    return this.frame?.values ?? NOTHING;
  }

  /** Takes a copy of what a node returned, before any router or reducer can change it. */
  capture(task: Task, input: StateObject | undefined): void {
    this.#guard.checkResult(task, input, this.#graph.values, this.#committed);
    task.unsaved = encodeWrites(this.session.encoder, task.name, task.writes ?? [], this.#committed);
  }

  /** A checkpoint that starts afresh, with `changes` made. `entry` is the task that holds the input. */
  input(mark: CheckpointMark, changes: Changes, next: readonly Target[], entry: Task | undefined): void {
    const { encoder } = this.session;
    const set = encodeChanges(encoder, changes, this.#committed);
    const input = entry && encodeWrites(encoder, entry.name, entry.writes ?? [], this.#after(set));
    const { seed, pass } = this.#graph;
    const targets = this.#encodeNext(next, changes, set);
    this.session.write({
      v: FORMAT_VERSION,
      t: "checkpoint",
      ...mark,
      pass,
      seed,
      set,
      next: targets,
      input,
    });
  }

  /** Changes the state or adds tasks, leaving the step that is under way as it is. */
  amend(
    mark: CheckpointMark | undefined,
    changes: Changes,
    added: readonly Target[],
    updated: boolean,
  ): void {
    const set = encodeChanges(this.session.encoder, changes, this.#committed);
    const next = this.#encodeNext(added, changes, set);
    this.session.write({ v: FORMAT_VERSION, t: "amend", mark, set, next, updated: updated ? 1 : undefined });
  }

  /** The checkpoint that ends a step. */
  step(changes: Changes, next: readonly Target[], stopping: boolean, pass: number, at: number): void {
    const { tasks, values, step } = this.#graph;
    const { session } = this;
    const committed = this.#committed;
    this.#guard.checkStep(tasks, changes, stopping ? [] : next, values, committed);
    const fresh = tasks.length === 1 && tasks[0]?.node.routers.length === 0 ? tasks[0].unsaved : undefined;
    const set = encodeChanges(session.encoder, changes, committed, fresh);
    const targets = this.#encodeNext(next, changes, set);
    session.encoder.forget();
    const short =
      tasks.length === 1 &&
      pass > this.#graph.pass &&
      toShortStep(at, tasks[0]?.unsaved, set, targets, committed);
    const results: CheckpointRecord["results"] = [];
    for (const { slot, unsaved } of short ? [] : tasks) if (unsaved?.length) results.push([slot, ...unsaved]);
    session.write(
      short || {
        v: FORMAT_VERSION,
        t: "checkpoint",
        source: "loop",
        at,
        step: step + 1,
        pass,
        results: results.length > 0 ? results : undefined,
        set,
        next: targets,
      },
    );
  }

  /** Saves the results of tasks whose step goes on, or stops unfinished. One that cannot be saved fails its task. */
  results(tasks: readonly Task[], reducersRan: boolean): void {
    const { plan, values, changes } = this.#graph;
    const sends = tasks.reduce((count, task) => count + task.goto.length, 0);
    const targets = new TargetEncoder(this.session, { plan, values, trees: this.#committed }, sends);
    const results: StoredResult[] = [];
    const drift: StoredWrite[] = [];
    const compared = new Set<PlanKey>();
    for (const task of tasks) {
      const result = this.#resultOf(task, targets);
      if (result === undefined) continue;
      results.push(result);
      for (const { key } of task.writes ?? []) {
        if (!key.reducer || typeof values[key.index] !== "object" || compared.has(key)) continue;
        compared.add(key);
        const base = this.#committed.get(key.name);
        const change = changes?.get(key);
        const patch = diffKey(this.session.encoder, task.name, key.name, values[key.index], base);
        if (patch === undefined) continue;
        if (!reducersRan) drift.push([key.name, patch]);
        // The change may be the reducer's own, which must not be made twice, so its outcome is kept instead.
        else if (change) result.writes = this.#withOutcome(result.writes, task, key, change.value);
      }
    }
    if (results.length === 0) return;
    this.session.write({
      v: FORMAT_VERSION,
      t: "results",
      results,
      drift: drift.length > 0 ? drift : undefined,
    });
  }

  /** Checks the state of a step that pauses, and undoes what its unfinished nodes did to it. */
  pause(): void {
    this.#guard.checkPause(this.#graph.tasks, this.#graph.values, this.#committed);
  }

  call(task: number, call: Call): void {
    this.session.write({ v: FORMAT_VERSION, t: "call", task, ...call });
  }

  failure(task: Task, error: unknown): void {
    this.session.write({ v: FORMAT_VERSION, t: "failure", task: task.slot, error: toStoredError(error) });
  }

  #resultOf(task: Task, targets: TargetEncoder): StoredResult | undefined {
    const { slot, routed, unsaved } = task;
    const known = this.frame?.progress[slot]?.result;
    if (task.writes === undefined || (known && (known.goto || !routed))) return undefined;
    const writes = unsaved ?? encodeWrites(this.session.encoder, task.name, task.writes, this.#committed);
    try {
      const result = routed
        ? { goto: targets.encode(task.goto) }
        : { commands: targets.encode(task.commands) };
      task.unsaved = undefined;
      return { task: slot, writes, ...result };
    } catch (error) {
      task.failure ??= { error };
      task.routed = false;
      if (!routed) task.writes = task.unannounced = undefined;
      return this.#resultOf(task, targets);
    }
  }

  #withOutcome(writes: StoredWrite[], task: Task, key: PlanKey, value: unknown): StoredWrite[] {
    const outcome = encodeWrites(
      this.session.encoder,
      task.name,
      [{ key, value, overwrite: true }],
      this.#committed,
    );
    return [...writes.filter(([name]) => name !== key.name), ...outcome];
  }

  #after(set: StoredWrite[]): ReadonlyMap<string, Tree> {
    if (set.length === 0) return this.#committed;
    const trees = new Map(this.#committed);
    for (const [key, patch] of set) trees.set(key, applyPatch(trees.get(key), patch));
    return trees;
  }

  #encodeNext(next: readonly Target[], changes: Changes, set: StoredWrite[]): StoredTarget[] {
    if (!next.some(isDispatch)) return next.map((node) => (node as PlanNode).name);
    const values = this.#graph.values.slice();
    commitChanges(values, changes);
    return new TargetEncoder(
      this.session,
      { plan: this.#graph.plan, values, trees: this.#after(set) },
      next.length,
    ).encode(next);
  }
}

export function toStoredError(error: unknown): StoredError {
  const { name, message } = Object(error) as Partial<Error>;
  if (typeof message !== "string") {
    return {
      name: "Error",
      message: typeof error === "string" ? error.slice(0, LONGEST_ERROR) : describe(error),
    };
  }
  const stored = { name: String(name ?? "Error"), message: message.slice(0, LONGEST_ERROR) };
  return isPerdureError(error) ? { ...stored, code: error.code } : stored;
}
