import { withBrakes } from "../engine/brakes.ts";
import { enterGraph } from "../engine/enter-graph.ts";
import { GraphRun } from "../engine/graph-run.ts";
import type { Program } from "../engine/program.ts";
import type { Request } from "../engine/request.ts";
import { type Invocation, Run } from "../engine/run.ts";
import { runGraph } from "../engine/run-graph.ts";
import type { Stop } from "../engine/stop.ts";
import { EmptyInputError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { type Binding, recordAnswers } from "./answers.ts";
import { refuseChangedSubgraphs } from "./changed-subgraphs.ts";
import { endRun, noteWorkLeft, refuseIfUndone, refuseUntilUndone, startRun } from "./run-records.ts";
import type { Session } from "./session.ts";
import { forkAt, liveFrame, markAncestors, markFork } from "./time-travel.ts";

/** A stopped graph, and how it stopped. */
export type Outcome = readonly [graph: GraphRun, stop: Stop];

/** Whether the call names a checkpoint that the thread has moved on from. */
export function travels(session: Session, { config }: Invocation): boolean {
  return config.configurable?.checkpoint_id !== undefined && !liveFrame(session, config);
}

/** Runs the request under the session's lease, and releases it. A request that is refused leaves no trace. */
export async function serve(
  program: Program,
  session: Session,
  given: Invocation,
  request: Request,
  binding?: Binding,
): Promise<Outcome> {
  try {
    given.stopper.throwIfStopped();
    const { host } = given;
    const looking = host?.needsFollowUp ? undefined : noteWorkLeft(session);
    if (looking) await looking;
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
    if (!fresh) refuseIfUndone(session);
    else if (session.state.undos?.size && !host) await refuseUntilUndone(session);
    // Nobody has called a background run anew, so it goes on as it began.
    const kept = recovered ?? (host && !fresh ? earlier?.start : undefined);
    const { budget, deadline } = (!fresh && earlier?.start.options) || {};
    const base = kept?.options ?? {
      ...program.brakes,
      budget,
      deadline: forking ? undefined : deadline,
    };
    const invocation = fresh ? given : { ...given, brakes: withBrakes(program.plan, base, given.config) };

    if (!fresh) refuseChangedSubgraphs(program, session.state);
    const run = new Run(invocation, session, host?.job ?? recovered?.id);
    const answered = binding && "answers" in binding ? [...binding.answers.keys()] : undefined;
    const updates = request.kind === "resume" && request.writes.length > 0;
    const wake = host?.due ?? (fresh || recovered ? undefined : answered && !updates ? answered : "all");
    const began = recovered ?? (host?.due && kept);
    startRun(program, run, session, {
      after: began?.after ?? after,
      recovered: recovered !== undefined,
      kept,
      fresh,
      wake,
    });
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
    if (answered && !host?.handsOver) await run.commit("sync");
    if (session.claimed.mail > (fresh ? session : session.claimed).mailSeen) await session.obeyCancels();

    let stop: Stop = host?.handsOver ? { status: "drained" } : await runGraph(graph);
    // The input's own writes were refused.
    if (
      stop.status === "failed" &&
      request.kind === "input" &&
      graph.entering &&
      graph.plan.start.routers.length === 0
    )
      throw stop.failure?.error;
    if (stop.status === "paused" && session.refusedAnswer) stop = { ...stop, failure: session.refusedAnswer };
    await endRun(run, session, stop, program);
    return [graph, stop];
  } catch (error) {
    await session.abandon();
    throw error;
  }
}
