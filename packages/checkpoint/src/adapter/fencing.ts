import { SaverError, type SaverErrorCode } from "../saver-error.ts";
import type { AppendRequest, CompactRequest, DeleteRequest, Fence, LogPosition } from "../saver-requests.ts";
import type { ThreadState } from "./thread-state.ts";

/** A saver's own view of a thread, with the part of its state that decides whether a write is let through. */
export interface FencedThread {
  readonly state: Pick<ThreadState, "generation" | "head" | "token" | "mail">;
}

/** Whether a claim's caller already has every record. */
export function isKnown(state: LogPosition, known: LogPosition | undefined): boolean {
  return known !== undefined && known.head === state.head && known.generation === state.generation;
}

/** The first rule of `append`: the thread is there, in the generation that the caller saw. */
export function assertSameLog<Thread extends FencedThread>(
  thread: Thread | undefined,
  request: AppendRequest,
): asserts thread is Thread {
  if (thread?.state.generation === request.generation) return;
  throw refusal(
    "APPEND_OUTCOME_UNKNOWN",
    request,
    "was compacted or deleted, so an earlier try of this append may or may not have committed. Read it again before going on.",
  );
}

/**
 * The other rules of `append`: says whether to write, or throws the refusal. `wroteRecords` tells whether the
 * request's token wrote its records at its numbers, and is asked only if the log is long enough for that.
 */
export function judgeAppend<Thread extends FencedThread>(
  thread: Thread,
  request: AppendRequest,
  wroteRecords: (thread: Thread, request: AppendRequest) => boolean,
): "write" | "repeat" {
  if (thread.state.head >= request.head + request.records.length && wroteRecords(thread, request))
    return "repeat";
  assertHolder(thread, request);
  assertPosition(thread, request);
  return "write";
}

/** Throws unless the compaction may go ahead. */
export function assertMayCompact<Thread extends FencedThread>(
  thread: Thread | undefined,
  request: CompactRequest,
): asserts thread is Thread {
  assertHolder(thread, request);
  assertPosition(thread, request);
  assertNoNewMail(thread, request);
}

/** Throws unless the deletion may go ahead. */
export function assertMayDelete(thread: FencedThread, request: DeleteRequest): void {
  assertHolder(thread, request);
  assertNoNewMail(thread, request);
}

function assertHolder(thread: FencedThread | undefined, request: Fence): asserts thread is FencedThread {
  if (thread?.state.token === request.token) return;
  throw refusal(
    "LEASE_LOST",
    request,
    "is not leased to this writer: the lease was released or taken over. Claim the thread again before writing.",
  );
}

function assertPosition(thread: FencedThread, request: Fence & LogPosition): void {
  if (thread.state.head === request.head && thread.state.generation === request.generation) return;
  throw refusal(
    "HEAD_MISMATCH",
    request,
    `ends at record ${thread.state.head} of generation ${thread.state.generation}, not at ${request.head} of ${request.generation}. Read it again before writing.`,
  );
}

function assertNoNewMail(thread: FencedThread, request: DeleteRequest): void {
  if (thread.state.mail === request.mail) return;
  throw refusal(
    "MAIL_ARRIVED",
    request,
    `has a mail counter of ${thread.state.mail}, not ${request.mail}. Read its entries, then try again.`,
  );
}

function refusal(code: SaverErrorCode, request: Fence, reason: string): SaverError {
  return new SaverError(code, `Thread ${JSON.stringify(request.threadId)} ${reason}`);
}
