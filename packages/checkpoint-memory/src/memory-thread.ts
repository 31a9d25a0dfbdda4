import type {
  Entry,
  NumberedThread,
  ReadEntriesRequest,
  StoredEntry,
  ThreadState,
} from "@perdure/checkpoint";
import { MemoryLog } from "./memory-log.ts";

/** All that is kept of one thread. */
export class MemoryThread implements NumberedThread {
  readonly number: number;
  readonly state: ThreadState;
  readonly log: MemoryLog = new MemoryLog();
  /** The time under which the `DueIndex` has it, if it does. */
  filedAt: number | null = null;
  /** In order of position, as a `Map` keeps a key's place when it is set again. Made on first use. */
  #entries: Map<string, StoredEntry> | undefined;

  constructor(number: number, state: ThreadState) {
    this.number = number;
    this.state = state;
  }

  findEntry(key: string): StoredEntry | undefined {
    return this.#entries?.get(key);
  }

  putEntry({ key, value }: Entry): StoredEntry {
    const entry = { key, value, position: this.findEntry(key)?.position ?? ++this.state.lastPosition };
    this.#entries ??= new Map();
    this.#entries.set(key, entry);
    return entry;
  }

  removeEntries(keys: readonly string[] | undefined): void {
    if (keys !== undefined) for (const key of keys) this.#entries?.delete(key);
  }

  readEntries({ key, prefix = "", after, direction, limit }: ReadEntriesRequest): StoredEntry[] {
    const backward = direction === "backward";
    const candidates = key === undefined ? (this.#entries?.values() ?? []) : [this.findEntry(key)];
    const page: StoredEntry[] = [];
    for (const entry of backward ? [...candidates].reverse() : candidates) {
      if (page.length === limit) break;
      if (entry === undefined || !entry.key.startsWith(prefix)) continue;
      if (after === undefined || (backward ? entry.position < after : entry.position > after))
        page.push(entry);
    }
    return page;
  }
}
