import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Program } from "../engine/program.ts";
import type { Policies } from "../engine/run-job.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote, suggest } from "../errors/wording.ts";
import type { Timeout } from "../policies/timeout.ts";
import type { ChannelRules, StateDefinition } from "../state/channel.ts";

/** A node or a router, as the engine calls it. */
export type UserCode = (input: never, runtime: never) => unknown;

/** What a node's error handler is told. */
export interface NodeError {
  readonly node: string;
  readonly error: Error;
}

export interface NodePolicies extends Policies {
  readonly timeout?: Timeout | undefined;
  readonly errorHandler?: ((state: never, failure: NodeError, runtime: never) => unknown) | undefined;
}

export interface NodeSpec extends NodePolicies {
  readonly action: UserCode;
  readonly input?: StateDefinition | undefined;
  readonly ends?: readonly string[] | undefined;
  readonly metadata?: Readonly<Record<string, unknown>> | undefined;
  readonly defer?: boolean | undefined;
  /** The graph that the node is, and those that it says it calls. */
  readonly subgraph?: Program | undefined;
  readonly subgraphs: readonly Program[];
}

export interface RouterSpec {
  readonly route: UserCode;
  /** From what the router returns to a node's name or `END`. */
  readonly paths: ReadonlyMap<string, string> | undefined;
}

/** All that a `StateGraph` has been told. */
export interface GraphSpec {
  readonly state: StateDefinition;
  readonly input: StateDefinition;
  readonly output: StateDefinition;
  readonly context: StandardSchemaV1 | StateDefinition | undefined;
  readonly nodes: Map<string, NodeSpec>;
  readonly edges: (readonly [from: string | readonly string[], to: string])[];
  readonly routers: (readonly [from: string, router: RouterSpec])[];
  defaults: NodePolicies;
}

export interface Router extends RouterSpec {
  /** The way to its journal from the task's. */
  readonly path: readonly string[];
}

/** An edge from several nodes, which is taken when all of them have run. */
export interface Join {
  readonly id: string;
  readonly sources: readonly string[];
  readonly target: PlanNode;
}

/** A state key, with its place in a run's list of values. */
export interface PlanKey extends ChannelRules {
  readonly name: string;
  readonly index: number;
}

/** The keys that a writer may write, each with the schemas that its writes must pass. */
export type WritableKeys = ReadonlyMap<string, readonly [key: PlanKey, checks: ChannelRules]>;

export interface PlanNode extends Omit<NodeSpec, "input"> {
  readonly name: string;
  /** The keys that the node receives. */
  readonly input: readonly PlanKey[];
  readonly edges: PlanNode[];
  readonly joins: Join[];
  readonly routers: Router[];
  readonly routerPolicies: Policies;
  readonly handlerName: string;
  /** For a deferred node: the nodes from which it can be reached. */
  upstream: ReadonlySet<PlanNode> | undefined;
}

/** A graph as lookup tables, so that a step costs what runs in it and not the size of the graph. */
export interface Plan {
  readonly keys: readonly PlanKey[];
  readonly writable: WritableKeys;
  readonly input: WritableKeys;
  readonly output: readonly PlanKey[];
  readonly context: GraphSpec["context"];
  readonly nodes: ReadonlyMap<string, PlanNode>;
  /** The hidden node whose result is the run's input, and the one that never runs. */
  readonly start: PlanNode;
  readonly end: PlanNode;
  readonly joins: ReadonlyMap<string, Join>;
  /** Whether it has joins or deferred nodes. */
  readonly gated: boolean;
}

/** Looks a node up by a name that the user gave. `user` says where: `An edge from "a" leads to`. */
export function nodeNamed(nodes: Plan["nodes"], name: string, user: string): PlanNode {
  const node = nodes.get(name);
  if (node !== undefined) return node;
  throw new GraphError(
    "UNKNOWN_NODE",
    `${user} ${quote(name)}, which is not a node. ${suggest(name, nodes.keys())}`,
    { node: name },
  );
}

/** One way from a node to another. */
export interface Way {
  readonly to: PlanNode;
  readonly conditional: boolean;
  readonly label?: string;
}

/** Every way that the graph declares from a node. A router with no path map may lead to any other node. */
export function waysFrom({ nodes, end }: Plan, node: PlanNode): Way[] {
  const named = (name: string): PlanNode => nodes.get(name) ?? end;
  const routed = node.routers.flatMap(({ paths }): Way[] =>
    paths
      ? [...paths].map(([label, name]) => ({ to: named(name), conditional: true, label }))
      : [...nodes.values(), end].filter((to) => to !== node).map((to) => ({ to, conditional: true })),
  );
  return [
    ...[...node.edges, ...node.joins.map((join) => join.target)].map((to) => ({ to, conditional: false })),
    ...routed,
    ...(node.ends ?? []).map((name) => ({ to: named(name), conditional: true })),
  ];
}
