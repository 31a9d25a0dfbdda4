import { type Branch, isBranch, type Tree, WORTH_SHARING } from "./tree.ts";

/** A new value, or the way to get it from the one before: an `EDIT` of a container or a `TEXT_EDIT`. */
export type Patch = Tree;

/** `["~", ...segments]`: the container's new items. A segment is a `KEEP`, a `CHANGE` or one new item. */
export const EDIT = "~";
/** `["=", from, count]`: a run of the old items, counted from 0. */
export const KEEP = "=";
/** `["*", at, patch]`: the old item `at`, patched. */
export const CHANGE = "*";
/** `["+", front, text, back]`: the old string's first `front` and last `back` characters, around `text`. */
export const TEXT_EDIT = "+";

/** The branches that a replay made itself and that nothing else points to, so it may edit them in place. */
export interface Scratch {
  branches: WeakSet<Branch>;
}

export function isEdit(patch: Patch): boolean {
  return isBranch(patch) && (patch[0] === EDIT || patch[0] === TEXT_EDIT);
}

/**
 * Gives the tree that a patch describes. With `scratch`, adding to a long list costs the addition, not the
 * list, which keeps the replay of a long thread linear.
 */
export function applyPatch(base: Tree | undefined, patch: Patch, scratch?: Scratch): Tree {
  if (!isBranch(patch)) return patch;
  if (patch[0] === EDIT) return applyEdit(base as Branch, patch, scratch);
  if (patch[0] !== TEXT_EDIT) return patch;
  const [, front, text, back] = patch as [string, number, string, number];
  const old = base as string;
  return (front === old.length ? old : old.slice(0, front)) + text + (back === 0 ? "" : old.slice(-back));
}

function applyEdit(base: Branch, edit: Branch, given: Scratch | undefined): Branch {
  // An edit that moves items may use one twice, after which neither use may be changed in place.
  const scratch = given !== undefined && keepsOrder(edit) ? given : undefined;
  if (given !== scratch) (given as Scratch).branches = new WeakSet();

  const size = base.length - 1;
  let [first, last, front, back] = [1, edit.length - 1, 0, size];
  if (isKeep(edit[first]) && (edit[first] as Branch)[1] === 0) front = (edit[first++] as Branch)[2] as number;
  const closing = last >= first ? edit[last] : undefined;
  if (isKeep(closing) && closing[1] >= front && closing[1] + closing[2] === size)
    [back, last] = [closing[1], last - 1];

  const middle: Tree[] = [];
  for (let at = first; at <= last; at++) {
    const segment = edit[at] as Tree;
    if (isKeep(segment)) {
      for (let from = segment[1], end = from + segment[2]; from < end; from++)
        middle.push(base[from + 1] as Tree);
    } else if (isBranch(segment) && segment[0] === CHANGE) {
      middle.push(applyPatch(base[(segment[1] as number) + 1], segment[2] as Patch, scratch));
    } else middle.push(segment);
  }

  const result = editable(base, scratch);
  if (middle.length === back - front) {
    for (let at = 0; at < middle.length; at++) result[front + 1 + at] = middle[at] as Tree;
  } else {
    const tail = back === size ? undefined : result.slice(back + 1);
    if (front < size) result.length = front + 1;
    for (const item of middle) result.push(item);
    if (tail !== undefined) for (const item of tail) result.push(item);
  }
  return result;
}

function isKeep(segment: Tree | undefined): segment is readonly [string, from: number, count: number] {
  return isBranch(segment) && segment[0] === KEEP;
}

function keepsOrder(edit: Branch): boolean {
  let reached = 0;
  for (let at = 1; at < edit.length; at++) {
    const segment = edit[at];
    if (!isBranch(segment) || (segment[0] !== KEEP && segment[0] !== CHANGE)) continue;
    if ((segment[1] as number) < reached) return false;
    reached = (segment[1] as number) + (isKeep(segment) ? segment[2] : 1);
  }
  return true;
}

/** The shortest patch that leaves a tree as it is. */
export function unchangedPatch(tree: Tree): Patch {
  if (isBranch(tree) && tree.length > 1) return [EDIT, [KEEP, 0, tree.length - 1]];
  return typeof tree === "string" && tree.length >= WORTH_SHARING ? [TEXT_EDIT, tree.length, "", 0] : tree;
}

/** Whether a patch on `base` does no more than append the very items of the list `items`. */
export function appendsItems(patch: Patch, base: Tree | undefined, items: Tree): boolean {
  if (!isBranch(patch) || !isBranch(base) || !isBranch(items) || patch[0] !== EDIT || items[0] !== "a")
    return false;
  const kept = patch[1];
  if (!isKeep(kept) || kept[2] !== base.length - 1 || patch.length !== items.length + 1) return false;
  return items.every((item, at) => at === 0 || item === patch[at + 1]);
}

/** What such a patch gives. */
export function appendItems(base: Branch, items: Branch, scratch: Scratch | undefined): Branch {
  const result = editable(base, scratch);
  for (let at = 1; at < items.length; at++) result.push(items[at] as Tree);
  return result;
}

function editable(base: Branch, scratch: Scratch | undefined): [string, ...Tree[]] {
  if (scratch?.branches.has(base)) return base as [string, ...Tree[]];
  const copy = base.slice() as [string, ...Tree[]];
  scratch?.branches.add(copy);
  return copy;
}
