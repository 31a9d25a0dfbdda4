import { GraphError, type GraphErrorCode } from "../errors/graph-error.ts";
import { describe, pathText } from "../errors/wording.ts";
import { sameValue } from "./same-value.ts";
import { type Branch, isBranch, isWorthFinding, type Tree } from "./tree.ts";
import { isJsonPrimitive, kindOf, stepTo } from "./value-kinds.ts";

/** How deeply a stored value may nest. */
export const MAX_DEPTH = 500;
/** How many characters of new data one write may bring. */
export const MAX_WRITE_SIZE: number = 64 * 1024 * 1024;

/** Why a value cannot be stored. It gathers its path while it is thrown up through the value. */
export class Refusal {
  readonly path: (string | number)[] = [];
  readonly code: GraphErrorCode;
  readonly problem: string;

  constructor(code: GraphErrorCode, problem: string) {
    this.code = code;
    this.problem = problem;
  }

  /** The error for the user, given who gave the value (`Node "a"`) and the name at the top of its path. */
  toError(giver: string, root: string, node: string | undefined, key: string | undefined): GraphError {
    const message = `${giver} gave a value that cannot be stored: ${pathText(root, this.path)} ${this.problem}`;
    return new GraphError(this.code, message, { node, key });
  }
}

interface Known {
  readonly tree: Branch;
  readonly size: number;
  /** How many levels it has. */
  readonly height: number;
  /** In which round the tree was last seen to match. */
  round: number;
}

/**
 * Turns values into trees, refusing what cannot be stored. It remembers the objects that it has met, so that
 * a value which appears twice in a step gives the very same tree, and is then written once.
 */
export class Encoder {
  /** The characters encoded since `begin`. */
  size = 0;
  #known: Map<unknown, Known> | undefined;
  #round = 0;
  #deepest = 0;
  readonly #ancestors: unknown[] = [];

  /** Starts on one write. Unless `unchanged`, user code may have run, so what is remembered is compared again. */
  begin(unchanged = false): void {
    this.size = 0;
    if (!unchanged) this.#round++;
  }

  forget(): void {
    this.#known = undefined;
  }

  /** Notes that an object is already stored as `tree`. */
  learn(value: unknown, tree: Branch, size = 0, height = 0, round = -1): void {
    this.#known ??= new Map();
    this.#known.set(value, { tree, size, height, round });
  }

  /** The same for a decoded value and each object in it. */
  learnDeeply(value: unknown, tree: Tree | undefined): void {
    if (typeof value !== "object" || !isBranch(tree)) return;
    this.learn(value, tree);
    if (tree[0] !== "a" && tree[0] !== "o") return;
    kindOf(value)
      ?.split(value)
      .forEach((item, at) => void this.learnDeeply(item, tree[at + 1]));
  }

  /** The tree of an object that was met before and has not changed since. */
  recall(value: unknown, depth: number): Branch | undefined {
    const known = this.#known?.get(value);
    if (known === undefined) return undefined;
    if (known.round !== this.#round && !sameValue(value, known.tree)) return undefined;
    known.round = this.#round;
    this.#reach(depth + known.height);
    this.grow(known.size);
    return known.tree;
  }

  /** Encodes a value that belongs to no state key, or throws the user's error. */
  encodeWhole(value: unknown, giver: string, root: string, node: string | undefined): Tree {
    this.begin();
    try {
      return this.encode(value);
    } catch (error) {
      throw error instanceof Refusal ? error.toError(giver, root, node, undefined) : error;
    }
  }

  encode(value: unknown, depth = 0): Tree {
    if (isJsonPrimitive(value)) {
      this.grow(typeof value === "string" ? value.length + 3 : 5);
      return value;
    }
    const isObject = typeof value === "object";
    const recalled = isObject ? this.recall(value, depth) : undefined;
    if (recalled !== undefined) return recalled;
    const kind = kindOf(value);
    if (kind === undefined) throw unstorable(value);
    if (!isObject) return [kind.tag, ...(kind.split(value) as string[])];
    const outer = this.#deepest;
    this.#deepest = 0;
    this.#reach(depth + 1);
    refuseSymbolKeys(value as object, kind.tag);
    if (ArrayBuffer.isView(value) && value.byteLength > MAX_WRITE_SIZE) this.grow(value.byteLength);

    const { size } = this;
    const ancestors = this.#ancestors;
    if (ancestors.includes(value)) {
      throw new Refusal(
        "UNSTORABLE_VALUE",
        "is a cycle: it leads back to an object that contains it. Store an id instead.",
      );
    }
    const items = kind.split(value);
    const tree: [string, ...Tree[]] = [kind.tag];
    ancestors.push(value);
    try {
      this.grow(5);
      for (const item of items) tree.push(this.encode(item, depth + 1));
    } catch (error) {
      if (error instanceof Refusal) error.path.unshift(stepTo(kind, items, tree.length - 1));
      throw error;
    } finally {
      ancestors.pop();
    }
    if (isWorthFinding(ancestors.length, this.size - size)) {
      this.learn(value, tree, this.size - size, this.#deepest - depth, this.#round);
    }
    this.#reach(outer);
    return tree;
  }

  #reach(level: number): void {
    if (level > MAX_DEPTH)
      throw new Refusal("VALUE_TOO_DEEP", `nests more than ${MAX_DEPTH} levels deep. Flatten it.`);
    this.#deepest = Math.max(this.#deepest, level);
  }

  grow(characters: number): void {
    this.size += characters;
    if (this.size <= MAX_WRITE_SIZE) return;
    throw new Refusal(
      "VALUE_TOO_LARGE",
      `takes one write past ${MAX_WRITE_SIZE / 2 ** 20} MiB. Keep such data in a file or a database, and its address in state.`,
    );
  }
}

function unstorable(value: unknown): Refusal {
  const register = typeof value === "object" ? "register the class with registerClass(), " : "";
  return new Refusal(
    "UNSTORABLE_VALUE",
    `is ${describe(value)}. Store plain data, ${register}or keep it in an UntrackedValue or in context.`,
  );
}

export function refuseSymbolKeys(value: object, tag: string): void {
  if (tag !== "o" && tag !== "bare") return;
  for (const symbol of Object.getOwnPropertySymbols(value)) {
    if (!Object.prototype.propertyIsEnumerable.call(value, symbol)) continue;
    throw new Refusal("UNSTORABLE_VALUE", `has the key ${String(symbol)}. Use a string as the key.`);
  }
}
