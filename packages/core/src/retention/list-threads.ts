import type { ListRequest, Saver, ThreadHeader, ThreadMetadata } from "@perdure/checkpoint";
import { COUNT, type OptionRules, oneOf, RECORD, TEXT } from "../errors/check-options.ts";
import type { ThreadStatus } from "../history/state-snapshot.ts";
import { patiently } from "../thread/retry-transient.ts";
import { checkCall } from "./arguments.ts";
import { infoOf, isPresent, type ThreadInfo, WAITS } from "./thread-info.ts";

const PAGE = 100;

/** Chooses threads. All conditions that are given must hold. */
export interface ThreadFilter {
  readonly status?: ThreadStatus | undefined;
  /** The `name` and `version` of the graph that ran on it last. */
  readonly graph?: string | undefined;
  readonly version?: number | undefined;
  /** Each of these keys has an equal value. */
  readonly metadata?: ThreadMetadata | undefined;
  /** Its `updatedAt` is more than so many milliseconds ago. */
  readonly idleMs?: number | undefined;
}

export interface ListOptions extends ThreadFilter {
  /** By default `"createdAt"`, or with `idleMs` and no `metadata`, `"updatedAt"`. */
  readonly orderBy?: "createdAt" | "updatedAt" | undefined;
  /** By default `"newest"` first. */
  readonly order?: "newest" | "oldest" | undefined;
  /** The most threads on the page, by default 100. */
  readonly limit?: number | undefined;
  /** From the page before, which was asked for with the same options. */
  readonly cursor?: string | undefined;
}

export interface ThreadList {
  readonly threads: ThreadInfo[];
  /** Absent on the last page. */
  readonly cursor?: string | undefined;
}

export const FILTER_RULES: OptionRules<ThreadFilter> = {
  status: oneOf(...Object.keys(WAITS)),
  graph: TEXT,
  version: [Number.isFinite, "a number"],
  metadata: RECORD,
  idleMs: [(value) => Number.isFinite(value) && (value as number) > 0, "a number of milliseconds, above 0"],
};

const RULES: OptionRules<ListOptions> = {
  ...FILTER_RULES,
  orderBy: oneOf("createdAt", "updatedAt"),
  order: oneOf("newest", "oldest"),
  limit: COUNT,
  cursor: TEXT,
};

/** Gives a page of threads, from the saver's indexes. No thread's state is read. */
export async function listThreads(saver: Saver, options: ListOptions = {}): Promise<ThreadList> {
  checkCall("listThreads()", saver, options, RULES);
  const { order = "newest", limit = PAGE, cursor } = options;
  const query = queryOf(options);
  const orderBy = options.orderBy ?? query.orderBy;
  const direction = order === "newest" ? "backward" : "forward";
  const page = await patiently(() => saver.list({ ...query, orderBy, direction, limit, cursor }));
  return { ...page, threads: page.threads.filter(isPresent).map(infoOf) };
}

/** The headers of all the threads that match, oldest first. Threads may be changed or deleted between two pages. */
export async function* pagesOf(saver: Saver, filter: ThreadFilter): AsyncGenerator<readonly ThreadHeader[]> {
  const query = queryOf(filter);
  let cursor: string | undefined;
  do {
    const page = await patiently(() => saver.list({ ...query, limit: PAGE, cursor }));
    yield page.threads;
    ({ cursor } = page);
  } while (cursor !== undefined);
}

function queryOf({ status, graph, version, metadata, idleMs }: ThreadFilter): Omit<ListRequest, "limit"> {
  const updatedBefore = idleMs === undefined ? undefined : Date.now() - idleMs;
  // Metadata is indexed by the time of creation alone.
  const orderBy = idleMs === undefined || metadata ? "createdAt" : "updatedAt";
  return { status, graph, version, metadata, updatedBefore, orderBy };
}
