/**
 * A value as it is stored: plain JSON in which every container is an array that starts with a tag. As the
 * user's keys and strings only ever follow a tag, no data can be mistaken for one. Trees are never changed,
 * so they share parts freely.
 */
export type Tree = string | number | boolean | null | Branch;

/** A tag, then the items: a list's elements, or an object's keys and values in turn. */
export type Branch = readonly [tag: string, ...items: Tree[]];

/** Below this many characters, writing a value again is about as cheap as pointing to it. */
export const WORTH_SHARING = 48;

/** About how many characters the tree takes as JSON. A part in `seen` counts as a reference to it. */
export function weigh(tree: Tree, seen?: Set<Tree>): number {
  if (typeof tree === "string" && (seen === undefined || tree.length < WORTH_SHARING)) return tree.length + 3;
  if (typeof tree !== "string" && !isBranch(tree))
    return typeof tree === "number" && tree !== (tree & 0xffff) ? 16 : 5;
  if (seen?.has(tree)) return 12;
  seen?.add(tree);
  if (typeof tree === "string") return tree.length + 3;
  let weight = 2;
  for (const item of tree) weight += weigh(item, seen);
  return weight;
}

export function isBranch(tree: Tree | undefined): tree is Branch {
  return typeof tree === "object" && tree !== null;
}

/** What appears twice is a value, its items and their fields, or else is large. Indexing the rest costs more than it saves. */
export function isWorthFinding(depth: number, weight: number): boolean {
  return depth <= 2 || weight >= 512;
}
