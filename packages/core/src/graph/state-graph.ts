import type { Ask } from "../calls/questions.ts";
import type { Runtime } from "../engine/runtime.ts";
import { GraphError } from "../errors/graph-error.ts";
import type { CachePolicy } from "../policies/cache.ts";
import type { Limit } from "../policies/limit.ts";
import type { RetryPolicy } from "../policies/retry.ts";
import type { Timeout } from "../policies/timeout.ts";
import { type CompileOptions, compileProgram } from "./compile.ts";
import { CompiledStateGraph } from "./compiled-state-graph.ts";
import { END, START } from "./constants.ts";
import { addEdge, addNode, addRouter, createSpec, nodeEntries, setDefaults } from "./graph-spec.ts";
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
  Subgraph,
  UpdateOf,
} from "./graph-types.ts";
import type { GraphSpec, NodeError } from "./plan.ts";

type Start = typeof START;
type End = typeof END;

type Second<Context, Asking> = Runtime<ContextOf<Context>, Asking>;
type Handler<State, Update, Given> = (state: State, failure: NodeError, runtime: Given) => AnyResult<Update>;

/** What happens when a node fails or takes too long, and whether it need run at all. All are off by default. */
export interface NodePolicyOptions<ErrorHandler = Handler<never, unknown, Runtime>, State = never> {
  readonly retryPolicy?: RetryPolicy;
  /** For each attempt. */
  readonly timeout?: Timeout;
  /** Runs in the node's place once its retries are spent. The node's edges are not followed, so it may return a `Command`. */
  readonly errorHandler?: ErrorHandler;
  readonly cachePolicy?: CachePolicy<[State]> | boolean;
  /** A limit on concurrency or rate, from `createLimit` of `@perdure/durable`. Each attempt waits for its turn. */
  readonly limit?: Limit;
}

export interface NodeOptions<
  Input = undefined,
  ErrorHandler = Handler<never, unknown, Runtime>,
  State = never,
> extends NodePolicyOptions<ErrorHandler, State> {
  /** Holds the node back, once it has been triggered, until nothing else that can reach it is left to run. */
  readonly defer?: boolean;
  /** The graphs that it calls, in order, so that they can be drawn and their state updated. */
  readonly subgraphs?: readonly Subgraph[];
  /** The keys that the node receives, in place of the state's. They become keys of the graph. */
  readonly input?: Input;
  /** Where the node's `Command`s may go, so that `compile()` knows those nodes to be reachable. */
  readonly ends?: readonly string[];
  /** Given to the node as part of `runtime.metadata`. */
  readonly metadata?: Readonly<Record<string, unknown>>;
}

/** What a graph takes, gives and is called with, where that is not its state. */
export interface GraphOptions<Input, Output, Context, Asking> {
  readonly input?: Input;
  readonly output?: Output;
  readonly context?: Context;
  /** Types the graph's questions and answers: pass `interrupt<Question, Answer>`. */
  readonly interrupt?: Asking;
}

type Action<State, Update, Given> = ((state: State, runtime: Given) => AnyResult<Update>) | Subgraph;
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
  Asking = Ask,
  Update = UpdateOf<Definition> & UpdateOf<Input> & UpdateOf<Output>,
