import type { BaseStore, Saver } from "@perdure/checkpoint";
import type { Interrupt } from "../calls/questions.ts";
import { DrawableGraph, type DrawOptions } from "../drawing/drawable-graph.ts";
import { addressOf, execute, type Order, saverOf, toInvocation, toOrder } from "../engine/execute.ts";
import type { Program } from "../engine/program.ts";
import { readContext } from "../engine/request.ts";
import { checkConfig, mergeConfigs, type RunConfig, type StreamMode } from "../engine/run-config.ts";
import { Stopper } from "../engine/stopper.ts";
import { BOOLEAN, COUNT, checkOptions, type OptionRule, optionsRule, TEXT } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { type HistoryOptions, readHistory, readState } from "../history/read-history.ts";
import type { CheckpointConfig, StateSnapshot } from "../history/state-snapshot.ts";
import type { StreamChunk, StreamPayloads } from "../stream/chunk-types.ts";
import { collectChunks, type GraphStream, openStream } from "../stream/graph-stream.ts";
import { type StateUpdate, updateThread } from "../thread/update-state.ts";
import { type BatchOptions, runBatch } from "./batch.ts";
import type { CommandFor } from "./command.ts";
import type { END, INTERRUPT, START } from "./constants.ts";

/** Present when the run paused: its questions, or an empty list at a breakpoint. */
export type WithInterrupts<Question = unknown> = { [INTERRUPT]?: Interrupt<Question>[] };

type Given<Input, Update, Answer> = Input | CommandFor<Update, Answer> | null;
type Returned<Output, Question> = Output extends object ? Output & WithInterrupts<Question> : Output;
type Modes = StreamMode | readonly StreamMode[];
type AsNode<Node> = Node | typeof START | typeof END | "__input__" | "__copy__";

const UPDATE = optionsRule<StateUpdate>("An update", { values: [() => true, ""], asNode: TEXT });
const isFilled = (list: unknown, [accepts]: OptionRule): boolean =>
  Array.isArray(list) && list.length > 0 && list.every(accepts);
const STEP = optionsRule<{ updates: 0 }>(
  "A step of updates",
  { updates: [(list) => isFilled(list, UPDATE), "a list of one update or more"] },
  ["updates"],
);

/** A graph that is ready to run. Made by `StateGraph.compile()`. */
export class CompiledStateGraph<
  State = unknown,
  Update = Partial<State>,
  Node extends string = string,
  Input = Update,
  Output = State,
  Context = unknown,
  Question = unknown,
  Answer = unknown,
