import { isPerdureError, type ThreadHeader } from "@perdure/checkpoint";
import {
  pendingOf,
  quote,
  stateAt,
  stopKey,
  storedOutput,
  type ThreadState,
  type Tree,
  toInterrupt,
  waitsOf,
} from "@perdure/core/extend";
import { DurableError } from "../durable-error.ts";
import type { Hub } from "../hub.ts";
import {
  type Order,
  orderKey,
  PENDING_ORDER,
  parseEntry,
  readStop,
  runPrefix,
  type Stop,
  toTree,
} from "../storage/entries.ts";
import { queuedInfo, type RunInfo, toRunInfo } from "./run-info.ts";

/** The id of the run that the log ends with. */
export function currentRunId({ run }: ThreadState): string | undefined {
  return run && (run.start.job ?? run.start.id);
}

export function unknownRun(threadId: string, id: string | undefined): DurableError {
  return new DurableError(
    "UNKNOWN_RUN",
    `Thread ${quote(threadId)} has no run${id === undefined ? "" : ` ${quote(id)}`}. Check the ids and the saver. It may have been deleted.`,
  );
}

/** How one run stands. */
export async function readRun(hub: Hub, threadId: string, id: string): Promise<RunInfo> {
  const begun = await readBegun(hub, threadId, id);
  if (begun) return begun;
  const [queued] = await hub.entries({ threadId, key: PENDING_ORDER + id.slice(0, 128), limit: 1 });
  if (queued) return queuedInfo(threadId, parseEntry<Order>(queued));
  // It may have begun between the two reads.
  const info = (await readBegun(hub, threadId, id)) ?? (await readLatest(hub, threadId));
  if (info?.id === id) return info;
  throw unknownRun(threadId, id);
}

/** The run that a thread's log ends with, or else the first that is queued, or the last that ended before it began. */
export async function readLatest(
  hub: Hub,
  threadId: string,
  listed?: ThreadHeader,
): Promise<RunInfo | undefined> {
  const header = listed ?? (await hub.header(threadId));
  if (header === undefined) return undefined;
  const state = await stateAt(hub.saver, header);
  if (state === null) return await readLatest(hub, threadId);
  const id = currentRunId(state);
  if (id !== undefined) return (await readBegun(hub, threadId, id)) ?? fromLog(hub, header, state);
  const [queued] = await hub.entries({ threadId, prefix: PENDING_ORDER, limit: 1 });
  if (queued) return queuedInfo(threadId, parseEntry<Order>(queued));
  const now = await hub.header(threadId);
  if (now?.head !== header.head) return await readLatest(hub, threadId, now);
  const [last] = await hub.entries({ threadId, prefix: "run/", direction: "backward", limit: 1 });
  return last && (await readBegun(hub, threadId, parseEntry<Stop>(last).job));
}

export async function readBegun(hub: Hub, threadId: string, id: string): Promise<RunInfo | undefined> {
  const entries = await hub.entries({ threadId, prefix: runPrefix(id), limit: Infinity });
  const order = parseEntry<Order>(entries.find(({ key }) => key === orderKey(id)));
  return (
    order && toRunInfo(threadId, order, parseEntry<Stop>(entries.find(({ key }) => key === stopKey(id))))
  );
}

/** A run of a plain call, which no worker has taken up. */
function fromLog(hub: Hub, { threadId, graph }: ThreadHeader, state: ThreadState): RunInfo {
  const { start, end } = state.run as NonNullable<ThreadState["run"]>;
  const origin = { id: currentRunId(state) as string, graph, createdAt: start.at };
  if (end === undefined || end.status === "drained") return toRunInfo(threadId, origin, undefined);
  const program = hub.catalog.stored(graph)?.program;
  const waits = state.waiting ? waitsOf(state) : undefined;
  const tree = (value: unknown): Tree => toTree(value, "The run", "output");
  return toRunInfo(threadId, origin, {
    job: origin.id,
    graph,
    status: end.status,
    seq: state.head,
    at: end.at,
    settled: true,
    output: end.status === "done" && program ? [tree(storedOutput(program, state.frame))] : undefined,
    error: end.error && tree(Object.assign(new Error(), end.error)),
    interrupts: waits && tree([...pendingOf(state).values()].map(({ call }) => toInterrupt(call))),
    wakeAt: waits?.wakeAt,
    signals: waits && [...waits.signals],
  });
}

/** The output of a finished run, from the checkpoint at which it ended. */
export async function readOutput(hub: Hub, { threadId, id, graph }: RunInfo): Promise<unknown> {
  const { program } = hub.catalog.require(graph);
  const stop = await readStop(id, (query) => hub.entries({ threadId, ...query }));
  for (;;) {
    const header = await hub.header(threadId);
    if (header === undefined || stop === undefined) throw unknownRun(threadId, id);
    const state = await stateAt(hub.saver, { ...header, head: stop.seq - 1 });
    if (state) return storedOutput(program, state.frame);
  }
}

/** The same run, with its output if it has one that can still be read. */
export async function withOutput(hub: Hub, info: RunInfo): Promise<RunInfo> {
  if (info.status !== "done" || "output" in info) return info;
  try {
    return { ...info, output: await readOutput(hub, info) };
  } catch (error) {
    if (isPerdureError(error, "CHECKPOINT_PRUNED") || isPerdureError(error, "UNKNOWN_GRAPH")) return info;
    throw error;
  }
}
