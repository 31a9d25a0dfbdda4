import { type Changes, commitChanges } from "../engine/apply-writes.ts";
import type { GraphRun } from "../engine/graph-run.ts";
import type { StateValues } from "../engine/state-values.ts";
import { isDispatch, type Target, type Write } from "../engine/task.ts";
import { quote } from "../errors/wording.ts";
import type { AnyCommand } from "../graph/command.ts";
import type { Plan } from "../graph/plan.ts";
import { ON_INPUT, OVERWRITE, type StoredTarget, type StoredWrite } from "../log/records.ts";
import { diff, isComparable } from "../values/diff.ts";
import { Refusal } from "../values/encoder.ts";
import { applyPatch, isEdit } from "../values/patch.ts";
import { isBranch, type Tree, WORTH_SHARING } from "../values/tree.ts";
import { isPlainObject, kindOf } from "../values/value-kinds.ts";
import { NO_VALUES } from "./encode-writes.ts";
import type { Session } from "./session.ts";

/** How many parts of the state are looked through for what `Send`s carry: so many, and so many more for each. */
const PARTS = 64;
const PARTS_PER_SEND = 8;

type Trees = ReadonlyMap<string, Tree>;

/** An encoder for the state as a record with these changes will leave it. That is only worked out if it is needed. */
export function encoderAfter(
  session: Session,
  graph: GraphRun,
  changes: Changes,
  set: StoredWrite[],
): StateAwareEncoder {
  const committed = graph.recorder?.committed ?? NO_VALUES;
  return new StateAwareEncoder(
    session,
    graph.plan,
    graph.values,
    committed,
    changes,
    set,
    graph.recorder?.frame?.progress[0]?.result?.writes,
  );
}

/** Encodes values that mostly repeat a graph's state, for one record, pointing into the state wherever it can. */
export class StateAwareEncoder {
  readonly #session: Session;
  readonly #plan: Plan;
  readonly #changes: Changes | undefined;
  #set: StoredWrite[] | undefined;
  readonly #input: StoredWrite[] | undefined;
  readonly #values: StateValues;
  #trees: Trees;
  #compared: Set<unknown> | undefined;

  constructor(
    session: Session,
    plan: Plan,
    values: StateValues,
    trees: Trees,
    changes?: Changes,
    set?: StoredWrite[],
    input?: StoredWrite[],
  ) {
    this.#input = input;
    this.#session = session;
    this.#plan = plan;
    this.#values = values;
    this.#trees = trees;
    this.#changes = changes;
    this.#set = set;
  }

  get trees(): Trees {
    if (this.#set?.length) {
      const trees = new Map(this.#trees);
      for (const [key, patch, kind] of this.#set) {
        const base =
          kind === ON_INPUT ? this.#input?.findLast(([written]) => written === key)?.[1] : trees.get(key);
        trees.set(key, applyPatch(base, patch));
      }
      [this.#trees, this.#set] = [trees, undefined];
    }
    return this.#trees;
  }

  targets(targets: readonly Target[]): StoredTarget[] {
    return targets.map((target) => {
      if (!isDispatch(target)) return target.name;
      const { node, args, timeout } = target;
      const fields = isPlainObject(args) ? Object.entries(args) : undefined;
      const tracked = fields?.filter(([name]) => !this.#plan.writable.get(name)?.[0].untracked);
      const stored = tracked?.length === fields?.length ? args : Object.fromEntries(tracked ?? []);
      const tree = this.encode(
        stored,
        tracked ?? [],
        targets.length,
        `The Send to ${quote(node.name)}`,
        "args",
        node.name,
      );
      return timeout === undefined ? [node.name, tree] : [node.name, tree, timeout];
    });
  }

  /** A subgraph's input. */
  writes(writes: readonly Write[]): StoredWrite[] {
    return writes.flatMap(({ key: { name, untracked }, value, overwrite }): StoredWrite[] => {
      if (untracked) return [];
      const tree = this.encode(value, [[name, value]], 1, "A subgraph's input", name, undefined);
      return [overwrite ? [name, tree, OVERWRITE] : [name, tree]];
    });
  }

  /** Commands to the parent, whose updates are lists of pairs. */
  commands(commands: readonly AnyCommand[]): [Tree] {
    const fields = commands.flatMap(({ update }) => update as unknown as [string, unknown][]);
    return [this.encode(commands, fields, 1, "A Command to the parent", "commands", undefined)];
  }

  /** `fields` are the parts of the value that are named as state keys may be. */
  encode(
    value: unknown,
    fields: readonly [string, unknown][],
    count: number,
    giver: string,
    root: string,
    node: string | undefined,
  ): Tree {
    const { encoder } = this.#session;
    encoder.begin(this.#compared !== undefined);
    this.#compared ??= this.#offerState(PARTS + PARTS_PER_SEND * count);
    try {
      for (const [name, field] of fields) this.#offerVariant(name, field, this.#compared);
      return encoder.encode(value);
    } catch (error) {
      throw error instanceof Refusal ? error.toError(giver, root, node, undefined) : error;
    }
  }

  /** Level by level, as `Send`s mostly carry whole keys or the items of one list. */
  #offerState(budget: number): Set<unknown> {
    const { encoder, state } = this.#session;
    const { trees } = this;
    // Those of a record that was refused may lead into another state.
    state.pool.withdrawOffers();
    const values = this.#values.slice();
    if (this.#changes) commitChanges(values, this.#changes);
    const parts: [value: unknown, tree: Tree | undefined, path: (string | number)[]][] = this.#plan.keys.map(
      (key) => [values[key.index], trees.get(key.name), [key.name]],
    );
    let left = budget;
    for (const [value, tree, path] of parts) {
      if (typeof tree === "string" && tree.length >= WORTH_SHARING) state.pool.offer(tree, path);
      if (!isBranch(tree) || tree.length === 1 || typeof value !== "object") continue;
      state.pool.offer(tree, path);
      encoder.learn(value, tree);
      if (tree.length > left || (tree[0] !== "a" && tree[0] !== "o")) continue;
      left -= tree.length;
      kindOf(value)
        ?.split(value)
        .forEach((item, at) => {
          if (typeof item === "object" || typeof item === "string")
            parts.push([item, tree[at + 1], [...path, at + 1]]);
        });
    }
    return new Set();
  }

  /** A field that is named as a state key is often that key's value with a small change. */
  #offerVariant(name: string, value: unknown, compared: Set<unknown>): void {
    const base = this.trees.get(name);
    if (base === undefined || compared.has(value) || !isComparable(value, base)) return;
    const { encoder, state } = this.#session;
    compared.add(value);
    try {
      const patch = encoder.recall(value, 1) ?? diff(encoder, value, base, 1);
      if (patch !== undefined && !isEdit(patch)) return;
      const tree = patch === undefined ? base : applyPatch(base, patch);
      if (patch !== undefined) state.pool.offerVariant(tree, name, patch);
      if (isBranch(tree)) encoder.learn(value, tree);
    } catch (error) {
      if (error instanceof Refusal) error.path.unshift(name);
      throw error;
    }
  }
}
