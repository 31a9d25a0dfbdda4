import type { Runtime } from "../engine/runtime.ts";
import { GraphError } from "../errors/graph-error.ts";
import { type CompileOptions, compileProgram } from "./compile.ts";
import { CompiledStateGraph } from "./compiled-state-graph.ts";
import { END, START } from "./constants.ts";
import { addEdge, addNode, addRouter, createSpec, nodeEntries } from "./graph-spec.ts";
import type {
  AnyResult,
  ContextInputOf,
  ContextOf,
  ContextSchemaInit,
  NodeAction,
  NodeName,
  OnlyKeysOf,
  OnlyRoutesTo,
  Route,
  StateDefinitionInit,
  StateOf,
  UpdateOf,
} from "./graph-types.ts";
import type { GraphSpec } from "./plan.ts";

type Start = typeof START;
type End = typeof END;

export interface NodeOptions<Input = undefined> {
  /** The keys that the node receives, in place of the state's. They become keys of the graph. */
  readonly input?: Input;
  /** Where the node's `Command`s may go, so that `compile()` knows those nodes to be reachable. */
  readonly ends?: readonly string[];
  /** Given to the node as part of `runtime.metadata`. */
  readonly metadata?: Readonly<Record<string, unknown>>;
}

/** What a graph takes, gives and is called with, where that is not its state. */
export interface GraphOptions<Input, Output, Context> {
  readonly input?: Input;
  readonly output?: Output;
  readonly context?: Context;
}

type Action<State, Update, Context> = (state: State, runtime: Runtime<Context>) => AnyResult<Update>;
type NodeEntry<Code> = readonly [name: string, action: Code, options?: NodeOptions<StateDefinitionInit>];
type ResultOf<Code> = Code extends (...args: never) => infer Result ? Result : never;

/**
 * Builds a graph of nodes over a shared state.
 *
 * Chain the calls, and a misspelt node name fails to compile. Built statement by statement, or with names that
 * are not literals, the names are checked by `compile()` instead.
 *
 * @example
 * const graph = new StateGraph(State)
 *   .addNode("draft", async (state) => ({ text: await write(state.topic) }))
 *   .addEdge(START, "draft")
 *   .compile({ checkpointer });
 */
export class StateGraph<
  Definition extends StateDefinitionInit,
  Node extends string = never,
  Input extends StateDefinitionInit = Definition,
  Output extends StateDefinitionInit = Definition,
  Context extends ContextSchemaInit | undefined = undefined,
  Update = UpdateOf<Definition> & UpdateOf<Input> & UpdateOf<Output>,
