import { MAX_NAMESPACE_DEPTH } from "../limits.ts";
import type { MatchCondition, Namespace } from "./operations.ts";
import type { ListPlan } from "./plan-operation.ts";
import type { StoreBackend } from "./store-backend.ts";

const WILDCARD = "*";

/** Finds the page of namespaces that a listing asks for. */
export async function listNamespaces(backend: StoreBackend, plan: ListPlan): Promise<string[][]> {
  const { conditions, maxDepth, limit, offset } = plan;
  if (limit === 0) return [];
  const wanted = offset + limit;
  const found = backend.namespaces(literalPrefix(conditions), { depth: depthThatCounts(plan), wanted });
  const pages = Symbol.asyncIterator in found ? found : [(await found).toSorted(compareNamespaces)];
  const listed: string[][] = [];
  for await (const page of pages) {
    for (const namespace of page) {
      if (!conditions.every((condition) => matches(namespace, condition))) continue;
      const cut = namespace.slice(0, maxDepth);
      if (compareNamespaces(listed.at(-1) ?? [], cut) === 0) continue;
      if (listed.push(cut) === wanted) return listed.slice(offset);
    }
  }
  return listed.slice(offset);
}

/** How many labels decide whether a namespace matches, and how it is listed. */
function depthThatCounts({ conditions, maxDepth }: ListPlan): number {
  const depth = conditions.reduce(
    (most, { matchType, path }) =>
      Math.max(most, matchType === "suffix" && path.length > 0 ? Infinity : path.length),
    maxDepth,
  );
  return Math.min(depth, MAX_NAMESPACE_DEPTH);
}

/** Labels that every match starts with. */
function literalPrefix(conditions: readonly MatchCondition[]): Namespace {
  const path = conditions.find(({ matchType }) => matchType === "prefix")?.path ?? [];
  return path.includes(WILDCARD) ? path.slice(0, path.indexOf(WILDCARD)) : path;
}

function matches(namespace: Namespace, { matchType, path }: MatchCondition): boolean {
  const spare = namespace.length - path.length;
  const start = matchType === "prefix" ? 0 : spare;
  return spare >= 0 && path.every((label, at) => label === WILDCARD || label === namespace[start + at]);
}

/** By code unit, which unlike a locale's order is the same on every machine. */
function compareNamespaces(left: Namespace, right: Namespace): number {
  for (const [at, label] of left.entries()) {
    // No label is empty, so a namespace that has ended sorts first.
    const other = right[at] ?? "";
    if (label !== other) return label < other ? -1 : 1;
  }
  return left.length - right.length;
}
