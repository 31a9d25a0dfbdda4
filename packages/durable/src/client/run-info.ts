import type { Interrupt } from "@perdure/core";
import { decode, type Tree } from "@perdure/core/extend";
import type { Order, Stop } from "../storage/entries.ts";

/**
 * A run is `"paused"` while it waits for a person, and `"sleeping"` while it waits only for a time, a signal or its
 * next try. It is `"running"` from when it begins, also between two workers and while it is being undone.
 */
export type RunStatus = "queued" | "running" | "paused" | "sleeping" | "done" | "failed" | "cancelled";

/** How a run stands. */
export interface RunInfo<Output = unknown> {
  readonly id: string;
  readonly threadId: string;
  readonly graph: string | null;
  readonly status: RunStatus;
  readonly createdAt: string;
  /** The questions that it waits on. */
  readonly interrupts: Interrupt[];
  /** The signals that it waits for. */
  readonly signals: string[];
  /** When it next goes on by itself. */
  readonly wakeAt?: string;
  /** A large one is read from the log, so it is absent in listings, after pruning, and if the runtime lacks the graph. */
  readonly output?: Output;
  /** Why it failed or was cancelled, or while it is paused, why its last answer was not used. */
  readonly error?: Error;
  /** The errors of the calls that could not be undone. */
  readonly undoErrors?: Error[];
  /** How often the runtime's policy has retried it. */
  readonly retries: number;
  /** What it lacks in order to go on, if a worker has found that it cannot. */
  readonly blocked?: string;
}

/** What is known of a run apart from how it stopped. */
export type Origin = Pick<Order, "id" | "createdAt" | "retries" | "blocked"> & {
  readonly graph: string | null;
};

const isoTime = (time: number): string => new Date(time).toISOString();
const errorOf = (tree: Tree): Error => decode(tree) as Error;

function statusOf(stop: Stop | undefined): RunStatus {
  if (stop === undefined) return "running";
  if (stop.status !== "failed" && stop.status !== "aborted") return stop.status;
  if (stop.settled) return stop.status === "failed" ? "failed" : "cancelled";
  return stop.retryAt === undefined ? "running" : "sleeping";
}

/** A run that has begun. It has no `stop` while it runs. */
export function toRunInfo(threadId: string, origin: Origin, stop: Stop | undefined): RunInfo {
  const { id, graph, createdAt, retries = 0, blocked } = origin;
  const wakeAt = stop?.retryAt ?? stop?.wakeAt;
  return {
    id,
    threadId,
    graph,
    status: statusOf(stop),
    createdAt: isoTime(createdAt),
    interrupts: stop?.interrupts === undefined ? [] : (decode(stop.interrupts) as Interrupt[]),
    signals: [...(stop?.signals ?? [])],
    retries,
    ...(wakeAt !== undefined && { wakeAt: isoTime(wakeAt) }),
    ...(stop?.output && { output: decode(stop.output[0]) }),
    ...(stop?.error !== undefined && { error: errorOf(stop.error) }),
    ...(stop?.undoErrors && { undoErrors: stop.undoErrors.map(errorOf) }),
    ...(blocked !== undefined && { blocked }),
  };
}

export function queuedInfo(threadId: string, order: Order): RunInfo {
  const wakeAt = order.notBefore === undefined ? undefined : isoTime(order.notBefore);
  return { ...toRunInfo(threadId, order, undefined), status: "queued", ...(wakeAt && { wakeAt }) };
}
