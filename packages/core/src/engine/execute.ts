import type { Saver } from "@perdure/checkpoint";
import { EmptyInputError, GraphError } from "../errors/graph-error.ts";
import { INTERRUPT } from "../graph/constants.ts";
import type { Plan } from "../graph/plan.ts";
import { restoreValues } from "../thread/restore.ts";
import { type NamedPlan, type Outcome, runOnThread } from "../thread/run-on-thread.ts";
import { stateOfSaver } from "../thread/saver-state.ts";
import { currentAttempt } from "./ambient.ts";
import { beginWithCommand, beginWithInput } from "./begin.ts";
import { type Brakes, withBrakes } from "./brakes.ts";
import { GraphRun } from "./graph-run.ts";
import { type Request, readContext, readRequest } from "./request.ts";
import { type Call, Run } from "./run.ts";
import { checkConfig, type RunConfig, threadIdOf } from "./run-config.ts";
import type { RunObserver } from "./run-events.ts";
import { runGraph } from "./run-graph.ts";
import { ABSENT, fillDefaults, type StateObject, toObject } from "./state-values.ts";
import { Stopper } from "./stopper.ts";

/** All that `compile()` settles. */
export interface Program extends NamedPlan {
  readonly checkpointer: Saver | undefined;
  readonly brakes: Brakes;
  readonly leaseMs: number;
}

/** The one way into the engine. Resolves with the graph's output once the run has stopped and let its thread go. */
export async function execute(
  program: Program,
  input: unknown,
  config: RunConfig,
  observer?: RunObserver,
  stopper: Stopper = new Stopper(),
): Promise<StateObject | undefined> {
  const { plan, checkpointer, leaseMs } = program;
  checkConfig(config);
  const caller = currentAttempt();
  const brakes = withBrakes(plan, program.brakes, config);
  const threadId = checkpointer && threadIdOf(config);
  let request = readRequest(plan, input);
  if (request instanceof Promise) request = await request;
  let context = readContext(plan, config);
  if (context instanceof Promise) context = await context;

  const call: Call = { config, context: context.value, brakes, stopper, observer, caller };
  if (config.signal) stopper.follow(config.signal);
  try {
    stopper.throwIfStopped();
    let running: Promise<Outcome>;
    if (checkpointer && threadId !== undefined) {
      const shared = stateOfSaver(checkpointer);
      running = runOnThread(
        program,
        { shared, keeper: shared.keeperOf(leaseMs), threadId, leaseMs },
        call,
        request,
      );
    } else running = runUnsaved(plan, call, request);
    const [{ values }, { failure, interrupts }] = await running;
    if (failure) throw failure.error;
    if (interrupts) return { ...toObject(plan.output, values), [INTERRUPT]: interrupts };
    return plan.output.some((key) => values[key.index] !== ABSENT)
      ? toObject(plan.output, values)
      : undefined;
  } finally {
    stopper.unfollow();
  }
}

async function runUnsaved(plan: Plan, call: Call, request: Request): Promise<Outcome> {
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
  const run = new Run(call, undefined);
  const graph = new GraphRun(plan, run, restoreValues(plan, undefined, false));
  const defaults = fillDefaults(plan, graph.values);
  if (defaults instanceof Promise) await defaults;
  run.emit({ type: "start" });
  if (request.kind === "input") beginWithInput(graph, request.writes, [], undefined);
  else beginWithCommand(graph, request, []);
  const stop = await runGraph(graph);
  run.commit();
  return [graph, stop];
}
