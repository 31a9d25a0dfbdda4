import type { StoredEntry } from "@perdure/checkpoint";
import type { RunConfig } from "@perdure/core";
import { Encoder, keyPart, PENDING, type StoredStop, stopKey, type Tree } from "@perdure/core/extend";

/* What the runtime keeps in a thread's entries. See docs/log-format.md. */

export const PENDING_ORDER: string = `${PENDING}order/`;
export const PENDING_CANCEL: string = `${PENDING}cancel/`;
export const PENDING_ACK: string = `${PENDING}ack/`;

/** All of a run's own entries start with this. */
export function runPrefix(job: string): string {
  return `run/${keyPart(job)}/`;
}

export function orderKey(job: string): string {
  return `${runPrefix(job)}order`;
}

/** The signals of one name that wait to be taken start with this. */
export function signalPrefix(name: string): string {
  return `signal/${JSON.stringify(name)}/`;
}

/** Stands for a signal that has been taken, so that its key stays used. */
export function takenKey(signalKey: string): string {
  return `taken/${signalKey}`;
}

/** The options of `start()` that are passed to the graph. */
export type OrderConfig = Pick<
  RunConfig,
  | "context"
  | "configurable"
  | "recursionLimit"
  | "budget"
  | "deadline"
  | "interruptBefore"
  | "interruptAfter"
  | "maxConcurrency"
  | "tags"
  | "metadata"
>;

/** A run as it was asked for. It is posted as pending, and moves to its run's entries, without its input, when it begins. */
export interface Order {
  readonly id: string;
  readonly graph: string;
  readonly version: number;
  readonly createdAt: number;
  readonly notBefore?: number | undefined;
  readonly input?: Tree | undefined;
  /** The tree of an `OrderConfig`. A run that began with a plain call has none. */
  readonly config?: Tree | undefined;
  /** How often the runtime's policy has retried it. */
  readonly retries?: number | undefined;
  /** What it lacks in order to go on. */
  readonly blocked?: string | undefined;
}

/** A stop, with what a worker has made of it. */
export interface Stop extends StoredStop {
  /** A failure or a cancel is final: it is not to be retried, and all that could be undone has been. */
  readonly settled?: true | undefined;
  readonly retryAt?: number | undefined;
  /** The trees of the errors of the calls that could not be undone. */
  readonly undoErrors?: readonly Tree[] | undefined;
  /** How often its hook has been called, and when it is next. */
  readonly deliveries?: number | undefined;
  readonly deliverAt?: number | undefined;
}

/** A run's latest stop, through a look at its thread's entries. */
export async function readStop(
  job: string,
  entries: (query: { key: string; limit: number }) => Promise<readonly StoredEntry[]>,
): Promise<Stop | undefined> {
  return parseEntry<Stop>((await entries({ key: stopKey(job), limit: 1 }))[0]);
}

export function parseEntry<Value>(entry: StoredEntry): Value;
export function parseEntry<Value>(entry: StoredEntry | undefined): Value | undefined;
export function parseEntry<Value>(entry: StoredEntry | undefined): Value | undefined {
  return entry && JSON.parse(entry.value);
}

/** A value in its stored form. `giver` and `root` name it in the error if it cannot be stored. */
export function toTree(value: unknown, giver: string, root: string): Tree {
  return new Encoder().encodeWhole(value, giver, root, undefined);
}

/** An id that is the same for the same parts. They may come from strangers, so it takes a real digest. */
export async function idFromKey(...parts: string[]): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(parts)));
  const hex = Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-8$3-8$4-$5");
}
