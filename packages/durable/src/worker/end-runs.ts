import {
  abortError,
  encodeError,
  endRun,
  quote,
  Run,
  type Stop,
  Stopper,
  stageStop,
  startRun,
  toInvocation,
} from "@perdure/core/extend";
import { currentRunId } from "../client/read-run.ts";
import {
  type Order,
  orderKey,
  PENDING_CANCEL,
  PENDING_ORDER,
  parseEntry,
  readStop,
} from "../storage/entries.ts";
import { readOrder, stageOrder } from "../storage/orders.ts";
import { LeaveAlone, type Visit } from "./visit.ts";

/** Ends the thread's current run without running it, and gives the thread up, due for the follow-up. */
export async function endCurrentRun(visit: Visit, stop: Stop): Promise<void> {
  const { session, graph } = visit;
  const { start } = session.state.run as NonNullable<typeof session.state.run>;
  if (graph === undefined) throw new LeaveAlone();
  const job = currentRunId(session.state) as string;
  const program = { ...graph.program, version: session.claimed.version ?? 1 };
  const invocation = toInvocation({ program, config: {}, caller: undefined }, {}, undefined, new Stopper());
  const run = new Run({ ...invocation, brakes: start.options, host: { job } }, session, job);
  stageOrder(session, { ...(await readOrder(session, job)), blocked: undefined });
  startRun(program, run, session, { after: start.after, kept: start });
  await endRun(run, session, stop, program);
}

/** Ends a run that has not begun. */
export function endQueuedRun(visit: Visit, order: Order, status: "failed" | "aborted", error: unknown): void {
  const { session, inbox } = visit;
  inbox.remove(PENDING_ORDER + order.id);
  stageOrder(session, order);
  stageStop(session, {
    job: order.id,
    graph: order.graph,
    status,
    at: Date.now(),
    error: encodeError(session.encoder, error),
  });
  visit.wakeAt = 0;
  visit.endedUnbegun = status;
}

/** Whether an order is a repeat of one whose run has begun, or has ended unbegun. */
export async function isRepeat({ session }: Visit, { id }: Order): Promise<boolean> {
  return session.claimed.head > 0 && (await session.entries({ key: orderKey(id), limit: 1 })).length > 0;
}

/** Carries out the cancels that no running process has. Tells whether that has given the thread up. */
export async function obeyCancels(visit: Visit): Promise<boolean> {
  const { session, inbox } = visit;
  const { state } = session;
  let ofCurrent: string | undefined;
  for await (const entry of inbox.under(PENDING_CANCEL)) {
    const id = parseEntry<string>(entry);
    if (id === currentRunId(state) && state.status !== "done") {
      // It stays until the run has been undone.
      ofCurrent = id;
      continue;
    }
    inbox.remove(entry.key);
    const order = parseEntry<Order>(await inbox.get(PENDING_ORDER + id.slice(0, 128)));
    if (order && !(await isRepeat(visit, order))) endQueuedRun(visit, order, "aborted", cancelled(id));
  }
  if (ofCurrent === undefined) return false;
  if (state.status === "aborted" && state.run?.start.job !== undefined) return false;
  // A run that has failed for good stays failed.
  if (state.status === "failed") {
    const stop = await readStop(ofCurrent, (query) => session.entries(query));
    if (state.undone || stop?.settled) return false;
  }
  await endCurrentRun(visit, { status: "aborted", failure: { error: cancelled(ofCurrent) } });
  return true;
}

function cancelled(id: string): Error {
  return abortError(`The run ${quote(id)} was cancelled.`);
}
