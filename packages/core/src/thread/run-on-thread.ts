import { amendStep, beginWithCommand, beginWithInput } from "../engine/begin.ts";
import { fromStoredOptions, toStoredOptions, withBrakes } from "../engine/brakes.ts";
import { GraphRun } from "../engine/graph-run.ts";
import { randomId } from "../engine/ids.ts";
import type { Request, Steering } from "../engine/request.ts";
import { type Call, Run } from "../engine/run.ts";
import { runGraph } from "../engine/run-graph.ts";
import { fillDefaults } from "../engine/state-values.ts";
import { DONE, pauseAtBreakpoint, pauseAtQuestions, type Stop } from "../engine/stop.ts";
import { EmptyInputError, GraphError } from "../errors/graph-error.ts";
import { quote, quoteAll } from "../errors/wording.ts";
import type { Plan } from "../graph/plan.ts";
import { checkpointId, type Frame } from "../log/frame.ts";
import { FORMAT_VERSION, type StartRecord } from "../log/records.ts";
import { type Binding, recordAnswers } from "./answers.ts";
import { toStoredError } from "./recorder.ts";
import { restoreStep, restoreValues } from "./restore.ts";
import type { Session, ThreadAddress } from "./session.ts";
import { turnForInput, turnToContinue, turnToResume } from "./take-turn.ts";

/** A stopped graph, and how it stopped. */
export type Outcome = readonly [graph: GraphRun, stop: Stop];

/** A compiled graph, as a thread knows it. */
export interface NamedPlan {
  readonly plan: Plan;
  readonly name: string | undefined;
}

const NO_STEERING: Steering = { writes: [], goto: [] };

/** Waits for the thread, then serves the request on it. */
export async function runOnThread(
  graph: NamedPlan,
  thread: ThreadAddress,
  call: Call,
  request: Request,
): Promise<Outcome> {
  if (request.kind === "resume") {
    const [session, binding] = await turnToResume(thread, call, request.answer);
    return serve(graph, session, call, request, binding);
  }
  if (request.kind === "continue") {
    const [session, overtaken] = await turnToContinue(thread, call);
    const { status } = session.state;
    // A pause that the caller has not seen yet is reported, not passed.
    const settled = status === "done" || (overtaken && status === "paused");
    return settled ? report(graph.plan, session, call) : serve(graph, session, call, request);
  }
  const session = await turnForInput(thread, call, (crashed) => finishCrashedRun(graph, crashed, call));
  return serve(graph, session, call, request);
}

/** Its failure or pause is recorded for whoever started it, and is not the new caller's to see. */
async function finishCrashedRun(graph: NamedPlan, session: Session, call: Call): Promise<void> {
  const { start } = session.state.run as { start: StartRecord };
  const lacks = (names: string[] | undefined, given: unknown): string[] =>
    names?.filter((name) => !(name in Object(given))) ?? [];
  const missing = [
    ...lacks(start.context, call.context),
    ...lacks(start.configurable, call.config.configurable),
  ];
  if (missing.length > 0) {
    await session.abandon();
    throw new GraphError(
      "CONTEXT_MISSING",
      `Thread ${quote(session.thread.threadId)} has a crashed run to finish first, which was given ${quoteAll(missing)} ` +
        "in its context or configurable. Pass them with this call too, or finish that run with invoke(null).",
    );
  }
  const { configurable, tags, metadata } = call.config;
  await serve(
    graph,
    session,
    { ...call, config: { configurable, tags, metadata }, observer: undefined },
    { kind: "continue" },
  );
  call.stopper.throwIfStopped();
}

