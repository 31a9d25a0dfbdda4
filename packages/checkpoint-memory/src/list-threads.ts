import {
  dueAt,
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

/** Answers a `list` by looking at every thread. With no index to keep up, claims and appends stay cheap. */
export function listThreads(
  threads: Iterable<NumberedThread>,
  request: ListRequest,
  now: number,
): ThreadPage {
  const listing = planListing(request);
  const sign = listing.backward ? -1 : 1;
  const compare = (a: ListKey, b: ListKey): number => sign * (a[0] - b[0] || a[1] - b[1]);
  const found: { key: ListKey; thread: NumberedThread }[] = [];
  for (const thread of threads) {
    if (!hasFields(thread.state, request, now) || !hasLabels(thread.state, listing.labels)) continue;
    const key = listKey(listing, thread);
    if (listing.after === undefined || compare(key, listing.after) > 0) found.push({ key, thread });
  }
  found.sort((a, b) => compare(a.key, b.key));
  const matches = found.slice(0, listing.limit + 1).map(({ thread }) => thread);
  return threadPage(listing, matches);
}

function hasFields(state: ThreadState, request: ListRequest, now: number): boolean {
  return (
    (request.status === undefined || state.status === request.status) &&
    (request.graph === undefined || state.graph === request.graph) &&
    (request.version === undefined || state.version === request.version) &&
    (request.updatedBefore === undefined || state.updatedAt < request.updatedBefore) &&
    (request.due === undefined || (dueAt(state) ?? Infinity) <= now)
  );
}

function hasLabels(state: ThreadState, wanted: readonly string[]): boolean {
  if (wanted.length === 0) return true;
  const labels = metadataLabels(state.metadata);
  return wanted.every((label) => labels.includes(label));
}
