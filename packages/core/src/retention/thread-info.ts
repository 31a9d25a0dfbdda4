import type { Saver, ThreadHeader, ThreadMetadata } from "@perdure/checkpoint";
import { type OptionRules, RECORD, TEXT_LIST } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import type { ThreadStatus } from "../history/state-snapshot.ts";
import { patiently } from "../thread/retry-transient.ts";
import { checkCall, readThreadId, type ThreadId } from "./arguments.ts";
import { readHeader } from "./hold-thread.ts";

/**
 * The metadata key that a copy has until it is whole, as metadata and records cannot be written in one call. Its value
 * is how many entries the copy posts.
 */
export const COPYING = "__perdure_copying__";

/** Whether a thread with this status has a run that is still to be finished. */
export const WAITS: Readonly<Record<ThreadStatus, boolean>> = {
  new: false,
  done: false,
  failed: false,
  aborted: false,
  running: true,
  paused: true,
  sleeping: true,
  drained: true,
};

/** What is known of a thread without reading its state. */
export interface ThreadInfo {
  readonly threadId: string;
  readonly status: ThreadStatus;
  /** The `name` and `version` of the graph that ran on it last. */
  readonly graph: string | null;
  readonly version: number | null;
  readonly metadata: ThreadMetadata;
  readonly createdAt: string;
  /** When a run last started or stopped, mail arrived or metadata was set. */
  readonly updatedAt: string;
  /** Whether it has a run to finish, a time to wake at, or unread mail. Expiry spares such a thread. */
  readonly waiting: boolean;
}

export interface MetadataChange {
  /** Keys to add or replace. The others stay. */
  readonly set?: ThreadMetadata | undefined;
  readonly remove?: readonly string[] | undefined;
}

const RULES: OptionRules<MetadataChange> = { set: RECORD, remove: TEXT_LIST };

/** Tells of one thread; `undefined` if there is none with that id. */
export async function getThread(saver: Saver, threadId: ThreadId): Promise<ThreadInfo | undefined> {
  checkCall("getThread()", saver, {}, {});
  const header = await readHeader(saver, readThreadId(threadId));
  return header && isPresent(header) ? infoOf(header) : undefined;
}

/** Changes the metadata by which a thread can be listed, even while it runs. Creates the thread if there is none. */
export async function setThreadMetadata(
  saver: Saver,
  threadId: ThreadId,
  change: MetadataChange,
): Promise<ThreadInfo> {
  checkCall("setThreadMetadata()", saver, change, RULES);
  checkOwnMetadata(change.set);
  const request = { threadId: readThreadId(threadId), ...change };
  return infoOf(await patiently(() => saver.setMetadata(request)));
}

export function checkOwnMetadata(metadata: ThreadMetadata = {}): void {
  if (Object.hasOwn(metadata, COPYING))
    throw new GraphError("INVALID_OPTION", `The metadata key "${COPYING}" is Perdure's own. Use another.`);
}

/** False for what is only a claim, or a copy that is not whole. */
export function isPresent(header: ThreadHeader): boolean {
  if (header.head > 0) return true;
  if (Object.hasOwn(header.metadata, COPYING)) return false;
  return header.mail > 0 || header.leaseExpiresAt === null || Object.keys(header.metadata).length > 0;
}

/** Whether it has nothing but what an unfinished copy gave it. */
export function isHalfCopy({ head, mail, metadata }: ThreadHeader): boolean {
  const posts = metadata[COPYING];
  return head === 0 && typeof posts === "number" && mail <= posts;
}

/** A status that this release does not know counts as waiting. */
export function isWaiting({ status, wakeAt, mail, mailSeen }: ThreadHeader): boolean {
  return WAITS[status as ThreadStatus] !== false || wakeAt !== null || mail > mailSeen;
}

export function infoOf(header: ThreadHeader): ThreadInfo {
  const { [COPYING]: _copying, ...metadata } = header.metadata;
  return {
    threadId: header.threadId,
    status: header.status as ThreadStatus,
    graph: header.graph,
    version: header.version,
    metadata: structuredClone(metadata),
    createdAt: new Date(header.createdAt).toISOString(),
    updatedAt: new Date(header.updatedAt).toISOString(),
    waiting: isWaiting(header),
  };
}
