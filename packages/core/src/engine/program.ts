import type { BaseStore, Cache, Saver } from "@perdure/checkpoint";
import type { Plan, PlanNode } from "../graph/plan.ts";
import type { Migrate } from "../policies/migration.ts";
import type { Brakes } from "./brakes.ts";
import type { StateObject } from "./state-values.ts";

/** How a graph of one node shows itself as a plain function. */
export interface Face {
  /** The update that carries a call's input to the node. */
  input(value: unknown): StateObject;
  /** That input, from the state that the node is given. */
  argument(state: StateObject): unknown;
  /** The update that stands for a result of the node. */
  result(value: unknown): StateObject;
  /** What is shown of a state. `pending` while the node is still to run. */
  state(values: StateObject, pending: boolean): unknown;
}

/** All that `compile()` settles. */
export interface Program {
  readonly plan: Plan;
  readonly name: string | undefined;
  /** As a subgraph, `true` keeps its state from call to call, and `false` saves nothing. */
  readonly checkpointer: Saver | boolean | undefined;
  readonly store: BaseStore | undefined;
  readonly cache: Cache | undefined;
  readonly brakes: Brakes;
  readonly leaseMs: number;
  readonly version: number;
  readonly migrate: Migrate | undefined;
  readonly face: Face | undefined;
}

/** The subgraph that a namespace names, and the plan that it hands its writes to, if its node declares it. */
export function programAt(root: Program, ns: string): [Program, handsTo: Plan | undefined] | undefined {
  let found: [Program, Plan | undefined] = [root, undefined];
  for (const [, name = "", nth = 0] of ns.matchAll(/([^|:]+)(?::[^|]*)?(?:\|(\d+)(?=\||$))?/g)) {
    const { plan } = found[0];
    const node: PlanNode | undefined = plan.nodes.get(name);
    const child = node?.subgraph ?? node?.subgraphs[node.subgraphs.length === 1 ? 0 : Number(nth)];
    if (child === undefined) return undefined;
    found = [child, node?.subgraph && plan];
  }
  return found;
}
