import type { StandardSchemaV1 } from "@standard-schema/spec";
import { GraphError, UnreachableNodeError } from "../errors/graph-error.ts";
import { quote, suggest } from "../errors/wording.ts";
import type { ChannelRules, StateDefinition } from "../state/channel.ts";
import { END, INTERRUPT, START } from "./constants.ts";

/** A node or a router, as the engine calls it. */
export type UserCode = (input: never, runtime: never) => unknown;

/** All that a `StateGraph` has been told. */
export interface GraphSpec {
  readonly state: StateDefinition;
  readonly input: StateDefinition;
  readonly output: StateDefinition;
  readonly context: StandardSchemaV1 | StateDefinition | undefined;
  readonly nodes: Map<string, NodeSpec>;
  readonly edges: (readonly [from: string, to: string])[];
  readonly routers: (readonly [from: string, router: Router])[];
}

export interface NodeSpec {
  readonly action: UserCode;
  readonly input: StateDefinition | undefined;
  readonly ends: readonly string[];
  readonly metadata: Readonly<Record<string, unknown>> | undefined;
}

export interface Router {
  readonly route: UserCode;
  /** From what the router returns to a node's name or `END`. */
  readonly paths: ReadonlyMap<string, string> | undefined;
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
  readonly routers: Router[];
}

/** A graph as lookup tables, so that a step costs what runs in it and not the size of the graph. */
export interface Plan {
  readonly keys: readonly PlanKey[];
  readonly writable: WritableKeys;
  readonly input: WritableKeys;
  readonly output: readonly PlanKey[];
  readonly context: GraphSpec["context"];
  readonly nodes: ReadonlyMap<string, PlanNode>;
  /** The hidden node whose result is the run's input. */
  readonly start: PlanNode;
}

/** Checks a graph and builds its plan. */
export function buildPlan(spec: GraphSpec): Plan {
  const keys = gatherKeys(spec);
  const keysOf = ({ channels }: StateDefinition): PlanKey[] =>
    [...channels.keys()].map((name) => keys.get(name) as PlanKey);
  const stateKeys = keysOf(spec.state);
  const toNode = (name: string, node: NodeSpec): PlanNode => ({
    ...node,
    name,
    input: node.input ? keysOf(node.input) : stateKeys,
    edges: [],
    routers: [],
  });
  const nodes = new Map([...spec.nodes].map(([name, node]) => [name, toNode(name, node)]));
  const start = toNode(START, { action: () => undefined, input: undefined, ends: [], metadata: undefined });
  connect(spec, nodes, start);

  const input = keysOf(spec.input).map((key) => {
    const own = spec.input.channels.get(key.name) as ChannelRules;
    return [key.name, [key, own.updateSchema ? own : key]] as const;
  });
  return {
    keys: [...keys.values()],
    writable: new Map([...keys].map(([name, key]) => [name, [key, key]])),
    input: new Map(input),
    output: keysOf(spec.output),
    context: spec.context,
    nodes,
    start,
  };
}

/** The graph's keys are those of all its definitions. A key's first declaration is the one that counts. */
function gatherKeys(spec: GraphSpec): Map<string, PlanKey> {
  const keys = new Map<string, PlanKey>();
  const nodeInputs = [...spec.nodes.values()].flatMap((node) => node.input ?? []);
  for (const definition of new Set([spec.state, spec.input, spec.output, ...nodeInputs])) {
    for (const [name, rules] of definition.channels) {
      const first = keys.get(name);
      if (name === "__proto__" || name === INTERRUPT) {
        throw new GraphError("INVALID_GRAPH", `The state key ${quote(name)} is reserved. Rename it.`, {
          key: name,
        });
      }
      if (
        first &&
        ((rules.reducer && rules.reducer !== first.reducer) || (rules.untracked && !first.untracked))
      ) {
        throw new GraphError(
          "INVALID_GRAPH",
          `The state key ${quote(name)} is declared twice, in ways that differ. Use one declaration in both ` +
            "places, or make the later one a plain key.",
          { key: name },
        );
      }
      const { reducer, valueSchema, updateSchema, untracked, lastWins } = first ?? rules;
      const [index, initial] = [first?.index ?? keys.size, first?.initial ?? rules.initial];
      keys.set(name, { name, index, reducer, initial, valueSchema, updateSchema, untracked, lastWins });
    }
  }
  return keys;
}

/** Looks a node up by a name that the user gave. `user` says where: `An edge from "a" leads to`. */
export function nodeNamed(nodes: Plan["nodes"], name: string, user: string): PlanNode {
  const node = nodes.get(name);
  if (node !== undefined) return node;
  throw new GraphError(
    "UNKNOWN_NODE",
    `${user} ${quote(name)}, which is not a node. ${suggest(name, nodes.keys())}`,
    {
      node: name,
    },
  );
}

function connect(spec: GraphSpec, nodes: Map<string, PlanNode>, start: PlanNode): void {
  const targeted = new Set<PlanNode | undefined>();
  const source = (name: string): PlanNode =>
    name === START ? start : nodeNamed(nodes, name, "An edge starts at");
  const target = (from: string, name: string): PlanNode | undefined => {
    const node = name === END ? undefined : nodeNamed(nodes, name, `An edge from ${quote(from)} leads to`);
    targeted.add(node);
    return node;
  };
  for (const [from, to] of spec.edges) {
    const [{ edges }, node] = [source(from), target(from, to)];
    if (node !== undefined) edges.push(node);
  }
  const leadAnywhere = new Set<PlanNode>();
  for (const [from, router] of spec.routers) {
    source(from).routers.push(router);
    if (router.paths === undefined) leadAnywhere.add(source(from));
    for (const to of router.paths?.values() ?? []) target(from, to);
  }
  for (const node of nodes.values()) for (const to of node.ends) target(node.name, to);

  for (const node of nodes.values()) {
    if (targeted.has(node) || leadAnywhere.size > (leadAnywhere.has(node) ? 1 : 0)) continue;
    throw new UnreachableNodeError(
      "UNREACHABLE_NODE",
      `Nothing leads to the node ${quote(node.name)}. Add an edge to it. If a Command goes there, list it in ` +
        "the `ends` option of the node that returns the Command.",
      { node: node.name },
    );
  }
  if (start.routers.length === 0 && !spec.edges.some(([from]) => from === START)) {
    throw new GraphError(
      "INVALID_GRAPH",
      "The graph has no entry. Add an edge from START to its first node.",
    );
  }
}
