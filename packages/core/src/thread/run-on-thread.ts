import { isPerdureError } from "@perdure/checkpoint";
import { enterGraph } from "../engine/enter-graph.ts";
import { GraphRun } from "../engine/graph-run.ts";
import type { Program } from "../engine/program.ts";
import type { Request } from "../engine/request.ts";
import { type Invocation, Run } from "../engine/run.ts";
import { DONE, pauseAtBreakpoint, pauseMidStep } from "../engine/stop.ts";
import { Stopper } from "../engine/stopper.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote, quoteAll } from "../errors/wording.ts";
import type { StartRecord } from "../log/records.ts";
import { turnByCancelling } from "./cancel.ts";
import { type Outcome, serve, travels } from "./serve.ts";
import type { Session, ThreadAddress } from "./session.ts";
import { turnForInput, turnToContinue, turnToResume } from "./take-turn.ts";

/** Waits for the thread, then serves the request on it. */
export async function runOnThread(
  program: Program,
  thread: ThreadAddress,
  invocation: Invocation,
  request: Request,
): Promise<Outcome> {
  if (request.kind === "resume") {
    const [session, binding] = await turnToResume(thread, invocation, request.answer);
    return serve(program, session, invocation, request, binding);
  }
  if (request.kind === "continue") {
    const [session, overtaken] = await turnToContinue(thread, invocation);
    const { status } = session.state;
    // A pause that the caller has not seen yet is reported, not passed.
    const settled =
      (status === "done" || (overtaken && session.state.waiting)) && !travels(session, invocation);
    return settled ? report(program, session, invocation) : serve(program, session, invocation, request);
  }
  const strategy = invocation.config.multitaskStrategy;
  const cancels = strategy === "interrupt" || strategy === "rollback";
  const session = await (cancels
    ? turnByCancelling(thread, invocation)
    : turnForInput(thread, invocation, (unfinished) => finishFirst(program, unfinished, invocation)));
  if (session.state.status === "sleeping" && !cancels && request.kind === "input") {
    await session.abandon();
    throw new GraphError(
      "THREAD_SLEEPING",
      `Thread ${quote(thread.threadId)} has a run that waits for a time or a signal. Queue the input with a ` +
        'runtime\'s start(), or end that run with multitaskStrategy: "interrupt".',
    );
  }
  return serve(program, session, invocation, request);
}

/** Finishes a run that crashed or was drained. Its failure or pause is not the new caller's to see. */
async function finishFirst(program: Program, session: Session, invocation: Invocation): Promise<boolean> {
  const { start } = session.state.run as { start: StartRecord };
  const { context, config, stopper } = invocation;
  const lacks = (names: string[] | undefined, given: unknown): string[] =>
    names?.filter((name) => !(name in Object(given))) ?? [];
  const missing = [...lacks(start.context, context), ...lacks(start.configurable, config.configurable)];
  if (missing.length > 0) {
    await session.abandon();
    throw new GraphError(
      "CONTEXT_MISSING",
      `Thread ${quote(session.thread.threadId)} has a crashed run to finish first, which was given ${quoteAll(missing)} ` +
        "in its context or configurable. Pass them with this call too, or finish that run with invoke(null).",
    );
  }
  const { tags, metadata, maxConcurrency, control } = config;
  const configurable = { ...config.configurable, checkpoint_id: undefined };
  // Its own deadline or cancel must not stop the call that waits behind it.
  session.stopper = new Stopper().follow(stopper);
  try {
    const own = {
      ...invocation,
      config: { configurable, tags, metadata, maxConcurrency, control },
      stopper: session.stopper,
      observer: undefined,
    };
    const [, { status, failure }] = await serve(program, session, own, { kind: "continue" });
    if (status === "drained") throw failure?.error;
  } catch (error) {
    // A run that this graph cannot finish is replaced, as a failed one is.
    if (isPerdureError(error, "GRAPH_CHANGED")) return false;
    throw error;
  } finally {
    session.stopper.dispose();
  }
  stopper.throwIfStopped();
  return true;
}

/** Tells how the thread stands, and changes nothing. */
async function report(program: Program, session: Session, invocation: Invocation): Promise<Outcome> {
  const run = new Run(invocation, session);
  const graph = new GraphRun(program, run, invocation);
  let stop = DONE;
  try {
    await enterGraph(graph, { kind: "continue" });
    if (session.state.status !== "done")
      stop = graph.tasks.some((task) => task.halt) ? pauseMidStep(graph) : pauseAtBreakpoint(graph);
  } finally {
    await session.abandon();
  }
  run.finish(undefined);
  return [graph, stop];
}
