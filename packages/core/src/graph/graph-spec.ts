import {
  checkOptions,
  isRecord,
  isTextList,
  type OptionRule,
  RECORD,
  TEXT_LIST,
} from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { describe, quote } from "../errors/wording.ts";
import { AnnotationRoot, type AnnotationSpec, isAnnotation } from "../state/annotation.ts";
import { StateDefinition } from "../state/channel.ts";
import { isStandardSchema } from "../state/standard-schema.ts";
import { END, INTERRUPT, START } from "./constants.ts";
import type { GraphSpec, UserCode } from "./plan.ts";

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
};
const NODE_RULES = { input: DEFINITION, ends: TEXT_LIST, metadata: RECORD };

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
  if (typeof action !== "function")
    throw invalid(`The node ${quote(name)} must be a function, not ${describe(action)}.`, name);
  checkOptions(`The node ${quote(name)}`, options, NODE_RULES);
  const {
    input,
    ends = [],
    metadata,
  } = options as { input?: unknown; ends?: string[]; metadata?: Record<string, unknown> };
  nodes.set(name, {
    action: action as UserCode,
    input: input === undefined ? undefined : toDefinition(input),
    ends,
    metadata,
  });
}

function checkSource(from: unknown): asserts from is string {
  if (typeof from !== "string" || from === END)
    throw invalid(`An edge cannot start at ${describe(from)}. Start it at a node, or at START.`);
}

export function addEdge({ edges }: GraphSpec, from: unknown, to: unknown): void {
  checkSource(from);
  if (typeof to !== "string" || to === START) {
    throw invalid(
      `The edge from ${quote(from)} cannot lead to ${describe(to)}. Lead it to a node, or to END.`,
      from,
    );
  }
  edges.push([from, to]);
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