> {
  private readonly spec: GraphSpec;

  constructor(state: Definition, contextOrOptions?: Context);
  constructor(state: Definition, contextOrOptions: GraphOptions<Input, Output, Context, Asking>);
  constructor(
    init: GraphOptions<Input, Output, Context, Asking> &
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
    action: NodeAction<StateOf<Own>, Update & UpdateOf<Own>, Second<Context, Asking>, Result>,
    options: NodeOptions<Own, Handler<StateOf<Own>, Update, Second<Context, Asking>>, StateOf<Own>> & {
      readonly input: Own;
    },
  ): StateGraph<Definition, Node | Name, Input, Output, Context, Asking, Update & UpdateOf<Own>>;
  /** Adds a node: a function from the state to an update. One that `Send`s reach declares its parameter's type. */
  addNode<Name extends string, Result extends AnyResult<Update>, Given = StateOf<Definition>>(
    name: Name,
    action: NodeAction<Given, Update, Second<Context, Asking>, Result>,
    options?: NodeOptions<
      undefined,
      Handler<NoInfer<Given>, Update, Second<Context, Asking>>,
      NoInfer<Given>
    >,
  ): StateGraph<Definition, Node | Name, Input, Output, Context, Asking, Update>;
  /** Adds a compiled graph or an entrypoint as a node. */
  addNode<Name extends string>(
    name: Name,
    subgraph: Subgraph,
    options?: NodeOptions<
      StateDefinitionInit,
      Handler<StateOf<Definition>, Update, Second<Context, Asking>>,
      StateOf<Definition>
    >,
  ): StateGraph<Definition, Node | Name, Input, Output, Context, Asking, Update>;
  /** Adds several nodes, by name. */
  addNode<Nodes extends Record<string, Action<StateOf<Definition>, Update, Second<Context, Asking>>>>(
    nodes: Nodes & NoInfer<OnlyKeysOf<Update, ResultOf<Nodes[keyof Nodes]>>>,
  ): StateGraph<Definition, Node | (keyof Nodes & string), Input, Output, Context, Asking, Update>;
  /** Adds several nodes, as `[name, action, options]`. */
  addNode<
    const Entries extends readonly NodeEntry<Action<StateOf<Definition>, Update, Second<Context, Asking>>>[],
  >(
    nodes: Entries & NoInfer<OnlyKeysOf<Update, ResultOf<Entries[number][1]>>>,
  ): StateGraph<Definition, Node | Entries[number][0], Input, Output, Context, Asking, Update>;
  addNode(...args: unknown[]): unknown {
    for (const [name, action, options] of typeof args[0] === "object" ? nodeEntries(args[0]) : [args]) {
      addNode(this.spec, name, action, options);
    }
    return this;
  }

  /** Adds nodes, and an edge from each to the next. */
  addSequence<Nodes extends Record<string, Action<StateOf<Definition>, Update, Second<Context, Asking>>>>(
    nodes: Nodes & NoInfer<OnlyKeysOf<Update, ResultOf<Nodes[keyof Nodes]>>>,
  ): StateGraph<Definition, Node | (keyof Nodes & string), Input, Output, Context, Asking, Update>;
  addSequence<
    const Entries extends readonly NodeEntry<Action<StateOf<Definition>, Update, Second<Context, Asking>>>[],
  >(
    nodes: Entries & NoInfer<OnlyKeysOf<Update, ResultOf<Entries[number][1]>>>,
  ): StateGraph<Definition, Node | Entries[number][0], Input, Output, Context, Asking, Update>;
  addSequence(nodes: unknown): unknown {
    const entries = nodeEntries(nodes);
    if (entries.length === 0) throw new GraphError("INVALID_GRAPH", "addSequence() needs at least one node.");
    entries.forEach(([name, action, options], at) => {
      addNode(this.spec, name, action, options);
      if (at > 0) addEdge(this.spec, entries[at - 1]?.[0], name);
    });
    return this;
  }

  /** Sets the policies of the nodes that have none of their own. */
  setNodeDefaults(
    defaults: NodePolicyOptions<
      Handler<StateOf<Definition>, Update, Second<Context, Asking>>,
      StateOf<Definition>
    >,
  ): this {
    setDefaults(this.spec, defaults);
    return this;
  }

  /** Runs `to` in the step after `from` or, given a list, once all of those have run. */
  addEdge<From extends string, To extends string>(
    from: NodeName<From, Node | Start> | readonly NodeName<From, Node | Start>[],
    to: NodeName<To, Node | End>,
  ): this {
    addEdge(this.spec, from, to);
    return this;
  }

  /** After `from`, runs whatever `router` returns: a node's name, `END`, a `Send`, or a list of those. */
  addConditionalEdges<From extends string, const Result extends Route<string>>(
    from: NodeName<From, Node | Start>,
    router: ((state: StateOf<Definition>, runtime: Second<Context, Asking>) => Result) &
      NoInfer<OnlyRoutesTo<Node | End, Result>>,
  ): this;
  /** The list names the nodes that the router may return. */
  addConditionalEdges<From extends string, To extends string, const Result extends Route<string>>(
    from: NodeName<From, Node | Start>,
    router: ((state: StateOf<Definition>, runtime: Second<Context, Asking>) => Result) &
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
    router: ((state: StateOf<Definition>, runtime: Second<Context, Asking>) => Result) &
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
    options: CompileOptions<NodeName<Name, Node>, StateOf<Definition>> = {},
  ): CompiledStateGraph<
    StateOf<Definition>,
    Update,
    [Node] extends [never] ? string : Node,
    UpdateOf<Input>,
    StateOf<Output>,
    ContextInputOf<Context>,
    Asking extends (question: infer Question) => unknown ? Question : unknown,
    Asking extends (question: never) => infer Answer ? Answer : unknown
  > {
    return new CompiledStateGraph(compileProgram(this.spec, options as CompileOptions));
  }
}
