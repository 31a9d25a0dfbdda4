import {
  type ListKey,
  type ListRequest,
  listKey,
  metadataLabels,
  type NumberedThread,
  planListing,
  type ThreadPage,
  type ThreadState,
  threadPage,
} from "@perdure/checkpoint";
import type { DueIndex } from "./due-index.ts";
import { compareKeys } from "./sorted-keys.ts";

/** Answers a `list` of due threads, and looks at no other. */
export function listDueThreads(index: DueIndex, request: ListRequest, now: number): ThreadPage {
  const listing = planListing(request);
  const matches: NumberedThread[] = [];
  for (const thread of index.due(listing.after, now)) {
    if (!hasFields(thread.state, request) || !hasLabels(thread.state, listing.labels)) continue;
    if (matches.push(thread) > listing.limit) break;
  }
  return threadPage(listing, matches);
}

/** Answers any other `list` by looking at every thread. With no more indexes to keep up, appends stay cheap. */
export function listThreads(threads: Iterable<NumberedThread>, request: ListRequest): ThreadPage {
  const listing = planListing(request);
  const sign = listing.backward ? -1 : 1;
  const compare = (a: ListKey, b: ListKey): number => sign * compareKeys(a, b);
  const found: { key: ListKey; thread: NumberedThread }[] = [];
  for (const thread of threads) {
    if (!hasFields(thread.state, request) || !hasLabels(thread.state, listing.labels)) continue;
    const key = listKey(listing, thread);
    if (listing.after === undefined || compare(key, listing.after) > 0) found.push({ key, thread });
  }
  found.sort((a, b) => compare(a.key, b.key));
  const matches = found.slice(0, listing.limit + 1).map(({ thread }) => thread);
  return threadPage(listing, matches);
}

function hasFields(state: ThreadState, request: ListRequest): boolean {
  return (
    (request.status === undefined || state.status === request.status) &&
    (request.graph === undefined || state.graph === request.graph) &&
    (request.version === undefined || state.version === request.version) &&
    (request.updatedBefore === undefined || state.updatedAt < request.updatedBefore)
  );
}

function hasLabels(state: ThreadState, wanted: readonly string[]): boolean {
  if (wanted.length === 0) return true;
  const labels = metadataLabels(state.metadata);
  return wanted.every((label) => labels.includes(label));
}
