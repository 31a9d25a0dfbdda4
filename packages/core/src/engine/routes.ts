import { InvalidUpdateError } from "../errors/graph-error.ts";
import { describe, quote, suggest } from "../errors/wording.ts";
import { END } from "../graph/constants.ts";
import { nodeNamed, type Plan, type PlanNode, type Router } from "../graph/plan.ts";
import { Send } from "../graph/send.ts";
import { inWriteOrder, isDispatch, subjectOf, type Target, type Task } from "./task.ts";

/** Checks where a command (`router` unset) or a router of the node `from` says to go, and adds it to `targets`. */
export function addTargets(
  targets: Target[],
  plan: Plan,
  from: string,
  given: unknown,
  router?: Router,
): void {
  for (const route of Array.isArray(given) ? given : [given]) {
    if (route instanceof Send) {
      if (route.args === undefined)
        throw badRoute(from, router, "a Send with no input. Pass one, even if it is {}.");
      targets.push({ node: targetNamed(plan, String(route.node), from, router), args: route.args });
      continue;
    }
    const isLabel = typeof route === "string" || typeof route === "boolean" || typeof route === "number";
    const name = router?.paths && isLabel ? router.paths.get(String(route)) : route;
    if (name === undefined && isLabel) {
      const known = router?.paths?.keys() ?? [];
      throw badRoute(
        from,
        router,
        `${describe(route)}, which is not in its path map. ${suggest(String(route), known)}`,
      );
    }
    if (typeof name !== "string") {
      throw badRoute(
        from,
        router,
        `${describe(route)}. Give a node's name, END, a Send, or a list of those.`,
      );
    }
    if (name !== END) targets.push(targetNamed(plan, name, from, router));
  }
}

function chooser(from: string, router: Router | undefined): string {
  return router ? `The router after ${quote(from)}` : subjectOf(from);
}

function targetNamed(plan: Plan, name: string, from: string, router: Router | undefined): PlanNode {
  return plan.nodes.get(name) ?? nodeNamed(plan.nodes, name, `${chooser(from, router)} goes to`);
}

function badRoute(from: string, router: Router | undefined, problem: string): InvalidUpdateError {
  return new InvalidUpdateError("INVALID_ROUTE", `${chooser(from, router)} goes to ${problem}`, {
    node: from,
  });
}

/** What runs after these tasks: each node that was triggered, once, and then every `Send`. */
export function nextTargets(tasks: readonly Task[]): readonly Target[] {
  const [only] = tasks;
  if (tasks.length === 1 && only !== undefined && only.goto.length + only.node.edges.length <= 1) {
    return only.goto.length === 1 ? only.goto : only.node.edges;
  }
  const nodes = new Set<PlanNode>();
  const sends: Target[] = [];
  for (const task of tasks) {
    for (const node of task.node.edges) nodes.add(node);
    for (const target of task.goto) {
      if (isDispatch(target)) sends.push(target);
      else nodes.add(target);
    }
  }
  const byName = (a: PlanNode, b: PlanNode): number =>
    inWriteOrder({ name: a.name, send: -1 }, { name: b.name, send: -1 });
  return [...[...nodes].sort(byName), ...sends];
}
