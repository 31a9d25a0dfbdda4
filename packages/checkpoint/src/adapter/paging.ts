import type { ListRequest, ReadRequest, ThreadPage } from "../saver-requests.ts";
import type { ThreadHeader } from "../thread-header.ts";
import { invalidField } from "./field-checks.ts";
import { metadataLabels } from "./metadata.ts";
import { dueAt, headerOf, type ThreadState } from "./thread-state.ts";

/** The inclusive range of numbers that a `read` draws from. It is empty if `first` exceeds `last`. */
export function readRange(thread: ThreadHeader, request: ReadRequest): [first: number, last: number] {
  const from = request.from === "snapshot" ? thread.snapshot : request.from;
  return request.direction === "backward"
    ? [1, Math.min(from ?? thread.head, thread.head)]
    : [Math.max(from ?? 1, 1), thread.head];
}

/** A thread with a number of the saver's choosing, which breaks ties in a listing. */
export interface NumberedThread {
  readonly number: number;
  readonly state: ThreadState;
}

/** A thread's place in a listing. */
export type ListKey = readonly [time: number, number: number];

/** A `list` request with its defaults filled in. */
export interface Listing {
  readonly order: "createdAt" | "updatedAt" | "dueAt";
  readonly backward: boolean;
  /** Where the previous page ended. */
  readonly after: ListKey | undefined;
  /** The metadata labels that a thread must have. */
  readonly labels: readonly string[];
  readonly limit: number;
}

/** Works out the order and the starting point of a `list`. */
export function planListing(request: ListRequest): Listing {
  return {
    order: request.due ? "dueAt" : (request.orderBy ?? "createdAt"),
    backward: !request.due && request.direction === "backward",
    after: request.cursor === undefined ? undefined : parseCursor(request.cursor),
    labels: metadataLabels(request.metadata ?? {}),
    limit: request.limit,
  };
}

/** Where a thread sorts in a listing. */
export function listKey({ order }: Listing, { state, number }: NumberedThread): ListKey {
  return [order === "dueAt" ? (dueAt(state) ?? Infinity) : state[order], number];
}

/** Makes a page from matches in order. Pass one more than the limit, if there is one, to get a cursor. */
export function threadPage(listing: Listing, matches: readonly NumberedThread[]): ThreadPage {
  const threads = matches.slice(0, listing.limit).map(({ state }) => headerOf(state));
  const last = matches.length > listing.limit ? matches[listing.limit - 1] : undefined;
  return last === undefined ? { threads } : { threads, cursor: listKey(listing, last).join("_") };
}

function parseCursor(cursor: string): ListKey {
  const [time = NaN, number = NaN] = String(cursor).split("_").map(Number);
  if (Number.isFinite(time + number) && cursor === `${time}_${number}`) return [time, number];
  throw invalidField("cursor", "the one that the previous page gave", cursor);
}
