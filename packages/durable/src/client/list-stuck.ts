import type { ListRequest, ThreadHeader } from "@perdure/checkpoint";
import { COUNT, checkOptions, patiently } from "@perdure/core/extend";
import type { Hub } from "../hub.ts";
import { latestOf } from "./list-runs.ts";
import type { RunInfo } from "./run-info.ts";

/** A run that should be moving and is not. */
export interface StuckRun extends RunInfo {
  /** A worker has it and it shows no progress, or it is due and no worker has taken it. */
  readonly reason: "no progress" | "no worker";
  readonly since: string;
}

const QUIET = /^\{"v":\d+,"t":"upkeep","quiet":(\d+)/;

/** Looks at the threads that are running or due, until it has found `limit` that are stuck. */
export async function listStuck(
  hub: Hub,
  options: { readonly limit?: number | undefined },
): Promise<StuckRun[]> {
  checkOptions("listStuckRuns()", options, { limit: COUNT });
  const { limit = 100 } = options;
  const overdueBefore = Date.now() - hub.settings.stuckAfterMs;
  const stuck = new Map<string, StuckRun>();

  const gather = async (
    query: Omit<ListRequest, "limit">,
    reason: StuckRun["reason"],
    stuckSince: (header: ThreadHeader) => Promise<number | undefined>,
  ): Promise<void> => {
    for (let cursor: string | undefined; stuck.size < limit; ) {
      const page = await patiently(() => hub.saver.list({ ...query, cursor, limit: 100 }));
      for (const [at, since] of (await Promise.all(page.threads.map(stuckSince))).entries()) {
        const header = page.threads[at] as ThreadHeader;
        if (since === undefined || stuck.size === limit || stuck.has(header.threadId)) continue;
        for (const run of await latestOf(hub, [header]))
          stuck.set(run.threadId, { ...run, reason, since: new Date(since).toISOString() });
      }
      ({ cursor } = page);
      if (cursor === undefined) return;
    }
  };

  await gather({ due: true }, "no worker", async ({ leaseExpiresAt, wakeAt, updatedAt, mail, mailSeen }) => {
    const since = Math.max(leaseExpiresAt ?? (mail > mailSeen ? 0 : (wakeAt ?? 0)), updatedAt);
    return since < overdueBefore ? since : undefined;
  });
  await gather({ status: "running" }, "no progress", async ({ threadId }) => {
    const page = await patiently(() => hub.saver.read({ threadId, direction: "backward", limit: 1 }));
    const since = QUIET.exec(page?.records[0]?.data ?? "")?.[1];
    return since === undefined ? undefined : Number(since);
  });
  return [...stuck.values()];
}
