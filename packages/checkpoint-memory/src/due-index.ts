import { dueAt, type ListKey } from "@perdure/checkpoint";
import type { MemoryThread } from "./memory-thread.ts";
import { SortedKeys } from "./sorted-keys.ts";

/** The most threads that wait to be filed, and so the most work that is left for a listing. */
const MAX_UNFILED = 256;
const BEFORE_ALL: ListKey = [-Infinity, 0];

/**
 * The threads that are or will be due, by that time. A change is only noted, and filed later, so a run that is
 * claimed and finished in the meantime never enters the index.
 */
export class DueIndex {
  readonly #filed = new SortedKeys<{ readonly key: ListKey; readonly thread: MemoryThread }>();
  readonly #unfiled = new Set<MemoryThread>();

  /** Call it after anything that may change a thread's lease, mail or wake time. */
  changed(thread: MemoryThread): void {
    if (this.#unfiled.add(thread).size === MAX_UNFILED) this.#fileAll();
  }

  remove(thread: MemoryThread): void {
    this.#unfiled.delete(thread);
    this.#file(thread, null);
  }

  /** The threads that are due by `now`, in order, from the one after `after`. */
  *due(after: ListKey | undefined, now: number): Iterable<MemoryThread> {
    this.#fileAll();
    for (const { key, thread } of this.#filed.after(after ?? BEFORE_ALL)) {
      if (key[0] > now) return;
      yield thread;
    }
  }

  #fileAll(): void {
    for (const thread of this.#unfiled) this.#file(thread, dueAt(thread.state));
    this.#unfiled.clear();
  }

  #file(thread: MemoryThread, time: number | null): void {
    if (time === thread.filedAt) return;
    if (thread.filedAt !== null) this.#filed.delete([thread.filedAt, thread.number]);
    if (time !== null) this.#filed.add({ key: [time, thread.number], thread });
    thread.filedAt = time;
  }
}
