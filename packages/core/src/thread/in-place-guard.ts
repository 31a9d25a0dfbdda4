import type { Changes } from "../engine/apply-writes.ts";
import { ABSENT, type StateObject, type StateValues } from "../engine/state-values.ts";
import { nodeOfTarget, type Target, type Task, type Write } from "../engine/task.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote, quoteAll } from "../errors/wording.ts";
import type { Plan, PlanKey, PlanNode } from "../graph/plan.ts";
import { decode } from "../values/decode.ts";
import { describeDifference, findDifference, sameValue } from "../values/same-value.ts";
import { type Tree, weigh } from "../values/tree.ts";
import { kindOf } from "../values/value-kinds.ts";

/** A value of more characters than this is not compared again on every pass of a loop that leaves it alone. */
const LARGE = 16 * 1024;
/** How often a node must have run without writing a large value before it is trusted with it. */
const RUNS_TO_TRUST = 4;

type Committed = ReadonlyMap<string, Tree>;

/**
 * Catches state that was changed in place and not returned, which the log would never hear of. Keys are
 * compared with their committed copies after each step. The exception keeps a long loop from costing the size
 * of a large value that it only reads: that value is compared when a less trusted node is due, when it is
 * written, and when the run stops.
 */
export class InPlaceGuard {
  readonly #plan: Plan;
  #habits: Map<PlanNode, { runs: number; readonly writes: Set<PlanKey> }> | undefined;
  #large: WeakMap<object, boolean> | undefined;
  /** Keys whose comparison was put off. */
  #unchecked: Set<PlanKey> | undefined;

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  /** When a node returns. `input` is the object that it was given, unless a `Send` supplied that. */
  checkResult(
    task: Task,
    writes: readonly Write[],
    input: StateObject | undefined,
    values: StateValues,
    committed: Committed,
  ): void {
    for (const key of input ? task.node.input : []) {
      const [given, now] = [values[key.index], input?.[key.name]];
      if (Object.is(given, now) || (given === ABSENT && !Object.hasOwn(input as object, key.name))) continue;
      if (key.untracked || writes.some((write) => write.key === key)) continue;
      throw changedInPlace([task], key, `${key.name} was assigned to`);
    }
    if (this.#unchecked === undefined) return;
    for (const { key } of writes) {
      const [value, tree] = [values[key.index], committed.get(key.name) as Tree];
      if (!this.#unchecked.delete(key) || sameValue(value, tree)) continue;
      if (!returnsChange(writes, value, tree)) throw changedSince([], key, value, tree);
    }
  }

  /** Before a step is committed. `next` is what runs after it, or nothing if the run stops there. */
  checkStep(
    tasks: readonly Task[],
    changes: Changes,
    next: readonly Target[],
    values: StateValues,
    committed: Committed,
  ): void {
    let noted = false;
    for (const key of this.#plan.keys) {
      const value = values[key.index];
      if (typeof value !== "object" || key.untracked || changes.has(key)) continue;
      const tree = committed.get(key.name) as Tree;
      if (this.#isLarge(tree)) {
        if (!noted) this.#noteHabits(tasks);
        noted = true;
        if (next.length > 0 && this.#trusts(tasks, key) && this.#trusts(next, key)) {
          this.#unchecked ??= new Set();
          this.#unchecked.add(key);
          continue;
        }
      }
      const late = this.#unchecked?.delete(key);
      if (!sameValue(value, tree)) throw changedSince(late ? [] : tasks, key, value, tree);
    }
    if (!noted && this.#habits) this.#noteHabits(tasks);
  }

  /**
   * Before the results of `unsaved` are committed in the middle of a step. A change that no task has returned may
   * be that of a node which is still running, or has paused or failed, but it may as well be theirs.
   */
  findStray(
    tasks: readonly Task[],
    unsaved: readonly Task[],
    stopping: boolean,
    values: StateValues,
    committed: Committed,
    reduced: Changes | undefined,
  ): GraphError | undefined {
    const suspects = unsaved.filter((task) => task.send < 0 && task.writes && !task.saved && !task.exits);
    const writes = suspects.length > 0 ? tasks.flatMap((task) => task.writes ?? []) : [];
    for (const key of suspects.length > 0 ? this.#plan.keys : stopping ? (this.#unchecked ?? []) : []) {
      const [value, tree] = [values[key.index], committed.get(key.name) as Tree];
      if (typeof value !== "object" || key.untracked || reduced?.has(key)) continue;
      const own = writes.filter((write) => write.key === key);
      const skipped =
        own.length === 0 ? !stopping && this.#isLarge(tree) && this.#trusts(suspects, key) : !key.reducer;
      if (skipped || sameValue(value, tree) || (own.length > 0 && returnsChange(own, value, tree))) continue;
      return changedSince(this.#unchecked?.has(key) ? [] : suspects, key, value, tree);
    }
    return undefined;
  }

  /** Puts back what has been changed in place, for a node that will run again. */
  undo(values: StateValues, committed: Committed, drift?: Committed): void {
    for (const { name, index, untracked } of this.#plan.keys) {
      const tree = drift?.get(name) ?? committed.get(name);
      if (typeof values[index] === "object" && !untracked && !sameValue(values[index], tree))
        values[index] = decode(tree as Tree);
    }
  }

  #isLarge(tree: Tree): boolean {
    if (typeof tree !== "object" || tree === null || tree.length === 1) return false;
    this.#large ??= new WeakMap();
    const large = this.#large.get(tree) ?? weigh(tree) > LARGE;
    this.#large.set(tree, large);
    return large;
  }

  #noteHabits(tasks: readonly Task[]): void {
    this.#habits ??= new Map();
    for (const { node, writes } of tasks) {
      const habit = this.#habits.get(node) ?? { runs: 0, writes: new Set() };
      this.#habits.set(node, habit);
      habit.runs++;
      for (const { key } of writes ?? []) habit.writes.add(key);
    }
  }

  #trusts(runners: readonly Target[], key: PlanKey): boolean {
    return runners.every((runner) => {
      const habit = this.#habits?.get(nodeOfTarget(runner));
      return habit !== undefined && habit.runs >= RUNS_TO_TRUST && !habit.writes.has(key);
    });
  }
}

/** Whether writes hold the very object in which a value has been changed in place. */
export function returnsChange(writes: readonly Write[] | undefined, value: unknown, tree: Tree): boolean {
  const { holder } = findDifference(value, tree);
  return writes?.some((write) => contains(write.value, holder, new Set())) ?? false;
}

function contains(value: unknown, part: unknown, seen: Set<unknown>): boolean {
  if (value === part) return true;
  if (typeof value !== "object" || seen.has(value)) return false;
  seen.add(value);
  return (
    kindOf(value)
      ?.split(value)
      .some((item) => contains(item, part, seen)) ?? false
  );
}

function changedSince(suspects: readonly Task[], key: PlanKey, value: unknown, tree: Tree): GraphError {
  return changedInPlace(suspects, key, describeDifference(key.name, value, tree));
}

function changedInPlace(suspects: readonly Task[], key: PlanKey, detail: string): GraphError {
  const names = new Set(suspects.map((task) => task.name));
  const culprit =
    names.size === 0 ? "a node in a loop" : `${names.size > 1 ? "one of " : ""}${quoteAll(names)}`;
  return new GraphError(
    "CHANGED_IN_PLACE",
    `The state key ${quote(key.name)} was changed in place by ${culprit}, and not returned: ${detail}. The ` +
      "change would be lost in a restart. Return the key in the node's update, or change a copy.",
    { node: names.size === 1 ? suspects[0]?.name : undefined, key: key.name },
  );
}
