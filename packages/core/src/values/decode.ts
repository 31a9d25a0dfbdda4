import { GraphError, logDamaged } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { setField, type ValueKind } from "./plain-kinds.ts";
import { CLASS_TAG } from "./register-class.ts";
import type { Branch, Tree } from "./tree.ts";
import { kindOfTag } from "./value-kinds.ts";

/** Builds a fresh value from its stored form. With `built`, branches that are shared give shared values. */
export function decode(tree: Tree, built?: Map<Tree, unknown>): unknown {
  if (typeof tree !== "object" || tree === null) return tree;
  if (built === undefined) return decodeBranch(tree, undefined);
  if (!built.has(tree)) built.set(tree, decodeBranch(tree, built));
  return built.get(tree);
}

function decodeBranch(tree: Branch, built: Map<Tree, unknown> | undefined): unknown {
  const tag = tree[0];
  if (tag === "o") {
    const fields: Record<string, unknown> = {};
    for (let at = 1; at < tree.length; at += 2) {
      setField(fields, tree[at] as string, decode(tree[at + 1] as Tree, built));
    }
    return fields;
  }
  const items: unknown[] = [];
  for (let at = 1; at < tree.length; at++) items.push(decode(tree[at] as Tree, built));
  const kind = kindOfTag(tag);
  const isClass = String(tag).startsWith(CLASS_TAG);
  if (isClass && kind !== undefined) return kind.join(items);
  if (isClass) {
    throw new GraphError(
      "UNKNOWN_CLASS",
      `The thread holds an instance of ${quote(tag.slice(CLASS_TAG.length))}, which this process does ` +
        "not know. Call registerClass() with that name before reading or running the thread.",
    );
  }
  try {
    return (kind as ValueKind).join(items);
  } catch (cause) {
    throw logDamaged(`A stored ${quote(String(tag))} cannot be read`, cause);
  }
}
