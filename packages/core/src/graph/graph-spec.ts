import { execute, toOrder } from "../engine/execute.ts";
import {
  ANYTHING,
  BOOLEAN,
  checkOptions,
  FUNCTION,
  isRecord,
  isTextList,
  type OptionRule,
  type OptionRules,
  RECORD,
  TEXT_LIST,
} from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { describe, quote, quoteAll } from "../errors/wording.ts";
import { CACHE_POLICY } from "../policies/cache.ts";
import { LIMIT } from "../policies/limit.ts";
import { RETRY_POLICY } from "../policies/retry.ts";
import { TIMEOUT } from "../policies/timeout.ts";
import { AnnotationRoot, type AnnotationSpec, isAnnotation } from "../state/annotation.ts";
import { StateDefinition } from "../state/channel.ts";
import { isStandardSchema } from "../state/standard-schema.ts";
import { CompiledStateGraph } from "./compiled-state-graph.ts";
import { END, INTERRUPT, START } from "./constants.ts";
import type { GraphSpec, NodePolicies, NodeSpec, UserCode } from "./plan.ts";

const isDefinition = (value: unknown): boolean =>
  value instanceof StateDefinition || (isRecord(value) && Object.values(value).every(isAnnotation));

const DEFINITION: OptionRule = [isDefinition, "an Annotation.Root() or a StateSchema"];
const CONTEXT: OptionRule = [
  (value) => isStandardSchema(value) || isDefinition(value),
  "a Standard Schema or a state definition",
];
const GRAPH_RULES = {
  state: DEFINITION,
  stateSchema: DEFINITION,
  input: DEFINITION,
  output: DEFINITION,
  context: CONTEXT,
  interrupt: ANYTHING,
};
const POLICY_RULES: OptionRules<NodePolicies> = {
  retryPolicy: RETRY_POLICY,
  cachePolicy: CACHE_POLICY,
  limit: LIMIT,
  timeout: TIMEOUT,
  errorHandler: FUNCTION,
};
const NODE_RULES: Record<string, OptionRule> = {
  ...POLICY_RULES,
  input: DEFINITION,
  ends: TEXT_LIST,
  metadata: RECORD,
  defer: BOOLEAN,
  subgraphs: [(list) => Array.isArray(list) && list.every(isCompiled), "a list of compiled graphs"],
};

function isCompiled(value: unknown): value is CompiledStateGraph {
  return value instanceof CompiledStateGraph;
}

function toDefinition(given: unknown): StateDefinition {
  return given instanceof StateDefinition ? given : new AnnotationRoot(given as AnnotationSpec);
}

function invalid(message: string, node?: string): GraphError {
  return new GraphError("INVALID_GRAPH", message, { node });
}

/** Reads the arguments of `new StateGraph`, in any of their forms. */
export function createSpec(first: unknown, second: unknown): GraphSpec {
  if (!isRecord(first) || isStandardSchema(first)) {
    throw invalid(
      `StateGraph takes an Annotation.Root() or a StateSchema, not ${describe(first)}. For a Zod object, use new StateSchema(schema.shape).`,
    );
  }
  const isContext = isStandardSchema(second) || second instanceof StateDefinition;
  const extra = isContext ? { context: second } : (second ?? {});
  checkOptions("StateGraph", extra, GRAPH_RULES);
  const init: Record<string, unknown> = { ...(isDefinition(first) ? { state: first } : first), ...extra };
  checkOptions("StateGraph", init, GRAPH_RULES);
  const state = init.state ?? init.stateSchema ?? init.input;
  if (state === undefined)
    throw invalid("StateGraph needs a state. Pass { state }, with an Annotation.Root() or a StateSchema.");
  const definition = toDefinition(state);
  return {
    state: definition,
    input: toDefinition(init.input ?? definition),
    output: toDefinition(init.output ?? definition),
    context: init.context as GraphSpec["context"],
    nodes: new Map(),
    edges: [],
    routers: [],
    defaults: {},
  };
}

