import { START } from "@perdure/core";
import { addTargets, checkOptions, nodeNamed, quote, type Target } from "@perdure/core/extend";
import type { AnyGraph } from "@perdure/durable";
import type { TypesOf } from "../graph-types.ts";
import { TestingError } from "../testing-error.ts";
import type { NodeOutcome } from "./run-node.ts";
import { checkSubject, runSolo, SOLO_RULES, type SoloOptions, type SoloStop, toRoute } from "./run-solo.ts";

/** What a router chose. */
export interface RouterOutcome<Graph> extends SoloStop<TypesOf<Graph>["question"]> {
  /** With the labels of a path map turned into nodes. Empty unless it is done. */
  readonly goto: NodeOutcome<Graph>["goto"];
}

/**
 * Runs the routers that follow a node, or `START`, without that node. Keys that `state` lacks have their defaults.
 *
 * @example
 * const { goto } = await runRouter(graph, "review", { approved: true }); // ["pay"]
 */
export async function runRouter<Graph extends AnyGraph>(
  graph: Graph,
  after: TypesOf<Graph>["node"] | typeof START,
  state: Partial<TypesOf<Graph>["state"]>,
  options: SoloOptions<TypesOf<Graph>["context"], TypesOf<Graph>["answer"]> = {},
): Promise<RouterOutcome<Graph>> {
  checkSubject("runRouter()", graph, state);
  checkOptions("runRouter()", options, SOLO_RULES);
  const [{ plan }] = graph.compiled;
  const node = after === START ? plan.start : nodeNamed(plan.nodes, String(after), "runRouter() was given");
  if (node.routers.length === 0) {
    throw new TestingError(
      "NO_ROUTER",
      `No router follows ${quote(node.name)}. For where a node's Command leads, use runNode().`,
    );
  }
  let targets: Target[] = [];
  const action = async (input: never, runtime: never): Promise<void> => {
    targets = [];
    for (const router of node.routers)
      addTargets(targets, plan, node.name, await router.route(input, runtime), router);
  };
  // The engine keeps the name of START for the input.
  const name = node === plan.start ? "__router__" : node.name;
  const standIn = { ...node, name, action, input: plan.keys, subgraph: undefined, timeout: undefined };
  const { status, interrupts } = await runSolo(graph, standIn, state, options);
  return { status, interrupts, goto: status === "done" ? targets.map(toRoute) : [] } as RouterOutcome<Graph>;
}
