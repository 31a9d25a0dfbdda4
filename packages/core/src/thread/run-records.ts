import { toInterrupt } from "../calls/questions.ts";
import { storedOutput } from "../engine/output.ts";
import type { Program } from "../engine/program.ts";
import type { Run } from "../engine/run.ts";
import type { Stop } from "../engine/stop.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { Frame } from "../log/frame.ts";
import { FORMAT_VERSION, type StartRecord } from "../log/records.ts";
import { waitsOf } from "../log/waits.ts";
import { weigh } from "../values/tree.ts";
import { pendingOf } from "./answers.ts";
import { cancelJobKey, PENDING, stageReplaced, stageStop, stopKey } from "./job-entries.ts";
import type { Session } from "./session.ts";
import { encodeError, toStoredError } from "./stored-error.ts";

/** How a run relates to the one before it. See `StartRecord`. */
export interface Beginning {
  readonly after: number;
  readonly recovered?: boolean;
  /** The start whose names of context it keeps, as the caller has not given them anew. */
  readonly kept?: StartRecord | undefined;
  readonly fresh?: boolean;
  readonly wake?: StartRecord["wake"];
}

function namesIn(values: unknown): string[] | undefined {
  if (typeof values !== "object" || values === null) return undefined;
  const names = Object.keys(values).filter((name) => name !== "thread_id" && !name.startsWith("checkpoint_"));
  return names.length > 0 ? names : undefined;
}

/** Up to this weight, a finished run's output is kept beside the log, where it is quick to read and outlives pruning. */
const MOST_KEPT = 4096;

function isSmall(frame: Frame | undefined): boolean {
  return weigh(["a", ...(frame?.values.values() ?? [])]) <= MOST_KEPT;
}

function flag(set: unknown): 1 | undefined {
  return set ? 1 : undefined;
}

export function startRun(
  { name, version }: Program,
  run: Run,
  session: Session,
  { after, recovered, kept, fresh, wake }: Beginning,
): void {
  const { config, brakes, host } = run.root;
  const { run: earlier, status } = session.state;
  const job = host?.job ?? (fresh || status === "done" ? undefined : earlier?.start.job);
  if (fresh) stageReplaced(session);
  else if (job !== undefined) session.stage(stopKey(job));
  // A runtime knows a graph with no name by its key, and must go on knowing the run.
  const graph = name ?? (job === undefined ? null : session.claimed.graph);
  session.header = { status: "running", wakeAt: null, graph, version };
  session.write({
    v: FORMAT_VERSION,
    t: "start",
    id: run.id,
    at: run.now,
    after,
    options: brakes,
    context: kept ? kept.context : namesIn(config.context),
    configurable: kept ? kept.configurable : namesIn(config.configurable),
    recovered: flag(recovered),
    fresh: flag(fresh),
    wake,
    job,
    crashes: host?.crashes || undefined,
    exit: flag(config.durability === "exit"),
  });
}

/** Finds out if the thread has mail that a worker has seen and put off, which this call must leave it due for. */
export function noteWorkLeft(session: Session): Promise<void> | undefined {
  if (session.claimed.mailSeen === 0) return undefined;
  return session.entries({ prefix: PENDING, limit: 1 }).then(({ length }) => {
    session.workLeft ||= length > 0;
  });
}

/**
 * Commits what is left along with the run's end, and releases the thread. It is due at once if it was drained or
 * has anything else for a worker, and otherwise when its earliest wait ends.
 */
export function endRun(run: Run, session: Session, stop: Stop, program: Program): Promise<void> | undefined {
  const { failure, interrupts } = stop;
  const waits = stop.status === "paused" ? waitsOf(session.state) : undefined;
  const status = waits && !waits.onPerson ? "sleeping" : stop.status;
  const [at, job, { host }] = [Date.now(), session.state.run?.start.job, run.root];
  session.write({ v: FORMAT_VERSION, t: "end", at, status, error: failure && toStoredError(failure.error) });
  const { frame } = session.state;
  let followUp: string | undefined;
  if (job !== undefined && status !== "drained") {
    followUp = stageStop(session, {
      job,
      graph: program.name ?? session.claimed.graph,
      status,
      at,
      output: status === "done" && isSmall(frame) ? [storedOutput(program, frame)] : undefined,
      error: failure && encodeError(session.encoder, failure.error),
      interrupts:
        waits && (interrupts ?? [...pendingOf(session.state).values()].map(({ call }) => toInterrupt(call))),
      wakeAt: waits?.wakeAt,
      signals: waits?.signals.size ? [...waits.signals] : undefined,
    });
  }
  if (followUp !== undefined && host?.needsFollowUp?.(status) === false) session.stage(followUp);
  else if (followUp !== undefined) session.workLeft = true;
  session.workLeft ||= status === "drained";
  session.header = { ...session.header, status, wakeAt: session.workLeft ? 0 : (waits?.wakeAt ?? null) };
  return run.finish(session.release());
}

/** A run whose tasks have been undone cannot go on as if they had not. */
export function refuseIfUndone({ state }: Session): void {
  if (!state.undone) return;
  throw new GraphError(
    "RUN_UNDONE",
    `Thread ${quote(state.threadId)} has a run that was undone, and so cannot go on. Give it new input.`,
  );
}

/** New input forgets the calls to undo, so it must wait while a worker has yet to undo any. */
export async function refuseUntilUndone(session: Session): Promise<void> {
  const { run, status, undone, threadId } = session.state;
  const { job, id = "" } = run?.start ?? {};
  const failedForGood = job !== undefined && status === "failed";
  if (
    !undone &&
    !failedForGood &&
    (await session.entries({ key: cancelJobKey(job ?? id), limit: 1 })).length === 0
  )
    return;
  throw new GraphError(
    "THREAD_BUSY",
    `Thread ${quote(threadId)} has a run that is still to be undone. Try again when a worker has done that, or queue the input with start().`,
  );
}