/** Reads a list of `[name, action, options]`, or an object of actions by name. */
export function nodeEntries(nodes: unknown): (readonly unknown[])[] {
  if (isRecord(nodes)) return Object.entries(nodes);
  if (Array.isArray(nodes) && nodes.every(Array.isArray)) return nodes;
  throw invalid(
    `Expected a node's name, or several nodes as an object or a list of [name, action], not ${describe(nodes)}.`,
  );
}

export function addNode({ nodes }: GraphSpec, name: unknown, action: unknown, options: unknown = {}): void {
  if (
    typeof name !== "string" ||
    name === "" ||
    /[|:]/.test(name) ||
    [START, END, INTERRUPT, "__metadata__"].includes(name)
  ) {
    throw invalid(
      `A node cannot be named ${describe(name)}. Use a string that is not reserved, and has no "|" or ":".`,
    );
  }
  if (nodes.has(name))
    throw invalid(`There is already a node named ${quote(name)}. Give each node a name of its own.`, name);
  checkOptions(`The node ${quote(name)}`, options, NODE_RULES);
  const {
    input,
    subgraphs = [],
    ...rest
  } = options as Omit<NodeSpec, "subgraphs"> & { subgraphs?: CompiledStateGraph[] };
  const declared = {
    input: input && toDefinition(input),
    subgraphs: subgraphs.map((graph) => graph.compiled[0]),
  };
  nodes.set(name, { ...rest, ...declared, ...toAction(name, action) });
}

function toAction(name: string, action: unknown): Pick<NodeSpec, "action" | "subgraph"> {
  if (isCompiled(action) && !action.compiled[0].face) {
    const [subgraph, defaults] = action.compiled;
    return {
      subgraph,
      action: (input, runtime) => execute(toOrder(subgraph, defaults, runtime), input, { asNode: true }),
    };
  }
  const runnable = Object(action) as { invoke?: UserCode };
  if (typeof runnable.invoke === "function")
    return { action: (input, runtime) => runnable.invoke?.(input, runtime) };
  if (typeof action === "function") return { action: action as UserCode };
  throw invalid(
    `The node ${quote(name)} must be a function, a compiled graph or an object with an invoke method, not ${describe(action)}.`,
    name,
  );
}

export function setDefaults(spec: GraphSpec, defaults: unknown): void {
  checkOptions("setNodeDefaults()", defaults, POLICY_RULES);
  spec.defaults = { ...spec.defaults, ...(defaults as NodePolicies) };
}

function checkSource(from: unknown): asserts from is string {
  if (typeof from !== "string" || from === END)
    throw invalid(`An edge cannot start at ${describe(from)}. Start it at a node, or at START.`);
}

export function addEdge({ edges }: GraphSpec, from: unknown, to: unknown): void {
  const sources: unknown[] = Array.isArray(from) && from.length > 0 ? from : [from];
  sources.forEach(checkSource);
  if (typeof to !== "string" || to === START) {
    throw invalid(
      `The edge from ${quoteAll(sources as string[])} cannot lead to ${describe(to)}. Lead it to a node, or to END.`,
    );
  }
  edges.push([typeof from === "string" ? from : [...(sources as string[])], to]);
}

export function addRouter({ routers }: GraphSpec, from: unknown, route: unknown, pathMap: unknown): void {
  checkSource(from);
  if (typeof route !== "function")
    throw invalid(`The router after ${quote(from)} must be a function, not ${describe(route)}.`, from);
  if (pathMap !== undefined && !isTextList(isRecord(pathMap) ? Object.values(pathMap) : pathMap)) {
    throw invalid(
      `The path map after ${quote(from)} must be a list of node names, or an object of them by label.`,
      from,
    );
  }
  const paths = isTextList(pathMap)
    ? pathMap.map((name) => [name, name] as const)
    : pathMap && Object.entries(pathMap);
  routers.push([
    from,
    { route: route as UserCode, paths: paths ? new Map(paths as [string, string][]) : undefined },
  ]);
}
