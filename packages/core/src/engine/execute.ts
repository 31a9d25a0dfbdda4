import type { Saver } from "@perdure/checkpoint";
import { callGraph } from "../calls/call-graph.ts";
import { EmptyInputError, GraphError } from "../errors/graph-error.ts";
import { isCommand } from "../graph/command.ts";
import { runOnThread } from "../thread/run-on-thread.ts";
import { stateOfSaver } from "../thread/saver-state.ts";
import type { Outcome } from "../thread/serve.ts";
import type { ThreadAddress } from "../thread/session.ts";
import { currentAttempt } from "./ambient.ts";
import type { Attempt } from "./attempt.ts";
import { stopAtDeadline, withBrakes } from "./brakes.ts";
import { enterGraph } from "./enter-graph.ts";
import { GraphRun } from "./graph-run.ts";
import { outputOf } from "./output.ts";
import type { Program } from "./program.ts";
import { type Request, readContext, readRequest } from "./request.ts";
import { type Invocation, Run } from "./run.ts";
import { checkConfig, mergeConfigs, type RunConfig, threadIdOf } from "./run-config.ts";
import type { RunObserver } from "./run-events.ts";
import { runGraph } from "./run-graph.ts";
import { attemptOf, ownOptions } from "./runtime.ts";
import { Stopper } from "./stopper.ts";

/** A call of a graph as the user made it, with its options checked. */
export interface Order {
  readonly program: Program;
  /** With the defaults of `withConfig`, and without what only repeats the caller's runtime. */
  readonly config: RunConfig;
  /** The node or task that is making the call. */
  readonly caller: Attempt | undefined;
}

export function toOrder(program: Program, defaults: RunConfig | undefined, given: RunConfig = {}): Order {
  const attempt = attemptOf(given) ?? currentAttempt();
  const config = ownOptions(given);
  checkConfig(config);
  return {
    program,
    config: defaults ? mergeConfigs(defaults, config) : config,
    caller: attempt?.ended ? undefined : attempt,
  };
}

/** A call takes what it does not set from the graph that it is made in. */
function inherited({ config, caller }: Order): RunConfig {
  if (caller === undefined) return config;
  const { config: above, context, brakes } = caller.graph.invocation;
  const { checkpoint_id: _id, checkpoint_ns: _ns, ...configurable } = above.configurable ?? {};
  const { tags, metadata, maxConcurrency } = above;
  return mergeConfigs(
    {
      configurable,
      context,
      tags,
      metadata,
      maxConcurrency,
      recursionLimit: brakes.recursionLimit ?? Infinity,
    },
    config,
  );
}

/** Whether a call that a node makes is a subgraph of its run, and not a run of its own. */
function isSubgraph({ program, config, caller }: Order, input: unknown): boolean {
  if (
    caller === undefined ||
    input === null ||
    input === undefined ||
    (isCommand(input) && input.resume !== undefined)
  )
    return false;
  const { run, invocation } = caller.graph;
  if (config.configurable?.thread_id === undefined)
    return run.session !== undefined || typeof program.checkpointer !== "object";
  const sameThread =
    String(config.configurable.thread_id) === String(invocation.config.configurable?.thread_id);
  // A graph with a saver of its own that is told to use this very thread on that saver asks for another run on it.
  return (
    sameThread &&
    (typeof program.checkpointer !== "object" ||
      (run.session !== undefined && program.checkpointer !== run.session.thread.shared.saver))
  );
}

/** The saver of a call that is not a subgraph. One that a node makes on another thread may borrow its caller's. */
export function saverOf({ program: { checkpointer }, caller }: Order): Saver | undefined {
  if (typeof checkpointer === "object") return checkpointer;
  const borrowed = checkpointer === false ? undefined : caller?.graph.run.session?.thread.shared.saver;
  if (checkpointer !== true || borrowed) return borrowed;
  throw new GraphError(
    "MISSING_CHECKPOINTER",
    "checkpointer: true is for subgraphs. Give a graph that is called directly a saver.",
  );
}

export function addressOf({ leaseMs }: Program, saver: Saver, config: RunConfig): ThreadAddress {
  const shared = stateOfSaver(saver);
  return { shared, keeper: shared.keeperOf(leaseMs), threadId: threadIdOf(config), leaseMs };
}

export function toInvocation(
  order: Order,
  config: RunConfig,
  context: unknown,
  stopper: Stopper,
  observer?: RunObserver,
  nested = false,
): Invocation {
  const { program, caller } = order;
  const above = caller?.graph.invocation;
  return {
    config,
    context,
    brakes: withBrakes(program.plan, program.brakes, config),
    store: config.store ?? (nested ? (above?.store ?? program.store) : (program.store ?? above?.store)),
    cache: program.cache ?? above?.cache,
    stopper,
    observer,
    caller,
  };
}

/** How a call is followed and stopped, and whether the graph is itself its caller's node. */
export interface Manner {
  readonly observer?: RunObserver;
  readonly stopper?: Stopper;
  readonly asNode?: boolean;
}

/** The one way into the engine. Resolves with the graph's output once the run has stopped and let its thread go. */
export async function execute(
  order: Order,
  input: unknown,
  { observer, stopper = new Stopper(), asNode = false }: Manner = {},
): Promise<unknown> {
  const { program, caller } = order;
  const config = inherited(order);
  const nested = asNode || isSubgraph(order, input);
  const saver = nested ? undefined : saverOf(order);
  const thread = saver && addressOf(program, saver, config);
  let request = nested ? undefined : readRequest(program, input);
  if (request instanceof Promise) request = await request;
  let context = readContext(program.plan, config, caller?.graph);
  if (context instanceof Promise) context = await context;

  const invocation = toInvocation(order, config, context.value, stopper, observer, nested);
  try {
    if (config.signal) stopper.followSignal(config.signal);
    stopAtDeadline(stopper, invocation.brakes.deadline);
    if (nested && config.budget) {
      throw new GraphError(
        "INVALID_OPTION",
        "A subgraph is charged to its run's budget. Pass the budget to the outermost graph.",
      );
    }
    if (request === undefined) return await callGraph(program, caller as Attempt, invocation, input, asNode);
    if (caller) stopper.follow(caller.stopper);
    stopper.throwIfStopped();
    const [graph, { failure, interrupts }] = await (thread
      ? runOnThread(program, thread, invocation, request)
      : runUnsaved(program, invocation, request));
    if (failure) throw failure.error;
    return outputOf(graph, interrupts);
  } finally {
    stopper.dispose();
  }
}

async function runUnsaved(program: Program, invocation: Invocation, request: Request): Promise<Outcome> {
  if (request.kind === "continue") {
    throw new EmptyInputError(
      "EMPTY_INPUT",
      "There is no input, and no checkpointer with a run to continue. Pass an input.",
    );
  }
  if (request.kind === "resume") {
    throw new GraphError(
      "MISSING_CHECKPOINTER",
      "Only a graph with a checkpointer can be resumed. Pass one to compile().",
    );
  }
  const run = new Run(invocation, undefined);
  const graph = new GraphRun(program, run, invocation);
  run.start();
  const entering = enterGraph(graph, request);
  if (entering) await entering;
  const stop = await runGraph(graph);
  run.finish(undefined);
  return [graph, stop];
}
