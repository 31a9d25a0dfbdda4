import { InvalidUpdateError } from "../errors/graph-error.ts";
import { describe, quote, suggest } from "../errors/wording.ts";
import { END } from "../graph/constants.ts";
import { nodeNamed, type Plan, type PlanNode, type Router } from "../graph/plan.ts";
import { Send } from "../graph/send.ts";
import { subjectOf, type Target } from "./task.ts";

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
      targets.push({
        node: targetNamed(plan, String(route.node), from, router),
        args: route.args,
        timeout: route.timeout,
      });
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
    targets.push(name === END ? plan.end : targetNamed(plan, name, from, router));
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
