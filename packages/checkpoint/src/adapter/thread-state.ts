import type { AppendRequest, LeaseRequest, Release, Renewal } from "../saver-requests.ts";
import type { HeaderFields, ThreadHeader, ThreadMetadata } from "../thread-header.ts";
import { newGeneration } from "./generation.ts";

/** All that a saver keeps of a thread beside its records and entries. The functions here change it in place. */
export interface ThreadState extends Writable<ThreadHeader> {
  /** The holder of the lease, lapsed or not. */
  token: string | null;
  /** What the holder's claim was told, so that a repeat is told the same. */
  takeover: boolean;
  /** Since when mail beyond `mailSeen` has been waiting. */
  mailAt: number;
  /** The position of the last entry that was ever added. */
  lastPosition: number;
  /** Whether metadata was ever set. */
  labelled: boolean;
}

type Writable<T> = { -readonly [Key in keyof T]: T[Key] };

const NO_METADATA: ThreadMetadata = {};

/** A thread as a claim, a post or a `setMetadata` creates it. */
export function newThread(threadId: string, now: number, header?: Partial<HeaderFields>): ThreadState {
  const thread: ThreadState = {
    threadId,
    generation: newGeneration(),
    head: 0,
    snapshot: 0,
    status: "new",
    wakeAt: null,
    graph: null,
    version: null,
    leaseExpiresAt: null,
    mail: 0,
    mailSeen: 0,
    createdAt: now,
    updatedAt: now,
    metadata: NO_METADATA,
    token: null,
    takeover: false,
    mailAt: 0,
    lastPosition: 0,
    labelled: false,
  };
  if (header !== undefined) setHeader(thread, header, now);
  return thread;
}

/** A copy of what callers may see. */
export function headerOf(thread: ThreadState): ThreadHeader {
  return {
    threadId: thread.threadId,
    generation: thread.generation,
    head: thread.head,
    snapshot: thread.snapshot,
    status: thread.status,
    wakeAt: thread.wakeAt,
    graph: thread.graph,
    version: thread.version,
    leaseExpiresAt: thread.leaseExpiresAt,
    mail: thread.mail,
    mailSeen: thread.mailSeen,
    createdAt: thread.createdAt,
    updatedAt: thread.updatedAt,
    metadata: thread.metadata,
  };
}

/** What an append or a release does to a thread's state, apart from moving its head. */
export type ThreadUpdate = Pick<AppendRequest, "snapshot" | "header" | "release">;

/** Whether `updateThread` has anything to do. For most appends it has not. */
export function updatesThread(update: ThreadUpdate): boolean {
  return update.snapshot !== undefined || update.header !== undefined || update.release !== undefined;
}

/** Moves the snapshot, sets header fields and frees the lease, as far as asked. */
export function updateThread(thread: ThreadState, update: ThreadUpdate, now: number): void {
  if (update.snapshot !== undefined) thread.snapshot = update.snapshot;
  if (update.header !== undefined) setHeader(thread, update.header, now);
  if (update.release !== undefined) releaseLease(thread, update.release, now);
}

/** Marks the log as rewritten by a compaction. */
export function startGeneration(thread: ThreadState, snapshot: number): void {
  thread.generation = newGeneration();
  thread.snapshot = snapshot;
}

function setHeader(thread: ThreadState, fields: Partial<HeaderFields>, now: number): void {
  if (fields.status !== undefined) thread.status = fields.status;
  if (fields.wakeAt !== undefined) thread.wakeAt = fields.wakeAt;
  if (fields.graph !== undefined) thread.graph = fields.graph;
  if (fields.version !== undefined) thread.version = fields.version;
  thread.updatedAt = now;
}

/** Takes the lease, unless another token holds it and it has not lapsed. */
export function takeLease(thread: ThreadState, request: LeaseRequest, now: number): boolean {
  if (thread.token !== request.token) {
    if (thread.leaseExpiresAt !== null && thread.leaseExpiresAt > now) return false;
    thread.takeover = thread.token !== null;
    thread.token = request.token;
  }
  thread.leaseExpiresAt = now + request.leaseMs;
  return true;
}

/** Extends the lease if the token still holds it. */
export function renewLease(thread: ThreadState | undefined, request: LeaseRequest, now: number): Renewal {
  if (thread?.token !== request.token) return { held: false };
  thread.leaseExpiresAt = now + request.leaseMs;
  return { held: true, mail: thread.mail };
}

function releaseLease(thread: ThreadState, release: Release, now: number): void {
  thread.token = null;
  thread.leaseExpiresAt = null;
  // A count from the future would hide mail that is yet to come.
  const seen = Math.min(release.mailSeen, thread.mail);
  if (seen <= thread.mailSeen) return;
  thread.mailSeen = seen;
  // Having been served, a thread with more mail goes to the back of the queue.
  thread.mailAt = now;
}

/** Counts a posted entry. */
export function countMail(thread: ThreadState, now: number): void {
  if (thread.mail === thread.mailSeen) thread.mailAt = now;
  thread.mail++;
  thread.updatedAt = now;
}

/** Whether nothing but claims ever happened to the thread, so that a release removes it. */
export function isBlank(thread: ThreadState): boolean {
  return thread.head === 0 && thread.mail === 0 && !thread.labelled;
}

/** From when the thread needs a worker, or `null` for never. One index on this value finds the due threads. */
export function dueAt(thread: ThreadState): number | null {
  if (thread.leaseExpiresAt !== null) return thread.leaseExpiresAt;
  if (thread.mail === thread.mailSeen) return thread.wakeAt;
  return Math.min(thread.mailAt, thread.wakeAt ?? thread.mailAt);
}