> {
  /** What it was compiled to, and its default config. For Perdure's own use: it may change in any release. */
  readonly compiled: readonly [program: Program, defaults: RunConfig | undefined];

  constructor(program: Program, defaults?: RunConfig) {
    this.compiled = [program, defaults];
  }

  get name(): string | undefined {
    return this.compiled[0].name;
  }

  get checkpointer(): Saver | boolean | undefined {
    return this.compiled[0].checkpointer;
  }

  get store(): BaseStore | undefined {
    return this.compiled[0].store;
  }

  /**
   * Runs the graph until it finishes or pauses, and resolves with its output. The input is an update, a
   * `Command`, or `null` to continue a thread that was paused, failed or lost its process. With a
   * `streamMode` other than `"values"`, it resolves with that stream's chunks instead.
   */
  invoke<const Mode extends Modes = "values", const Nested extends boolean = false>(
    input: Given<Input, Update, Answer>,
    config?: RunConfig<Context, Node> & { readonly streamMode?: Mode; readonly subgraphs?: Nested },
  ): Promise<
    Mode extends "values"
      ? Returned<Output, Question>
      : StreamChunk<Mode, Nested, StreamPayloads<State, Update, Node, Question>>[]
  >;
  async invoke(input: unknown, config?: RunConfig): Promise<unknown> {
    const order = this.order(config);
    return await ((order.config.streamMode ?? "values") === "values"
      ? execute(order, input)
      : collectChunks(order, input));
  }

  /**
   * As `invoke`, but gives the run's progress: by default each node's update, once it is committed. Resolves
   * when the run has been accepted.
   */
  stream(
    input: Given<Input, Update, Answer>,
    config: RunConfig<Context, Node> & { readonly encoding: "text/event-stream" },
  ): Promise<GraphStream<Uint8Array>>;
  stream<const Mode extends Modes = "updates", const Nested extends boolean = false>(
    input: Given<Input, Update, Answer>,
    config?: RunConfig<Context, Node> & { readonly streamMode?: Mode; readonly subgraphs?: Nested },
  ): Promise<GraphStream<StreamChunk<Mode, Nested, StreamPayloads<State, Update, Node, Question>>>>;
  async stream(input: unknown, config?: RunConfig): Promise<GraphStream<unknown>> {
    return openStream(this.order(config), input);
  }

  /** Invokes the graph once for each input, with one config for all or one for each, and gives the outputs in order. */
  batch<const Lenient extends boolean = false>(
    inputs: readonly Given<Input, Update, Answer>[],
    config?: RunConfig<Context, Node> | readonly RunConfig<Context, Node>[],
    options?: BatchOptions & { readonly returnExceptions?: Lenient },
  ): Promise<(Returned<Output, Question> | (true extends Lenient ? Error : never))[]>;
  batch(
    inputs: readonly unknown[],
    config?: RunConfig | readonly RunConfig[],
    options: BatchOptions = {},
  ): Promise<unknown[]> {
    return runBatch(
      (input, own) =>
        this.invoke(
          input as Input,
          own as RunConfig<Context, Node> & { streamMode?: "values"; subgraphs?: false },
        ),
      inputs,
      config,
      options,
      this.compiled[1],
    );
  }

  /** The same graph, with defaults for the config of its calls. */
  withConfig(config: RunConfig<Context, Node>): this {
    const [program, defaults = {}] = this.compiled;
    checkConfig(config);
    return new CompiledStateGraph(program, mergeConfigs(defaults, config)) as this;
  }

  /**
   * Reads a thread as it stands, or the checkpoint or subgraph that the config names. It never waits for a run.
   * With `subgraphs`, each task's `state` is the snapshot of the subgraph that it called.
   */
  async getState(
    config: RunConfig<Context, Node>,
    options: { readonly subgraphs?: boolean } = {},
  ): Promise<StateSnapshot<State>> {
    checkOptions("getState()", options, { subgraphs: BOOLEAN });
    const [order, saver] = this.threadOrder(config);
    return (await readState(
      order.program,
      saver,
      order.config,
      options.subgraphs === true,
    )) as StateSnapshot<State>;
  }

  /** Reads a thread's checkpoints, on all branches, newest first, or only the one that `checkpoint_id` names. */
  async *getStateHistory(
    config: RunConfig<Context, Node>,
    options: HistoryOptions = {},
  ): AsyncGenerator<StateSnapshot<State>, void> {
    const [order, saver] = this.threadOrder(config);
    yield* readHistory(order.program, saver, order.config, options) as AsyncGenerator<
      StateSnapshot<State>,
      void
    >;
  }

  /**
   * Writes a checkpoint as if `asNode`, by default the node that ran last, had returned `values`: reducers, edges
   * and routers all run. From an earlier checkpoint it makes a fork. Resolves with the new checkpoint's config.
   */
  updateState(
    config: RunConfig<Context, Node>,
    values: Update | CommandFor<Update> | null,
    asNode?: AsNode<Node>,
  ): Promise<CheckpointConfig> {
    return this.bulkUpdateState(config, [{ updates: [{ values, asNode }] }]);
  }

  /** As `updateState`, for several checkpoints of several updates each. They are written together or not at all. */
  async bulkUpdateState(
    config: RunConfig<Context, Node>,
    steps: readonly {
      readonly updates: readonly StateUpdate<Update | CommandFor<Update>, AsNode<Node>>[];
    }[],
  ): Promise<CheckpointConfig> {
    checkOptions(
      "bulkUpdateState()",
      { steps },
      { steps: [(list) => isFilled(list, STEP), "a list of one step or more"] },
      ["steps"],
    );
    const [order, saver] = this.threadOrder(config);
    const { program, config: options } = order;
    const stopper = new Stopper();
    const context =
      options.context === undefined ? undefined : (await readContext(program.plan, options)).value;
    try {
      if (options.signal) stopper.followSignal(options.signal);
      return await updateThread(
        program,
        addressOf(program, saver, options),
        toInvocation(order, options, context, stopper),
        steps.map((step) => step.updates),
      );
    } finally {
      stopper.dispose();
    }
  }

  /** The graph's nodes and edges, for JSON or Mermaid. */
  getGraph(options: DrawOptions = {}): DrawableGraph {
    checkOptions("getGraph()", options, {
      xray: [(value) => value === 0 || BOOLEAN[0](value) || COUNT[0](value), "true, false or a depth"],
    });
    return new DrawableGraph(this.compiled[0].plan, options);
  }

  async getGraphAsync(options?: DrawOptions): Promise<DrawableGraph> {
    return this.getGraph(options);
  }

  /** Forgets the cached results of this graph's nodes and tasks, and of any graph that has the same name. */
  async clearCache(): Promise<void> {
    await this.compiled[0].cache?.clear([[this.name ?? ""]]);
  }

  private order(config: RunConfig | undefined): Order {
    return toOrder(...this.compiled, config);
  }

  /** A node that passes its runtime means its own thread. */
  private threadOrder(config: RunConfig): [Order, Saver] {
    const order = this.order(config ?? undefined);
    const saver = saverOf(order);
    if (saver === undefined) {
      throw new GraphError(
        "MISSING_CHECKPOINTER",
        "Only a graph with a checkpointer has threads. Pass one to compile().",
      );
    }
    return [{ ...order, config: { configurable: config?.configurable, ...order.config } }, saver];
  }
}
