import { isPerdureError } from "@perdure/checkpoint";
import { withBrakes } from "../engine/brakes.ts";
import { enterGraph } from "../engine/enter-graph.ts";
import { GraphRun } from "../engine/graph-run.ts";
import type { Program } from "../engine/program.ts";
import type { Request } from "../engine/request.ts";
import { type Invocation, Run } from "../engine/run.ts";
import { runGraph } from "../engine/run-graph.ts";
import { DONE, pauseAtBreakpoint, pauseMidStep, type Stop } from "../engine/stop.ts";
import { Stopper } from "../engine/stopper.ts";
import { EmptyInputError, GraphError } from "../errors/graph-error.ts";
import { quote, quoteAll } from "../errors/wording.ts";
import type { StartRecord } from "../log/records.ts";
import { type Binding, recordAnswers } from "./answers.ts";
import { turnByCancelling } from "./cancel.ts";
import { refuseChangedSubgraphs } from "./changed-subgraphs.ts";
import { endRun, startRun } from "./run-records.ts";
import type { Session, ThreadAddress } from "./session.ts";
import { turnForInput, turnToContinue, turnToResume } from "./take-turn.ts";
import { forkAt, liveFrame, markAncestors, markFork } from "./time-travel.ts";

/** A stopped graph, and how it stopped. */
export type Outcome = readonly [graph: GraphRun, stop: Stop];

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
      (status === "done" || (overtaken && status === "paused")) && !travels(session, invocation);
    return settled ? report(program, session, invocation) : serve(program, session, invocation, request);
  }
  const strategy = invocation.config.multitaskStrategy;
  const session = await (strategy === "interrupt" || strategy === "rollback"
    ? turnByCancelling(thread, invocation)
    : turnForInput(thread, invocation, (unfinished) => finishFirst(program, unfinished, invocation)));
  return serve(program, session, invocation, request);
}

function travels(session: Session, { config }: Invocation): boolean {
  return config.configurable?.checkpoint_id !== undefined && !liveFrame(session, config);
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

/** Runs the request under the session's lease, and releases it. A request that is refused leaves no trace. */
async function serve(
  program: Program,
  session: Session,
  given: Invocation,
  request: Request,
  binding?: Binding,
): Promise<Outcome> {
  try {
    given.stopper.throwIfStopped();
    const after = request.kind === "resume" ? session.claimed.head : session.nextSeq - 1;
    const forking = request.kind !== "resume" && travels(session, given);
    const target = forking ? await forkAt(session, given.config) : undefined;
    const { frame, status, unfinished, run: earlier } = session.state;
    if (frame === undefined && request.kind === "continue") {
      throw new EmptyInputError(
        "EMPTY_INPUT",
        `Thread ${quote(session.thread.threadId)} has no run to continue. Pass an input.`,
      );
    }
    const recovered = request.kind === "continue" && unfinished && !forking ? earlier?.start : undefined;
    const fresh = request.kind === "input" || (request.kind === "steer" && !frame?.next.length);
    const { budget, deadline } = (!fresh && earlier?.start.options) || {};
    const base = recovered?.options ?? {
      ...program.brakes,
      budget,
      deadline: forking ? undefined : deadline,
    };
    const invocation = fresh ? given : { ...given, brakes: withBrakes(program.plan, base, given.config) };

    if (!fresh) refuseChangedSubgraphs(program, session.state);
    const run = new Run(invocation, session, recovered?.id);
    const answered = binding && "answers" in binding ? [...binding.answers.keys()] : undefined;
    const updates = request.kind === "resume" && request.writes.length > 0;
    const wake = fresh || recovered ? undefined : answered && !updates ? answered : "all";
    startRun(program, run, session, { after: recovered?.after ?? after, recovered, fresh, wake });
    run.start();
    if (target && request.kind === "continue") {
      markAncestors(session, target);
      markFork(session, target);
    }
    if (binding && request.kind === "resume") recordAnswers(session, binding, run.now, request);
    const graph = new GraphRun(program, run, invocation);
    const entering = enterGraph(graph, request, forking ? undefined : status);
    if (entering) await entering;
    // Whatever the durability, a second resume must find the question answered.
    if (answered) await run.commit("sync");
    if (session.claimed.mail > session.claimed.mailSeen) await session.obeyCancels();

    let stop = await runGraph(graph);
    // The input's own writes were refused.
    if (
      stop.status === "failed" &&
      request.kind === "input" &&
      graph.entering &&
      graph.plan.start.routers.length === 0
    )
      throw stop.failure?.error;
    if (stop.status === "paused" && session.refusedAnswer) stop = { ...stop, failure: session.refusedAnswer };
    await endRun(run, session, stop);
    return [graph, stop];
  } catch (error) {
    await session.abandon();
    throw error;
  }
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
