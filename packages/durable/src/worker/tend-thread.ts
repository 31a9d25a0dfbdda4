import { isPerdureError } from "@perdure/checkpoint";
import { type Due, decode, quote, readRequest, waitsOf } from "@perdure/core/extend";
import { currentRunId } from "../client/read-run.ts";
import { DurableError } from "../durable-error.ts";
import { fireSchedule } from "../schedules/fire-schedule.ts";
import { SCHEDULE_GRAPH } from "../schedules/schedule.ts";
import { type Order, PENDING_ORDER, parseEntry, signalPrefix } from "../storage/entries.ts";
import { readOrder } from "../storage/orders.ts";
import { endCurrentRun, endQueuedRun, isRepeat, obeyCancels } from "./end-runs.ts";
import type { Floor } from "./floor.ts";
import { type Deliver, followUp } from "./follow-up.ts";
import { runStretch, type Stretch } from "./run-stretch.ts";
import { LeaveAlone, type Visit } from "./visit.ts";

/** The graph has refused a queued run before it began. The thread has been given up, so the next visit fails the run. */
export class Refused {
  readonly id: string;
  readonly error: unknown;

  constructor(id: string, error: unknown) {
    this.id = id;
    this.error = error;
  }
}

/** What a visit uses of its worker. */
export interface Facilities {
  readonly floor: Floor;
  readonly deliver: Deliver;
}

/** The errors that say nothing against a run's input: of this worker's code or storage, or of its stopping. */
const NOT_THE_INPUT =
  /^(STORAGE_|LEASE_LOST|HEAD_MISMATCH|APPEND_|LOG_|GRAPH_(CHANGED|DRAINED)|MIGRATION_FAILED|UNKNOWN_(CLASS|ENCRYPTION_KEY)|RUN_ABORTED)/;

/**
 * Does the next thing that a thread needs, going by what is stored and nothing else, and gives the thread up. Cancels
 * go first, then what follows from earlier stops, then the current run, and the queue only when that has ended.
 */
export async function tendThread(
  visit: Visit,
  worker: Facilities,
  refused: Refused | undefined,
): Promise<void> {
  const { session } = visit;
  const { state, claimed } = session;
  session.mailSeen = claimed.mail;
  if (claimed.graph === SCHEDULE_GRAPH) return await fireSchedule(visit);
  if (await obeyCancels(visit)) return;
  const verdict = await followUp(visit, worker.deliver);

  const goOn = async (how: Pick<Stretch, "consumes" | "crashes" | "due">, retries = 0): Promise<void> => {
    if (visit.graph === undefined) throw new LeaveAlone();
    const order = await readOrder(session, currentRunId(state) as string);
    const retried = retries > 0 ? { ...order, retries: (order.retries ?? 0) + retries } : order;
    await runStretch(visit, worker.floor, { order: retried, request: { kind: "continue" }, ...how });
  };
  if (state.unfinished) {
    const crashes =
      (state.run?.moved ? 0 : (state.run?.start.crashes ?? 0)) + (state.status === "running" ? 1 : 0);
    if (crashes <= visit.hub.settings.maxRecoveries)
      return await goOn({ crashes, due: await findDue(visit) });
    return await endCurrentRun(visit, {
      status: "failed",
      failure: { error: keepsCrashing(visit, crashes) },
    });
  }
  if (typeof verdict === "object") return await goOn({ consumes: verdict.retry }, 1);
  const due = state.waiting ? await findDue(visit) : undefined;
  if (due) return await goOn({ due });
  if (!state.waiting && verdict === "settled" && (await beginNext(visit, worker.floor, refused))) return;

  if (visit.passedOver) throw new LeaveAlone();
  const { wakeAt, endedUnbegun } = visit;
  const status = state.run === undefined ? endedUnbegun : undefined;
  await session.leave(wakeAt === claimed.wakeAt && !status ? undefined : { wakeAt, status });
}

/** Which of the current run's waits have ended, if any. */
async function findDue(visit: Visit): Promise<Due | undefined> {
  const { session } = visit;
  const { wakeAt, signals } = waitsOf(session.state);
  const arrived: string[] = [];
  for (const name of signals)
    if ((await session.entries({ prefix: signalPrefix(name), limit: 1 })).length > 0) arrived.push(name);
  const timeIsUp = wakeAt !== undefined && visit.hasCome(wakeAt);
  return timeIsUp || arrived.length > 0 ? { at: session.clock.now, signals: arrived } : undefined;
}

/** Runs the first queued run whose time has come, and tells whether that has given the thread up. */
async function beginNext(visit: Visit, floor: Floor, refused: Refused | undefined): Promise<boolean> {
  const { inbox, hub, session } = visit;
  for await (const entry of inbox.under(PENDING_ORDER)) {
    const order = parseEntry<Order>(entry);
    const { program } = hub.catalog.stored(order.graph) ?? {};
    if (!visit.hasCome(order.notBefore)) continue;
    if (program === undefined && session.state.run === undefined && session.claimed.graph !== order.graph) {
      // Sweeps go by the header, which still names the graph of an order that was put off.
      await session.leave({ graph: order.graph, version: order.version, wakeAt: 0 });
      return true;
    }
    if (program === undefined || program.version < order.version) throw new LeaveAlone();
    if (await isRepeat(visit, order)) inbox.remove(entry.key);
    else if (order.id === refused?.id) endQueuedRun(visit, order, "failed", refused.error);
    else {
      try {
        const request = await readRequest(program, decode(order.input ?? null));
        await runStretch(visit, floor, { order, request, consumes: entry.key });
        return true;
      } catch (error) {
        if (error instanceof LeaveAlone || (isPerdureError(error) && NOT_THE_INPUT.test(error.code)))
          throw error;
        throw new Refused(order.id, error);
      }
    }
  }
  return false;
}

function keepsCrashing({ session }: Visit, crashes: number): DurableError {
  const nodes = new Set(
    session.state.frame?.next.map((target) => (typeof target === "string" ? target : target[0])),
  );
  return new DurableError(
    "RUN_KEEPS_CRASHING",
    `The run lost its process ${crashes} times in a row in ${[...nodes].map(quote).join(", ")}, the last time with no other run beside it. ` +
      "That code may use up the memory, end the process or block it past its lease. Mend it, then retry the run.",
  );
}
