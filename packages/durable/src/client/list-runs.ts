import type { ListRequest, ThreadHeader, ThreadMetadata } from "@perdure/checkpoint";
import {
  ANYTHING,
  COUNT,
  checkOptions,
  type OptionRules,
  oneOf,
  patiently,
  RECORD,
  TEXT,
} from "@perdure/core/extend";
import type { Hub } from "../hub.ts";
import { type Order, PENDING_ORDER, parseEntry } from "../storage/entries.ts";
import { readLatest, readRun } from "./read-run.ts";
import { queuedInfo, type RunInfo, type RunStatus } from "./run-info.ts";
import { readThreadId } from "./start-run.ts";

export interface ListOptions {
  /** Lists all the background runs of this thread. Without it, each thread's latest run is listed. */
  readonly threadId?: string | number | undefined;
  readonly status?: RunStatus | undefined;
  readonly graph?: string | undefined;
  /** The thread's metadata has these values. */
  readonly metadata?: ThreadMetadata | undefined;
  /** The most runs on the page, by default 100. */
  readonly limit?: number | undefined;
  readonly cursor?: string | undefined;
}

/** A page may be short: the last is the one with no cursor. */
export interface RunPage {
  readonly runs: RunInfo[];
  readonly cursor?: string | undefined;
}

/** The statuses of the threads whose latest run may have a status. One that has failed may wait for a retry, or be undone. */
const THREAD_STATUSES: Readonly<Record<RunStatus, readonly string[]>> = {
  queued: ["new"],
  running: ["running", "drained", "failed", "aborted"],
  paused: ["paused"],
  sleeping: ["sleeping", "failed"],
  done: ["done"],
  failed: ["failed"],
  cancelled: ["aborted"],
};

const RULES: OptionRules<ListOptions> = {
  threadId: ANYTHING,
  status: oneOf(...Object.keys(THREAD_STATUSES)),
  graph: TEXT,
  metadata: RECORD,
  limit: COUNT,
  cursor: [(value) => /^\d+\/[^/]*$/.test(String(value)), "the one that the page before gave"],
};

/** Lists runs, newest first. A cursor is a stage of the listing, and a place in that. */
export async function listRuns(hub: Hub, options: ListOptions): Promise<RunPage> {
  checkOptions("listRuns()", options, RULES);
  const { status, metadata, limit = 100 } = options;
  const graph = options.graph === undefined ? undefined : hub.catalog.nameOf(options.graph);
  const threadId = options.threadId === undefined ? undefined : readThreadId(options.threadId);
  const stages: readonly (string | undefined)[] =
    threadId !== undefined ? [PENDING_ORDER, "run/"] : status ? THREAD_STATUSES[status] : [undefined];
  const [first = "0", after = ""] = options.cursor?.split("/") ?? [];
  const runs: RunInfo[] = [];
  let [stage, place]: [number, string | undefined] = [Number(first), after || undefined];
  while (stage < stages.length && runs.length < limit) {
    const left = limit - runs.length;
    const page = await (threadId === undefined
      ? latestRuns(hub, { status: stages[stage], graph, metadata, limit: left, cursor: place })
      : runsOfThread(hub, threadId, stages[stage] as string, place, left));
    runs.push(
      ...page.runs.filter(
        (run) => (status ?? run.status) === run.status && (graph ?? run.graph) === run.graph,
      ),
    );
    place = page.cursor;
    if (place !== undefined) break;
    stage++;
  }
  return stage < stages.length ? { runs, cursor: `${stage}/${place ?? ""}` } : { runs };
}

async function latestRuns(hub: Hub, request: ListRequest): Promise<RunPage> {
  const { threads, cursor } = await patiently(() => hub.saver.list({ ...request, direction: "backward" }));
  return { runs: await latestOf(hub, threads), cursor };
}

export async function latestOf(hub: Hub, threads: readonly ThreadHeader[]): Promise<RunInfo[]> {
  const runs = await Promise.all(threads.map((header) => readLatest(hub, header.threadId, header)));
  return runs.filter((run) => run !== undefined);
}

async function runsOfThread(
  hub: Hub,
  threadId: string,
  prefix: string,
  place: string | undefined,
  limit: number,
): Promise<RunPage> {
  const entries = await hub.entries({
    threadId,
    prefix,
    direction: "backward",
    after: place === undefined ? undefined : Number(place),
    limit,
  });
  const orders = entries
    .filter(({ key }) => prefix === PENDING_ORDER || key.endsWith("/order"))
    .map((entry) => parseEntry<Order>(entry));
  const runs = await Promise.all(
    orders.map((order) =>
      prefix === PENDING_ORDER ? queuedInfo(threadId, order) : readRun(hub, threadId, order.id),
    ),
  );
  return { runs, cursor: entries.length === limit ? String(entries.at(-1)?.position) : undefined };
}
