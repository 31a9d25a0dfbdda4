import type { MetadataRequest } from "../saver-requests.ts";
import type { Json, ThreadMetadata } from "../thread-header.ts";
import type { ThreadState } from "./thread-state.ts";

/** Applies a `setMetadata`. The old metadata object is left as it was, since headers share it. */
export function changeMetadata(thread: ThreadState, request: MetadataRequest, now: number): void {
  const removed = new Set(request.remove);
  const kept = Object.entries(thread.metadata).filter(([key]) => !removed.has(key));
  // Unlike assignment, both of these treat `__proto__` as a key like any other.
  thread.metadata = { ...Object.fromEntries(kept), ...request.set };
  thread.labelled = true;
  thread.updatedAt = now;
}

/**
 * One text for each key, equal exactly when key and value are. A thread matches a filter if it has all of
 * the filter's labels, so an index of labels answers any filter. They are well-formed and without NUL.
 */
export function metadataLabels(metadata: ThreadMetadata): string[] {
  return Object.entries(metadata).map(([key, value]) => `${JSON.stringify(key)}:${canonicalJson(value)}`);
}

/** A text that two values share exactly when they are equal, whatever the order of their keys. */
export function canonicalJson(value: Json): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join()}]`;
  return `{${metadataLabels(value as ThreadMetadata)
    .sort()
    .join()}}`;
}