/** Runs the request under the session's lease, and releases it. A request that is refused leaves no trace. */
async function serve(
  { plan, name }: NamedPlan,
  session: Session,
  call: Call,
  request: Request,
  binding?: Binding,
): Promise<Outcome> {
  try {
    call.stopper.throwIfStopped();
    const { frame, status, run: earlier } = session.state;
    refuseMissingStart(session, call, request);
    const recovered = request.kind === "continue" && status === "running" ? earlier?.start : undefined;
    const run = new Run(
      call,
      session,
      recovered && withBrakes(plan, fromStoredOptions(recovered.options), call.config),
    );
    const midStep =
      request.kind !== "input" && frame !== undefined && (request.kind !== "steer" || frame.next.length > 0);
    const graph = new GraphRun(plan, run, restoreValues(plan, frame, midStep));
    let defaults = fillDefaults(plan, graph.values);
    if (defaults instanceof Promise) defaults = await defaults;

    graph.firstPass = recovered?.pass ?? (midStep ? frame.pass : 0);
    session.header = { status: "running", wakeAt: null, graph: name ?? null };
    session.write(startRecord(graph, recovered, request.kind === "continue" && !recovered));
    run.emit({ type: "start" });
    if (request.kind === "input")
      beginWithInput(graph, request.writes, defaults, frame?.next.length ? status : undefined);
    else if (!midStep) beginWithCommand(graph, request as Steering, defaults);
    else {
      if (binding && request.kind === "resume") recordAnswers(session, binding, run.now, request);
      amendStep(
        graph,
        request.kind === "continue" ? NO_STEERING : request,
        defaults,
        request.kind === "steer",
      );
      restoreStep(graph, frame);
      graph.emitValues();
      graph.emitCachedUpdates();
    }

    const stop = await runGraph(graph);
    // The input's own writes were refused before anything was committed.
    if (
      stop.status === "failed" &&
      !session.hasCommitted &&
      graph.pass === graph.firstPass &&
      request.kind === "input"
    ) {
      throw stop.failure?.error;
    }
    const error = stop.failure && toStoredError(stop.failure.error);
    session.write({ v: FORMAT_VERSION, t: "end", at: Date.now(), status: stop.status, error });
    session.header = { ...session.header, status: stop.status };
    await run.commit(true);
    return [graph, stop];
  } catch (error) {
    await session.abandon();
    throw error;
  }
}

function refuseMissingStart({ state: { frame }, thread }: Session, { config }: Call, request: Request): void {
  const named = config.configurable?.checkpoint_id;
  if (named !== undefined && (frame === undefined || named !== checkpointId(frame.seq, frame.seed))) {
    throw new GraphError(
      "UNKNOWN_CHECKPOINT",
      `A run starts from the latest checkpoint of thread ${quote(thread.threadId)}, and ${quote(String(named))} is not that. Leave checkpoint_id out.`,
    );
  }
  if (frame === undefined && request.kind === "continue") {
    throw new EmptyInputError(
      "EMPTY_INPUT",
      `Thread ${quote(thread.threadId)} has no run to continue. Pass an input.`,
    );
  }
}

function startRecord(
  { run, firstPass }: GraphRun,
  recovered: StartRecord | undefined,
  retry: boolean,
): StartRecord {
  const namesIn = (values: unknown): string[] | undefined => {
    const names = Object.keys(Object(values)).filter(
      (name) => !/^(thread_id|checkpoint_id|checkpoint_ns)$/.test(name),
    );
    return names.length > 0 && typeof values === "object" ? names : undefined;
  };
  return {
    v: FORMAT_VERSION,
    t: "start",
    id: recovered?.id ?? run.config.runId ?? randomId(),
    at: run.now,
    pass: firstPass,
    options: toStoredOptions(run.brakes),
    context: namesIn(run.config.context),
    configurable: namesIn(run.config.configurable),
    retry: retry ? 1 : undefined,
  };
}

/** Tells how the thread stands, and changes nothing. */
async function report(plan: Plan, session: Session, call: Call): Promise<Outcome> {
  try {
    refuseMissingStart(session, call, { kind: "continue" });
    const frame = session.state.frame as Frame;
    const run = new Run(call, session);
    const graph = new GraphRun(plan, run, restoreValues(plan, frame, true));
    await fillDefaults(plan, graph.values);
    restoreStep(graph, frame);
    run.emit({ type: "start" });
    graph.emitValues();
    const asking = graph.tasks.some((task) => task.waiting);
    const stop =
      session.state.status === "done" ? DONE : asking ? pauseAtQuestions(graph) : pauseAtBreakpoint(graph);
    await session.abandon();
    await run.commit();
    return [graph, stop];
  } finally {
    await session.abandon();
  }
}
