import { isPerdureError, type Saver, type ThreadHeader } from "@perdure/checkpoint";
import { BOOLEAN, COUNT, type OptionRules } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import type { ThreadStatus } from "../history/state-snapshot.ts";
import { stateOfSaver } from "../thread/saver-state.ts";
import { checkCall } from "./arguments.ts";
import { holdThread } from "./hold-thread.ts";
import { FILTER_RULES, pagesOf, type ThreadFilter } from "./list-threads.ts";
import { allOrFirstError } from "./sweep.ts";
import { isWaiting, WAITS } from "./thread-info.ts";

export interface ExpireOptions extends ThreadFilter {
  readonly idleMs: number;
  /** Also deletes threads that are paused, crashed, drained or asleep, or have unread mail. Their work is lost. */
  readonly includeWaiting?: boolean | undefined;
  /** The most threads to delete in this call. */
  readonly limit?: number | undefined;
  /** Only tells which threads would be deleted. */
  readonly dryRun?: boolean | undefined;
}

const RULES: OptionRules<ExpireOptions> = {
  ...FILTER_RULES,
  includeWaiting: BOOLEAN,
  limit: COUNT,
  dryRun: BOOLEAN,
};

const AT_REST = (Object.keys(WAITS) as ThreadStatus[]).filter((status) => !WAITS[status]);

/** The ways in which a thread turns out to be alive. */
const SPARED = ["THREAD_BUSY", "MAIL_ARRIVED", "LEASE_LOST"];

/** Deletes the threads that have been idle for longer than `idleMs` and wait for nothing, and gives their ids. */
export async function expireThreads(saver: Saver, options: ExpireOptions): Promise<string[]> {
  checkCall("expireThreads()", saver, options, RULES, ["idleMs"]);
  const { status, idleMs, includeWaiting, limit = Infinity, dryRun } = options;
  if (status && WAITS[status] && !includeWaiting) {
    throw new GraphError(
      "INVALID_OPTION",
      `expireThreads() spares threads that are ${status}. To delete them too, pass includeWaiting: true.`,
    );
  }
  const expired: string[] = [];
  // A listing for each status, so that the threads which wait are not even read.
  for (const each of status || includeWaiting ? [status] : AT_REST) {
    for await (const page of pagesOf(saver, { ...options, status: each })) {
      const idle = page.filter(
        (header) => isIdle(header, Date.now() - idleMs) && (includeWaiting || !isWaiting(header)),
      );
      while (idle.length > 0) {
        const batch = idle.splice(0, limit - expired.length);
        const gone = dryRun
          ? undefined
          : await allOrFirstError(batch.map((header) => expire(saver, header, idleMs)));
        for (const [at, { threadId }] of batch.entries()) if (gone?.[at] ?? true) expired.push(threadId);
        if (expired.length === limit) return expired;
      }
    }
  }
  return expired;
}

/** A long run leaves `updatedAt` alone, and shows that it lives by its lease. */
function isIdle({ updatedAt, leaseExpiresAt }: ThreadHeader, since: number): boolean {
  return Math.max(updatedAt, leaseExpiresAt ?? 0) < since;
}

/** Deletes the thread if, under the lease and by the store's clock, it is still as it was listed. */
async function expire(saver: Saver, listed: ThreadHeader, idleMs: number): Promise<boolean> {
  if (stateOfSaver(saver).rooms.has(listed.threadId)) return false;
  try {
    return await holdThread(saver, listed.threadId, listed, {}, async (thread) => {
      const fields = ["createdAt", "updatedAt", "head", "mail", "status", "wakeAt"] as const;
      if (fields.some((field) => thread.header[field] !== listed[field])) return false;
      if (!isIdle(listed, thread.now - idleMs)) return false;
      await thread.delete(listed.mail);
      return true;
    });
  } catch (error) {
    if (isPerdureError(error) && SPARED.includes(error.code)) return false;
    throw error;
  }
}
