import type { MatchCondition, Namespace } from "./operations.ts";
import type { ListPlan } from "./plan-operation.ts";
import type { StoreBackend } from "./store-backend.ts";

const WILDCARD = "*";

/** Finds the page of namespaces that a listing asks for. */
export async function listNamespaces(backend: StoreBackend, plan: ListPlan): Promise<string[][]> {
  const { conditions, maxDepth, limit, offset } = plan;
  const sorted = (await backend.namespaces(literalPrefix(conditions)))
    .filter((namespace) => conditions.every((condition) => matches(namespace, condition)))
    .map((namespace) => namespace.slice(0, maxDepth))
    .sort(compareNamespaces);
  return sorted
    .filter((namespace, at) => compareNamespaces(sorted[at - 1] ?? [], namespace) !== 0)
    .slice(offset, offset + limit);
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
