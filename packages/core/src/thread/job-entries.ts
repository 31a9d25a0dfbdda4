import type { Interrupt } from "../calls/questions.ts";
import { hash } from "../engine/ids.ts";
import { abortError } from "../errors/graph-error.ts";
import type { RunStatus } from "../log/records.ts";
import type { Tree } from "../values/tree.ts";
import type { Session } from "./session.ts";
import { encodeError } from "./stored-error.ts";

/* What the engine keeps beside the log for a background run, whoever continues it. See docs/log-format.md. */

/** The keys of the entries that a worker has yet to deal with start with this. */
export const PENDING = "pending/";
export const PENDING_STOP: string = `${PENDING}stop/`;

/** A run's id as part of a key. One that its caller chose may be too long for that. */
export function keyPart(job: string): string {
  return job.length > 128 ? hash(job) : job;
}

export function stopKey(job: string): string {
  return `run/${keyPart(job)}/stop`;
}

/** Its value is the run's id, as JSON. */
export function cancelJobKey(job: string): string {
  return `${PENDING}cancel/${keyPart(job)}`;
}

/** How a background run last stopped. There is none while it runs. */
export interface StoredStop {
  readonly job: string;
  readonly graph: string | null;
  readonly status: Exclude<RunStatus, "running" | "drained">;
  /** The number of the record after it, which tells it from the run's other stops. */
  readonly seq: number;
  readonly at: number;
  /** Absent if the state is large, as a copy for each run of a long conversation would add up. It is then read from the log. */
  readonly output?: [Tree] | undefined;
  readonly error?: Tree | undefined;
  /** The tree of a list of `Interrupt`s. */
  readonly interrupts?: Tree | undefined;
  readonly wakeAt?: number | undefined;
  readonly signals?: readonly string[] | undefined;
}

/** The same, before its values are encoded. */
export type JobStop = Omit<StoredStop, "seq" | "output" | "interrupts"> & {
  readonly output?: [unknown] | undefined;
  readonly interrupts?: readonly Interrupt[] | undefined;
};

/**
 * Stages a stop for those who ask how the run stands, and for a worker to follow up with hooks, retries and undoing.
 * Returns the key of the worker's entry.
 */
export function stageStop(session: Session, { output, interrupts, ...rest }: JobStop): string {
  const encode = (value: unknown): Tree => session.encoder.encodeWhole(value, "The run", "output", undefined);
  const stop: StoredStop = { ...rest, seq: session.nextSeq, interrupts: interrupts && encode(interrupts) };
  const pendingKey = `${PENDING_STOP}${stop.seq}/${keyPart(stop.job)}`;
  session.stage(stopKey(stop.job), JSON.stringify({ ...stop, output: output && [encode(output[0])] }));
  session.stage(pendingKey, JSON.stringify(stop));
  return pendingKey;
}

/** Ends the thread's background run, if it is under way, as new input or a fork is about to take its place. */
export function stageReplaced(session: Session): void {
  const { run, waiting, unfinished } = session.state;
  const job = run?.start.job;
  if (job === undefined || !(waiting || unfinished)) return;
  const error = encodeError(session.encoder, abortError("The run was replaced by new input or a fork."));
  stageStop(session, { job, graph: session.claimed.graph, status: "aborted", at: Date.now(), error });
  session.workLeft = true;
}
