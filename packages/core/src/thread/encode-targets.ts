import type { StateValues } from "../engine/state-values.ts";
import { type Dispatch, isDispatch, type Target } from "../engine/task.ts";
import { quote } from "../errors/wording.ts";
import type { Plan } from "../graph/plan.ts";
import type { StoredTarget } from "../log/records.ts";
import { diff, isComparable } from "../values/diff.ts";
import { Refusal } from "../values/encoder.ts";
import { applyPatch, isEdit } from "../values/patch.ts";
import { isBranch, type Tree, WORTH_SHARING } from "../values/tree.ts";
import { isPlainObject, kindOf } from "../values/value-kinds.ts";
import type { Session } from "./session.ts";

/** How many parts of the state are looked through for what `Send`s carry: so many, and so many more for each. */
const PARTS = 64;
const PARTS_PER_SEND = 8;

/** The state as the record that holds the `Send`s will leave it. */
export interface SendSource {
  readonly plan: Plan;
  readonly values: StateValues;
  readonly trees: ReadonlyMap<string, Tree>;
}

/** Encodes the `Send`s of one record, pointing into the state for whatever they carry of it. */
export class TargetEncoder {
  readonly #session: Session;
  readonly #source: SendSource;
  readonly #compared = new Set<unknown>();
  readonly #untracked: string[];

  constructor(session: Session, source: SendSource, sends: number) {
    this.#session = session;
    this.#source = source;
    this.#untracked = source.plan.keys.filter((key) => key.untracked).map((key) => key.name);
    session.encoder.begin();
    this.#offerState(PARTS + PARTS_PER_SEND * sends);
  }

  encode(targets: readonly Target[]): StoredTarget[] {
    return targets.map((target) =>
      isDispatch(target) ? [target.node.name, this.#encodeArgs(target)] : target.name,
    );
  }

  #encodeArgs({ node, args }: Dispatch): Tree {
    const { encoder } = this.#session;
    encoder.begin(true);
    try {
      if (!isPlainObject(args)) return encoder.encode(args);
      const stored = this.#untracked.length > 0 ? { ...args } : args;
      for (const name of this.#untracked) delete stored[name];
      for (const name in stored) this.#offerVariant(name, stored[name]);
      return encoder.encode(stored);
    } catch (error) {
      throw error instanceof Refusal
        ? error.toError(`The Send to ${quote(node.name)}`, "args", node.name, undefined)
        : error;
    }
  }

  /** Level by level, as `Send`s mostly carry whole keys or the items of one list. */
  #offerState(budget: number): void {
    const { plan, values, trees } = this.#source;
    const parts: [value: unknown, tree: Tree | undefined, path: (string | number)[]][] = plan.keys.map(
      (key) => [values[key.index], trees.get(key.name), [key.name]],
    );
    let left = budget;
    for (const [value, tree, path] of parts) {
      if (typeof tree === "string" && tree.length >= WORTH_SHARING)
        this.#session.state.pool.offer(tree, path);
      if (!isBranch(tree) || tree.length === 1 || typeof value !== "object") continue;
      this.#session.state.pool.offer(tree, path);
      this.#session.encoder.learn(value, tree);
      if (tree.length > left || (tree[0] !== "a" && tree[0] !== "o")) continue;
      left -= tree.length;
      kindOf(value)
        ?.split(value)
        .forEach((item, at) => {
          if (typeof item === "object" || typeof item === "string")
            parts.push([item, tree[at + 1], [...path, at + 1]]);
        });
    }
  }

  /** A field that is named as a state key is often that key's value with a small change. */
  #offerVariant(name: string, value: unknown): void {
    const base = this.#source.trees.get(name);
    if (base === undefined || this.#compared.has(value) || !isComparable(value, base)) return;
    const { encoder, state } = this.#session;
    this.#compared.add(value);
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
