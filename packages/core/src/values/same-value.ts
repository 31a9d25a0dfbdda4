import { describe, pathText } from "../errors/wording.ts";
import { decode } from "./decode.ts";
import { isBranch, type Tree } from "./tree.ts";
import { isJsonPrimitive, isRegular, kindOf, stepTo } from "./value-kinds.ts";

/**
 * Whether storing `value` would give `tree`. This runs over every written key at every step, so lists and
 * object literals are compared where they stand, with no allocation.
 */
export function sameValue(value: unknown, tree: Tree | undefined): boolean {
  if (typeof tree !== "object" || tree === null) return value === tree && (value !== 0 || 1 / value > 0);
  const tag = tree[0];
  if (tag === "o" && typeof value === "object" && value !== null) {
    if (Object.getPrototypeOf(value) === Object.prototype) {
      let at = 1;
      for (const key in value) {
        if (key !== tree[at]) return false;
        const item: unknown = value[key as keyof typeof value];
        const stored = tree[at + 1];
        if (typeof item === "string" ? item !== stored : !sameValue(item, stored)) return false;
        at += 2;
      }
      return at === tree.length;
    }
  } else if (tag === "a" && Array.isArray(value) && Object.getPrototypeOf(value) === Array.prototype) {
    return sameItems(value, tree) && isRegular(value);
  }
  const kind = isJsonPrimitive(value) ? undefined : kindOf(value);
  return kind?.tag === tag && sameItems(kind.split(value), tree);
}

function sameItems(items: readonly unknown[], tree: readonly Tree[]): boolean {
  if (items.length !== tree.length - 1) return false;
  for (let at = 0; at < items.length; at++) if (!sameValue(items[at], tree[at + 1])) return false;
  return true;
}

/** The first place at which a value departs from a tree. */
export interface Difference {
  readonly path: (string | number)[];
  /** The innermost object on the way there. */
  readonly holder: unknown;
  readonly before: Tree | undefined;
  readonly after: unknown;
}

/** Finds where a value differs from a tree, given that it does. */
export function findDifference(value: unknown, tree: Tree): Difference {
  const path: (string | number)[] = [];
  let [holder, after, before]: [unknown, unknown, Tree | undefined] = [value, value, tree];
  while (typeof after === "object" && isBranch(before)) {
    const kind = kindOf(after);
    if (kind?.tag !== before[0]) break;
    holder = after;
    if (!kind.keyed && kind.tag !== "a") break;
    const [items, stored]: [readonly unknown[], Tree[]] = [kind.split(after), before.slice(1)];
    let at = 0;
    while (at < items.length && sameValue(items[at], stored[at])) at++;
    const onKey = kind.keyed === true && at % 2 === 0;
    path.push(stepTo(kind, at < items.length ? items : stored, at));
    [after, before] = onKey ? [items[at + 1], undefined] : [items[at], stored[at]];
    if (onKey && at >= items.length) before = stored[at + 1];
  }
  return { path, holder, before, after };
}

/** Says in words how a value differs from a tree: `amount was 250 and is now 9000`. */
export function describeDifference(root: string, value: unknown, tree: Tree): string {
  const { path, before, after } = findDifference(value, tree);
  const [was, is] = [before === undefined ? "absent" : describe(decode(before)), describe(after)];
  return `${pathText(root, path)} ${was === is ? "has changed" : `was ${was} and is now ${is}`}`;
}
