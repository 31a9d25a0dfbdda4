import type { HeaderFields, ThreadHeader, ThreadMetadata } from "./thread-header.ts";

/** One record of a thread's log. */
export interface LogRecord {
  readonly seq: number;
  readonly data: string;
}

/** A keyed value beside the log: mail, a run's outcome, a used key. */
export interface Entry {
  readonly key: string;
  readonly value: string;
}

/** An entry as it is read back. */
export interface StoredEntry extends Entry {
  /** Rises in the order in which the thread's entries were added, and is never reused. A put over an existing key keeps it. */
  readonly position: number;
}

/** Names a lease. */
export interface Fence {
  readonly threadId: string;
  /** Random, made by the caller, and used for one lease only: at most 64 ASCII letters, digits and hyphens. */
  readonly token: string;
}

/** A lease, and how long it lasts from now. */
export interface LeaseRequest extends Fence {
  readonly leaseMs: number;
}

/** Where a thread's log ended when the caller last saw it. */
export interface LogPosition {
  readonly generation: string;
  readonly head: number;
}

export interface ClaimRequest extends LeaseRequest {
  /** If this is still the thread's generation and head, the claim returns no records. */
  readonly known?: LogPosition | undefined;
}

export type ClaimResult =
  | {
      readonly claimed: true;
      /** Whether the lease was taken from a holder that let it lapse. */
      readonly takeover: boolean;
      readonly header: ThreadHeader;
      /** Every record from `header.snapshot` to the head, in order. */
      readonly records: readonly LogRecord[];
      /** The store's clock. */
      readonly now: number;
    }
  | { readonly claimed: false; readonly header: ThreadHeader; readonly now: number };

/** Gives a lease up. */
export interface Release {
  /**
   * The mail counter that the holder has dealt with. Only mail beyond it makes the thread due. A count beyond
   * the thread's own is taken as the thread's own.
   */
  readonly mailSeen: number;
}

export interface AppendRequest extends Fence, LogPosition {
  /** At least one. They get the numbers `head + 1`, `head + 2` and so on. */
  readonly records: readonly string[];
  /** The new `header.snapshot`: the number of a record, which may be one of these. */
  readonly snapshot?: number | undefined;
  readonly header?: Partial<HeaderFields> | undefined;
  /** Applied after `removeEntries`. Does not raise the mail counter. */
  readonly putEntries?: readonly Entry[] | undefined;
  readonly removeEntries?: readonly string[] | undefined;
  readonly release?: Release | undefined;
}

export interface AppendResult {
  /** The number of the append's last record. */
  readonly head: number;
  /** The thread's mail counter, as of this reply. */
  readonly mail: number;
}

export interface ReleaseRequest extends Fence, Release {
  readonly header?: Partial<HeaderFields> | undefined;
}

/** The state of one lease after `renew`. */
export type Renewal = { readonly held: true; readonly mail: number } | { readonly held: false };

export interface PostRequest extends Entry {
  readonly threadId: string;
  /** The header of the thread, if this post creates it. */
  readonly create?: Partial<HeaderFields> | undefined;
}

export interface PostResult {
  /** False if the key was there already; then nothing changed. */
  readonly posted: boolean;
  /** The entry that now has the key. */
  readonly entry: StoredEntry;
  readonly mail: number;
}

export type Direction = "forward" | "backward";

export interface ReadRequest {
  readonly threadId: string;
  /** The first number to return, if it exists. By default the log's start, or its head when reading backward. */
  readonly from?: number | "snapshot" | undefined;
  /** By default `"forward"`. */
  readonly direction?: Direction | undefined;
  /** The most records to return. 0 reads the header alone. Any `limit` may be `Infinity`. */
  readonly limit: number;
}

/** A header and records from one moment. */
export interface LogPage {
  readonly header: ThreadHeader;
  /** In the order asked for. A saver may stop short of the limit to bound bytes, but gives one if there is one. */
  readonly records: readonly LogRecord[];
}

export interface ReadEntriesRequest {
  readonly threadId: string;
  /** Only this key. */
  readonly key?: string | undefined;
  /** Only keys that start with this text, taken literally. It does not end inside a surrogate pair. */
  readonly prefix?: string | undefined;
  /** Only entries beyond this position, in the direction of reading. */
  readonly after?: number | undefined;
  readonly direction?: Direction | undefined;
  readonly limit: number;
}

/** All conditions that are given must hold. */
export interface ListRequest {
  readonly status?: string | undefined;
  readonly graph?: string | undefined;
  readonly version?: number | undefined;
  /** Each of these keys has an equal value. The order of an object's keys does not count. */
  readonly metadata?: ThreadMetadata | undefined;
  /** Only threads whose `updatedAt` is less than this. */
  readonly updatedBefore?: number | undefined;
  /**
   * Only threads that need a worker now: the lease has lapsed, or nobody holds it and either the wake time
   * has passed or there is mail beyond `mailSeen`. They come longest due first, whatever `orderBy` and
   * `direction` say.
   */
  readonly due?: true | undefined;
  /** By default `"createdAt"`. Ties have a fixed order. */
  readonly orderBy?: "createdAt" | "updatedAt" | undefined;
  readonly direction?: Direction | undefined;
  /** From the previous page of the same query. */
  readonly cursor?: string | undefined;
  /** At least 1. */
  readonly limit: number;
}

export interface ThreadPage {
  readonly threads: readonly ThreadHeader[];
  /** Absent on the last page. */
  readonly cursor?: string | undefined;
}

export interface MetadataRequest {
  readonly threadId: string;
  /** Keys to add or replace, after `remove`. The others stay. */
  readonly set?: ThreadMetadata | undefined;
  readonly remove?: readonly string[] | undefined;
}

export interface DeleteRequest extends Fence {
  /** The mail counter that the caller saw. */
  readonly mail: number;
}

export interface CompactRequest extends DeleteRequest, LogPosition {
  /** Inclusive ranges of records to drop. The rest keep their numbers, and the head stays. */
  readonly remove: readonly (readonly [first: number, last: number])[];
  /** Records to write or replace after that, each numbered from 1 to the head. */
  readonly put: readonly LogRecord[];
  readonly snapshot: number;
  readonly removeEntries?: readonly string[] | undefined;
}
