import { GraphError } from "../errors/graph-error.ts";
import { quote, quoteAll } from "../errors/wording.ts";
import type { Plan, PlanNode } from "../graph/plan.ts";
import type { Gates, StoredTarget } from "../log/records.ts";
import { type Dispatch, inWriteOrder, isDispatch, type Target, type Task } from "./task.ts";

const OPEN: Gates = { joins: {}, deferred: [], fed: [], ended: false };
const NOTHING: readonly Target[] = [];

/** The gates as new input finds them. As in LangGraph, what they hold back is kept from one run to the next. */
export function gatesForInput(
  plan: Plan,
  gates: Gates | undefined,
  dropped: readonly StoredTarget[] = [],
): Gates | undefined {
  const due = dropped.filter((target) => typeof target === "string");
  return gates && { ...gatesWithout(plan, gates, due), fed: [], ended: false };
}

/**
 * The gates once these nodes have had their turn. A full join or a deferred node stays in them until then, so
 * that it is still due after an update that replaces its step.
 */
export function gatesWithout(plan: Plan, gates: Gates, names: readonly string[]): Gates {
  const stays = ([id, seen]: [string, readonly string[]]): boolean => {
    const join = plan.joins.get(id);
    return join !== undefined && !(join.sources.length === seen.length && names.includes(join.target.name));
  };
  return {
    ...gates,
    joins: Object.fromEntries(Object.entries(gates.joins).filter(stays)),
    deferred: gates.deferred.filter((name) => plan.nodes.has(name) && !names.includes(name)),
  };
}

/**
 * What runs after these tasks: each node that was triggered and is not held back, once, and then every `Send`.
 * With it come the gates, which are the very same object if they have not changed.
 */
export function planNext(
  plan: Plan,
  tasks: readonly Task[],
  gates: Gates | undefined,
): [readonly Target[], Gates | undefined] {
  const only = tasks.length === 1 ? tasks[0] : undefined;
  if (only && !plan.gated && !gates && !only.handling && only.goto.length + only.node.edges.length <= 1) {
    const next = only.goto.length === 1 ? only.goto : only.node.edges;
    return [next[0] === plan.end ? NOTHING : next, gates];
  }
  const nodes = new Set<PlanNode>();
  const sends: Dispatch[] = [];
  for (const task of tasks) {
    if (!task.handling) for (const node of task.node.edges) nodes.add(node);
    for (const target of task.goto) {
      if (isDispatch(target)) sends.push(target);
      else nodes.add(target);
    }
  }
  const after = plan.gated || gates ? passGates(plan, tasks, nodes, sends, gates ?? OPEN) : gates;
  nodes.delete(plan.end);
  return [[...[...nodes].sort(inWriteOrder), ...sends], after === OPEN ? gates : after];
}

/** Adds to `nodes` those whose joins are full or whose wait is over, and takes out those that must wait. */
function passGates(
  plan: Plan,
  tasks: readonly Task[],
  nodes: Set<PlanNode>,
  sends: readonly Dispatch[],
  gates: Gates,
): Gates {
  const ran = tasks.filter((task) => task.send < 0).map((task) => task.name);
  const left = gatesWithout(plan, gates, ran);
  const seen = new Map(Object.entries(left.joins).map(([id, names]) => [id, new Set(names)]));
  const fed = new Set(gates.fed);
  for (const { node, name, handling } of tasks) {
    for (const { id } of handling ? [] : node.joins) {
      seen.set(id, (seen.get(id) ?? new Set<string>()).add(name));
      fed.add(id);
    }
  }
  const full = [...seen].flatMap(([id, names]) => {
    const join = plan.joins.get(id);
    return join?.sources.length === names.size ? join : [];
  });
  for (const { target } of full) nodes.add(target);
  const ended = gates.ended || (plan.joins.size > 0 && nodes.has(plan.end));
  for (const { id, target } of full) if (target === plan.end) seen.delete(id);
  nodes.delete(plan.end);

  const held = new Set(left.deferred.map((name) => plan.nodes.get(name) as PlanNode));
  for (const node of nodes) if (node.defer && nodes.delete(node)) held.add(node);
  if (nodes.size === 0) {
    const sent = [...new Set(sends.map((send) => send.node))];
    const reaches = (from: PlanNode, to: PlanNode): boolean => to.upstream?.has(from) === true;
    for (const node of held) {
      const waits =
        sent.some((from) => reaches(from, node)) ||
        [...held].some((from) => reaches(from, node) && !reaches(node, from));
      if (!waits) nodes.add(node);
    }
  }

  const after: Gates = {
    joins: Object.fromEntries([...seen].map(([id, names]) => [id, [...names]])),
    deferred: [...held].map((node) => node.name),
    fed: [...fed].filter((id) => seen.has(id)),
    ended,
  };
  return JSON.stringify(after) === JSON.stringify(gates) ? gates : after;
}

/** The error for a graph that has nothing left to run, and has only got as far as a join that never filled. */
export function unfilledJoin(plan: Plan, gates: Gates | undefined): GraphError | undefined {
  const join = gates && !gates.ended ? plan.joins.get(gates.fed[0] ?? "") : undefined;
  if (join === undefined) return undefined;
  const missing = join.sources.filter((name) => !gates?.joins[join.id]?.includes(name));
  const node = join.target.name;
  return new GraphError(
    "UNFILLED_JOIN",
    `The run has ended without running ${quote(node)}, whose join still lacks ${quoteAll(missing)}. If not every ` +
      "branch runs, give each a plain edge to that node, and give the node { defer: true }.",
    { node },
  );
}
