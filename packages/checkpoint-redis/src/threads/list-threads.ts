import * as rules from "@perdure/checkpoint";
import { decodeThread, encodeHeader, labelDigest, type ThreadReply } from "./encoding.ts";
import { SHARD_TAGS } from "./shards.ts";

/** What `operations.list` gives: the matches, and the last thread that it looked at unless the index ended. */
export type ListReply = [matches: ThreadReply[], stoppedAt: ThreadReply];

/** The most threads to ask of a shard at once. */
const MAX_COUNT = 256;

/**
 * Merges the shards' indexes. Each shard is first asked for a little more than its share of the page, and again
 * only while it may still hold a thread that belongs on it.
 */
export async function listThreads(
  request: rules.ListRequest,
  ask: (shard: number, query: string) => Promise<ListReply>,
): Promise<rules.ThreadPage> {
  const listing = rules.planListing(request);
  const query = planQuery(request, listing);
  const wanted = listing.limit + 1;
  const compare = (left: rules.ListKey, right: rules.ListKey): number =>
    (left[0] - right[0] || left[1] - right[1]) * (listing.backward ? -1 : 1);
  // By id, as a thread that changes between two calls may be met twice.
  const found = new Map<string, { thread: rules.NumberedThread; key: rules.ListKey }>();
  const inOrder = () => [...found.values()].sort((left, right) => compare(left.key, right.key));

  let walks = SHARD_TAGS.map((_, shard) => ({ shard, after: listing.after }));
  for (let share = Math.ceil((1.5 * wanted) / walks.length) + 1; walks.length > 0; share *= 2) {
    const count = Math.min(share, wanted, MAX_COUNT);
    const unfinished = await Promise.all(
      walks.map(async ({ shard, after }) => {
        const [matches, stoppedAt] = await ask(shard, JSON.stringify({ ...query, after, count }));
        for (const thread of matches.flatMap((match) => decodeThread(match) ?? [])) {
          found.set(thread.state.threadId, { thread, key: rules.listKey(listing, thread) });
        }
        const last = decodeThread(stoppedAt);
        return last === undefined ? [] : [{ shard, after: rules.listKey(listing, last) }];
      }),
    );
    const end = found.size < wanted ? undefined : inOrder()[wanted - 1]?.key;
    walks = unfinished.flat().filter(({ after }) => end === undefined || compare(after, end) < 0);
  }
  return rules.threadPage(
    listing,
    inOrder().map(({ thread }) => thread),
  );
}

/** Chooses the index to walk. The script tests all conditions on the way. */
function planQuery(request: rules.ListRequest, { order, backward, labels }: rules.Listing): object {
  const { status, graph, version, updatedBefore, due } = request;
  const digests = labels.map(labelDigest);
  const [filter = ""] = [
    ...digests.map((digest) => `l${digest}`),
    ...(status === undefined ? [] : [`s${rules.encodeText(status)}`]),
    ...(graph === undefined ? [] : [`g${rules.encodeText(graph)}`]),
    ...(version === undefined ? [] : [`v${version}`]),
  ];
  const index = due ? "" : `${order === "createdAt" ? "c" : "u"}${filter}`;
  return {
    index,
    due,
    backward,
    updatedBefore,
    labels: digests,
    equal: encodeHeader({ status, graph, version }),
  };
}
