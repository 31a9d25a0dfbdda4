import { GraphError, UnreachableNodeError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { ChannelRules, StateDefinition } from "../state/channel.ts";
import { END, INTERRUPT, START } from "./constants.ts";
import {
  type GraphSpec,
  type Join,
  type NodePolicies,
  type NodeSpec,
  nodeNamed,
  type Plan,
  type PlanKey,
  type PlanNode,
  waysFrom,
} from "./plan.ts";

/** Checks a graph and builds its plan. */
export function buildPlan(spec: GraphSpec): Plan {
  const keys = gatherKeys(spec);
  const keysOf = ({ channels }: StateDefinition): PlanKey[] =>
    [...channels.keys()].map((name) => keys.get(name) as PlanKey);
  const stateKeys = keysOf(spec.state);
  // Every node has every field, so that the engine meets one shape of object.
  const toNode = (name: string, node: NodeSpec, defaults: NodePolicies): PlanNode => {
    const { action, ends, metadata, defer, subgraph, subgraphs } = node;
    const {
      retryPolicy = defaults.retryPolicy,
      cachePolicy = defaults.cachePolicy,
      limit = defaults.limit,
      timeout = defaults.timeout,
      errorHandler = defaults.errorHandler,
    } = node;
    const input = node.input ? keysOf(node.input) : stateKeys;
    const own = {
      name,
      action,
      input,
      ends,
      metadata,
      defer,
      subgraph,
      subgraphs,
      retryPolicy,
      cachePolicy,
      limit,
      timeout,
      errorHandler,
    };
    const handlerName = node.errorHandler ? `__error_handler__${name}` : "__default_error_handler__";
    return {
      ...own,
      handlerName,
      edges: [],
      joins: [],
      routers: [],
      routerPolicies: { retryPolicy },
      upstream: undefined,
    };
  };
  const hidden = (name: string): PlanNode => toNode(name, { action: () => undefined, subgraphs: [] }, {});
  const nodes = new Map([...spec.nodes].map(([name, node]) => [name, toNode(name, node, spec.defaults)]));
  const input = keysOf(spec.input).map((key) => {
    const own = spec.input.channels.get(key.name) as ChannelRules;
    return [key.name, [key, own.updateSchema ? own : key]] as const;
  });
  const joins = new Map<string, Join>();
  const deferred = [...nodes.values()].filter((node) => node.defer);
  const plan: Plan = {
    keys: [...keys.values()],
    writable: new Map([...keys].map(([name, key]) => [name, [key, key]])),
    input: new Map(input),
    output: keysOf(spec.output),
    context: spec.context,
    nodes,
    start: hidden(START),
    end: hidden(END),
    joins,
    gated: deferred.length > 0 || spec.edges.some(([from]) => typeof from !== "string"),
  };
  connect(spec, plan, joins);
  if (deferred.length > 0) findUpstream(plan, deferred);
  return plan;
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

function connect(spec: GraphSpec, { nodes, start, end }: Plan, joins: Map<string, Join>): void {
  const targeted = new Set<PlanNode>();
  const source = (name: string): PlanNode =>
    name === START ? start : nodeNamed(nodes, name, "An edge starts at");
  const target = (from: string, name: string): PlanNode => {
    const node = name === END ? end : nodeNamed(nodes, name, `An edge from ${quote(from)} leads to`);
    targeted.add(node);
    return node;
  };
  for (const [from, to] of spec.edges) {
    if (typeof from === "string") {
      source(from).edges.push(target(from, to));
      continue;
    }
    const sources = [...new Set(from)].sort();
    const join: Join = { id: [to, ...sources].join("|"), sources, target: target(sources.join(" + "), to) };
    if (!joins.has(join.id)) for (const name of sources) source(name).joins.push(join);
    joins.set(join.id, join);
  }
  const leadAnywhere = new Set<PlanNode>();
  for (const [from, router] of spec.routers) {
    const { routers } = source(from);
    routers.push({ ...router, path: [`router${routers.length}`] });
    if (router.paths === undefined) leadAnywhere.add(source(from));
    for (const to of router.paths?.values() ?? []) target(from, to);
  }
  for (const node of nodes.values()) for (const to of node.ends ?? []) target(node.name, to);

  // An error handler may go anywhere, and does not say where.
  const handled = [...nodes.values()].some((node) => node.errorHandler);
  for (const node of handled ? [] : nodes.values()) {
    if (targeted.has(node) || leadAnywhere.size > (leadAnywhere.has(node) ? 1 : 0)) continue;
    throw new UnreachableNodeError(
      "UNREACHABLE_NODE",
      `Nothing leads to the node ${quote(node.name)}. Add an edge to it. If a Command goes there, list it in ` +
        "the `ends` option of the node that returns the Command.",
      { node: node.name },
    );
  }
  if (waysFrom({ nodes, end } as Plan, start).length === 0) {
    throw new GraphError(
      "INVALID_GRAPH",
      "The graph has no entry. Add an edge from START to its first node.",
    );
  }
}

function findUpstream(plan: Plan, deferred: readonly PlanNode[]): void {
  const sources = new Map<PlanNode, PlanNode[]>();
  for (const node of plan.nodes.values()) {
    for (const { to } of waysFrom(plan, node)) if (!sources.get(to)?.push(node)) sources.set(to, [node]);
  }
  for (const node of deferred) {
    const upstream = new Set(sources.get(node));
    for (const reached of upstream) for (const from of sources.get(reached) ?? []) upstream.add(from);
    node.upstream = upstream;
  }
}
