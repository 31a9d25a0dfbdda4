/** A value that survives `JSON.stringify`. */
export type Json = string | number | boolean | null | readonly Json[] | { readonly [key: string]: Json };

/** The caller's own labels for a thread. Keys and strings may hold any text. */
export type ThreadMetadata = { readonly [key: string]: Json };

/** The part of a header that the lease holder sets. The saver stores and indexes it, and gives it no meaning. */
export interface HeaderFields {
  /** Starts as `"new"`. */
  readonly status: string;
  /** When the thread becomes due, once it is released. Starts as `null`, which is never. */
  readonly wakeAt: number | null;
  readonly graph: string | null;
  readonly version: number | null;
}

/** What a saver knows of a thread without reading its log. Times are epoch milliseconds by the store's clock. */
export interface ThreadHeader extends HeaderFields {
  readonly threadId: string;
  /** Differs after each `compact`, and for a thread that was deleted and made again. */
  readonly generation: string;
  /** The sequence number of the last record, or 0. The first record is 1. */
  readonly head: number;
  /** The sequence number from which the log must be read to continue, or 0 for its start. */
  readonly snapshot: number;
  /** When the lease lapses or lapsed; `null` if nobody holds it. The token is never shown. */
  readonly leaseExpiresAt: number | null;
  /** How many entries were ever posted. */
  readonly mail: number;
  /** The highest mail counter that a release has reported. */
  readonly mailSeen: number;
  readonly createdAt: number;
  /** Moves when header fields or metadata are set, and on a post. An append of records alone leaves it. */
  readonly updatedAt: number;
  readonly metadata: ThreadMetadata;
}