> {
  private readonly spec: GraphSpec;

  constructor(state: Definition, contextOrOptions?: Context);
  constructor(state: Definition, contextOrOptions: GraphOptions<Input, Output, Context>);
  constructor(
    init: GraphOptions<Input, Output, Context> &
      (
        | { readonly state: Definition }
        | { readonly stateSchema: Definition }
        | { readonly input: Definition }
      ),
  );
  constructor(first: unknown, second?: unknown) {
    this.spec = createSpec(first, second);
  }

  /** Adds a node with its own input keys. */
  addNode<
    Name extends string,
    Own extends StateDefinitionInit,
    Result extends AnyResult<Update & UpdateOf<Own>>,
  >(
    name: Name,
    action: NodeAction<StateOf<Own>, Update & UpdateOf<Own>, ContextOf<Context>, Result>,
    options: NodeOptions<Own> & { readonly input: Own },
  ): StateGraph<Definition, Node | Name, Input, Output, Context, Update & UpdateOf<Own>>;
  /** Adds a node: a function from the state to an update. One that `Send`s reach declares its parameter's type. */
  addNode<Name extends string, Result extends AnyResult<Update>, Given = StateOf<Definition>>(
    name: Name,
    action: NodeAction<Given, Update, ContextOf<Context>, Result>,
    options?: NodeOptions,
  ): StateGraph<Definition, Node | Name, Input, Output, Context, Update>;
  /** Adds several nodes, by name. */
  addNode<Nodes extends Record<string, Action<StateOf<Definition>, Update, ContextOf<Context>>>>(
    nodes: Nodes & NoInfer<OnlyKeysOf<Update, ResultOf<Nodes[keyof Nodes]>>>,
  ): StateGraph<Definition, Node | (keyof Nodes & string), Input, Output, Context, Update>;
  /** Adds several nodes, as `[name, action, options]`. */
  addNode<
    const Entries extends readonly NodeEntry<Action<StateOf<Definition>, Update, ContextOf<Context>>>[],
  >(
    nodes: Entries & NoInfer<OnlyKeysOf<Update, ResultOf<Entries[number][1]>>>,
  ): StateGraph<Definition, Node | Entries[number][0], Input, Output, Context, Update>;
  addNode(...args: unknown[]): unknown {
    for (const [name, action, options] of typeof args[0] === "object" ? nodeEntries(args[0]) : [args]) {
      addNode(this.spec, name, action, options);
    }
    return this;
  }

  /** Adds nodes, and an edge from each to the next. */
  addSequence<Nodes extends Record<string, Action<StateOf<Definition>, Update, ContextOf<Context>>>>(
    nodes: Nodes & NoInfer<OnlyKeysOf<Update, ResultOf<Nodes[keyof Nodes]>>>,
  ): StateGraph<Definition, Node | (keyof Nodes & string), Input, Output, Context, Update>;
  addSequence<
    const Entries extends readonly NodeEntry<Action<StateOf<Definition>, Update, ContextOf<Context>>>[],
  >(
    nodes: Entries & NoInfer<OnlyKeysOf<Update, ResultOf<Entries[number][1]>>>,
  ): StateGraph<Definition, Node | Entries[number][0], Input, Output, Context, Update>;
  addSequence(nodes: unknown): unknown {
    const entries = nodeEntries(nodes);
    if (entries.length === 0) throw new GraphError("INVALID_GRAPH", "addSequence() needs at least one node.");
    entries.forEach(([name, action, options], at) => {
      addNode(this.spec, name, action, options);
      if (at > 0) addEdge(this.spec, entries[at - 1]?.[0], name);
    });
    return this;
  }

  /** Runs `to` in the step after `from`. */
  addEdge<From extends string, To extends string>(
    from: NodeName<From, Node | Start>,
    to: NodeName<To, Node | End>,
  ): this {
    addEdge(this.spec, from, to);
    return this;
  }

  /** After `from`, runs whatever `router` returns: a node's name, `END`, a `Send`, or a list of those. */
  addConditionalEdges<From extends string, const Result extends Route<string>>(
    from: NodeName<From, Node | Start>,
    router: ((state: StateOf<Definition>, runtime: Runtime<ContextOf<Context>>) => Result) &
      NoInfer<OnlyRoutesTo<Node | End, Result>>,
  ): this;
  /** The list names the nodes that the router may return. */
  addConditionalEdges<From extends string, To extends string, const Result extends Route<string>>(
    from: NodeName<From, Node | Start>,
    router: ((state: StateOf<Definition>, runtime: Runtime<ContextOf<Context>>) => Result) &
      NoInfer<OnlyRoutesTo<To, Result>>,
    destinations: readonly NodeName<To, Node | End>[],
  ): this;
  /** The router returns labels, which the path map turns into nodes. */
  addConditionalEdges<
    From extends string,
    const Paths extends Record<string, string>,
    const Result extends Route<string | number | boolean>,
  >(
    from: NodeName<From, Node | Start>,
    router: ((state: StateOf<Definition>, runtime: Runtime<ContextOf<Context>>) => Result) &
      NoInfer<OnlyRoutesTo<keyof Paths | Paths[keyof Paths] | boolean | number, Result>>,
    pathMap: Paths & NoInfer<{ readonly [Label in keyof Paths]: NodeName<Paths[Label], Node | End> }>,
  ): this;
  addConditionalEdges(from: unknown, router: unknown, pathMap?: unknown): this {
    addRouter(this.spec, from, router, pathMap);
    return this;
  }

  /** The same as `addEdge(START, node)`. */
  setEntryPoint<Name extends string>(node: NodeName<Name, Node>): this {
    addEdge(this.spec, START, node);
    return this;
  }

  /** The same as `addEdge(node, END)`. */
  setFinishPoint<Name extends string>(node: NodeName<Name, Node>): this {
    addEdge(this.spec, node, END);
    return this;
  }

  /** Checks the graph for unknown and unreachable nodes, and makes it ready to run. Later changes do not affect it. */
  compile<Name extends string = never>(
    options: CompileOptions<NodeName<Name, Node>> = {},
  ): CompiledStateGraph<
    StateOf<Definition>,
    Update,
    [Node] extends [never] ? string : Node,
    UpdateOf<Input>,
    StateOf<Output>,
    ContextInputOf<Context>
  > {
    return new CompiledStateGraph(compileProgram(this.spec, options));
  }
}
