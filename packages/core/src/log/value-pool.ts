import { MAX_RECORD_LENGTH } from "@perdure/checkpoint";
import { applyPatch, type Patch, type Scratch } from "../values/patch.ts";
import { type Branch, isBranch, isWorthFinding, type Tree, WORTH_SHARING } from "../values/tree.ts";
import type { LogEntry } from "./records.ts";

/** `["@", root, ...indexes]`: a part of the pool's value number `root`, or of the state key `root`. */
const REFERENCE = "@";
/** `["^", key, patch]`: the value of a state key, patched. */
const VARIANT = "^";

/** `["$", length]`: the next so many characters of the record's text, which follows its JSON. */
const TEXT = "$";
/** From this length on, a string is written as it is, as it is slow to escape and to parse. */
const LONG_TEXT = 256;

type Holder = unknown[];
type State = ReadonlyMap<string, Tree>;

/**
 * Stores a value once, however often it appears between two checkpoints. Each value in a record passes
 * through `link`, in the same order for the writer and for every reader. The writer swaps the parts that it
 * has written before for references, and a reader swaps them back.
 */
export class ValuePool {
  /** Set while stored records are replayed; unset once new ones are written. */
  scratch: Scratch | undefined = { branches: new WeakSet() };
  /** The long strings of the record that is being folded: gathered by the writer, or taken from `textAt` on by a reader. */
  text = "";
  textAt = 0;
  values: Tree[] = [];
  /** The writer's index of `values`, and how many of them it covers. */
  #written: Map<Tree, Branch> | undefined;
  #indexed = 0;
  /** Parts of the state that the next record's `Send`s may point to. */
  #offered: Map<Tree, Branch> | undefined;
  #weight = 0;

  clear(): void {
    if (this.values.length === 0) return;
    this.values = [];
    this.#written = undefined;
    this.#indexed = 0;
  }

  /** Takes these in, and then holds them alone. */
  restore(values: Tree[]): void {
    const whole = values.map((_, at) => this.link(values, at));
    this.clear();
    this.values = whole;
  }

  /** The stored form of the record that the writer has just folded in; `undefined` if no saver would take it. */
  serialize(record: LogEntry): string | undefined {
    try {
      const data = this.text === "" ? JSON.stringify(record) : `${JSON.stringify(record)}\n${this.text}`;
      return data.length <= MAX_RECORD_LENGTH ? data : undefined;
    } catch {
      // It is longer than a string can be.
      return undefined;
    }
  }

  /** Ends in-place edits of the trees that there are now, as something else is about to point to them. */
  seal(): void {
    if (this.scratch) this.scratch.branches = new WeakSet();
  }

  /** Lets the next record point to the part of the state that `path` leads to. */
  offer(part: Tree, path: readonly (string | number)[]): void {
    this.#offered ??= new Map();
    if (!this.#offered.has(part)) this.#offered.set(part, [REFERENCE, ...path]);
  }

  /** Lets the next record give `value` as a patch on a state key. */
  offerVariant(value: Tree, key: string, patch: Patch): void {
    this.#offered ??= new Map();
    this.#offered.set(value, [VARIANT, key, patch]);
  }

  withdrawOffers(): void {
    this.#offered = undefined;
  }

  /**
   * Takes in the value at `holder[at]` and returns it whole. The writer is left with the form to store in
   * its place. References to the state are allowed where `state` is given.
   */
  link(holder: Holder, at: number, state?: State): Tree {
    const value = holder[at] as Tree;
    if (!isBranch(value) && !isLongText(value)) return value;
    if (this.scratch !== undefined) {
      const slot = this.values.push(value) - 1;
      if (isBranch(value)) this.values[slot] = this.#resolve(value, state);
      return this.values[slot] as Tree;
    }
    this.values.push(value);
    // Values that were read, not written, are indexed only now that they may be needed.
    const { text } = this;
    for (; this.#indexed < this.values.length - 1; this.#indexed++) {
      this.#share(this.values[this.#indexed] as Tree, [this.#indexed], undefined);
    }
    this.text = text;
    holder[at] = this.#share(value, [this.#indexed++], state && this.#offered);
    return value;
  }

  #resolve(branch: Branch, state: State | undefined): Tree {
    if (branch[0] === TEXT) {
      const from = this.textAt;
      this.textAt += branch[1] as number;
      if (!(this.textAt <= this.text.length)) throw new RangeError("The record's text is cut short.");
      return this.text.slice(from, this.textAt);
    }
    if (branch[0] === REFERENCE || branch[0] === VARIANT) return this.#follow(branch, state);
    for (let at = 1; at < branch.length; at++) {
      const item = branch[at];
      if (isBranch(item)) (branch as unknown as Tree[])[at] = this.#resolve(item, state);
    }
    return branch;
  }

  #follow(reference: Branch, state: State | undefined): Tree {
    const root = reference[1];
    if (typeof root === "string") this.seal();
    let part = typeof root === "string" ? state?.get(root) : this.values[root as number];
    if (reference[0] === VARIANT) return applyPatch(part, reference[2] as Patch);
    for (let at = 2; at < reference.length; at++) part = (part as Branch)[reference[at] as number];
    if (part === undefined) throw new RangeError("A reference leads nowhere.");
    return part;
  }

  /** Gives the form to store, and leaves its rough size in `weight`. */
  #share(tree: Tree, path: number[], offered: Map<Tree, Branch> | undefined): Tree {
    this.#weight = typeof tree === "string" ? tree.length + 3 : 4;
    if (!isBranch(tree) && !isLongText(tree)) return tree;
    const reference = this.#written?.get(tree);
    if (reference !== undefined) {
      this.#weight = WORTH_SHARING;
      return reference;
    }
    let stored = offered?.get(tree) ?? tree;
    if (stored !== tree) this.#weight = WORTH_SHARING;
    else if (isBranch(tree)) {
      let weight = 4;
      for (let at = 1; at < tree.length; at++) {
        path.push(at);
        const item = this.#share(tree[at] as Tree, path, offered);
        path.pop();
        weight += this.#weight;
        if (item === tree[at]) continue;
        if (stored === tree) stored = tree.slice() as unknown as Branch;
        (stored as unknown as Tree[])[at] = item;
      }
      this.#weight = weight;
    } else if (isPlainText(tree as string)) {
      this.text += tree;
      stored = [TEXT, (tree as string).length];
    }
    // A record's own layers, a patch and its segments, count as one level.
    if (this.#weight >= WORTH_SHARING && isWorthFinding(path.length - 2, this.#weight)) {
      this.#written ??= new Map();
      this.#written.set(tree, [REFERENCE, ...path]);
    }
    return stored;
  }
}

/** The ways into the pool that a stored record takes: a value's number, then indexes. */
export function poolReferences(data: string, textAt: number): number[][] {
  // Inside a JSON string the quotes would be escaped.
  return Array.from(data.slice(0, textAt).matchAll(/\["@",([\d,]+)\]/g), ([, path]) =>
    JSON.parse(`[${path}]`),
  );
}

function isLongText(tree: Tree): boolean {
  return typeof tree === "string" && tree.length >= WORTH_SHARING;
}

/** Savers take well-formed text without NUL, and JSON's escapes see to any other. */
function isPlainText(text: string): boolean {
  return text.length >= LONG_TEXT && text.isWellFormed() && !text.includes("\0");
}
