import { GraphError } from "@perdure/core";
import {
  type Binding,
  type Invocation,
  quote,
  type Request,
  readRequest,
  type Session,
  Stopper,
  serve,
  toInvocation,
  turnAhead,
  turnToResume,
} from "@perdure/core/extend";
import { DurableError } from "../durable-error.ts";
import type { Hub } from "../hub.ts";
import type { OrderConfig } from "../storage/entries.ts";
import { readOrder, stageOrder } from "../storage/orders.ts";
import { currentRunId } from "./read-run.ts";

/** The limits that a resume or a retry may set anew. */
export type Limits = Pick<OrderConfig, "recursionLimit" | "budget" | "deadline">;

/** Commits an answer, and leaves the run for a worker. Of two resumes of one pause, one wins and the other fails. */
export function resumeRun(
  hub: Hub,
  threadId: string,
  id: string,
  graph: string | null,
  command: unknown,
  limits: Limits,
): Promise<void> {
  return handOver(hub, threadId, id, graph, limits, async (invocation) => {
    const request = (await readRequest(hub.catalog.require(graph).program, command)) as Extract<
      Request,
      { kind: "resume" }
    >;
    const [session, binding] = await turnToResume(hub.address(threadId), invocation, request.answer);
    const refusal =
      currentRunId(session.state) === id && session.state.status === "paused" ? undefined : notPaused(id);
    return { session, request, binding, refusal };
  });
}

/** Has a worker continue a failed or cancelled run from its last checkpoint. */
export function retryRun(
  hub: Hub,
  threadId: string,
  id: string,
  graph: string | null,
  limits: Limits,
): Promise<void> {
  return handOver(hub, threadId, id, graph, limits, async (invocation) => {
    const session = await turnAhead(hub.address(threadId), invocation, ({ status }) => {
      if (status === "running") throw notRetriable(id, "is on a thread that is running");
    });
    const { status } = session.state;
    const refusal =
      currentRunId(session.state) !== id
        ? notRetriable(
            id,
            "has no checkpoint to go on from, as it never began or its thread has had new input",
          )
        : status === "failed" || status === "aborted"
          ? undefined
          : notRetriable(id, `is ${status}, and has not failed`);
    return { session, request: { kind: "continue" }, refusal };
  });
}

interface Turn {
  readonly session: Session;
  readonly request: Request;
  readonly binding?: Binding;
  readonly refusal: Error | undefined;
}

/** Stores a request and leaves the run drained, so that no node runs in the caller's process. */
async function handOver(
  hub: Hub,
  threadId: string,
  id: string,
  graph: string | null,
  limits: Limits,
  takeTurn: (invocation: Invocation) => Promise<Turn>,
): Promise<void> {
  const { program } = hub.catalog.require(graph);
  const config = { ...limits, configurable: { thread_id: threadId } };
  const stopper = new Stopper();
  const invocation = {
    ...toInvocation({ program, config, caller: undefined }, config, undefined, stopper),
    host: { job: id, handsOver: true },
  };
  const { session, request, binding, refusal } = await takeTurn(invocation);
  try {
    if (refusal) throw refusal;
    stageOrder(session, { ...(await readOrder(session, id)), blocked: undefined });
  } catch (error) {
    await session.abandon();
    throw error;
  }
  await serve(program, session, invocation, request, binding).finally(() => stopper.dispose());
  hub.dispatch({ threadId, graph: program.name });
}

export function notPaused(id: string): GraphError {
  return new GraphError(
    "NOTHING_TO_RESUME",
    `The run ${quote(id)} is not paused, so it takes no answer. Read its status.`,
  );
}

function notRetriable(id: string, problem: string): DurableError {
  return new DurableError("NOTHING_TO_RETRY", `The run ${quote(id)} ${problem}. Start a new run instead.`);
}
