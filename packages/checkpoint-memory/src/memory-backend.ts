import type {
  ItemAddress,
  ItemWrite,
  Namespace,
  ScanRequest,
  StoreBackend,
  StoredItem,
} from "@perdure/checkpoint";
import { NamespaceTree } from "./namespace-tree.ts";
import { TimeQueue } from "./time-queue.ts";

const PAGE_SIZE = 256;

/** An item's place, which it keeps from its creation until it is removed. */
interface Entry extends ItemAddress {
  readonly number: number;
  /** Replaced whole, never changed, since a reader may still hold it. */
  item: StoredItem;
  ttlMs: number;
}

/** The storage of an `InMemoryStore`. Every call first frees what has expired, so it needs no timer. */
export class MemoryBackend implements StoreBackend {
  readonly #tree = new NamespaceTree<Entry>();
  readonly #expiries = new TimeQueue<Entry>();
  #created = 0;

  async read(addresses: readonly ItemAddress[]): Promise<(StoredItem | undefined)[]> {
    this.#expire();
    return addresses.map((address) => this.#tree.get(address)?.item);
  }

  async write(writes: readonly ItemWrite[]): Promise<void> {
    const now = this.#expire();
    for (const { namespace, key, json, vectors, ttlMs } of writes) {
      let entry = this.#tree.get({ namespace, key });
      if (json === null) {
        if (entry !== undefined) this.#remove(entry);
        continue;
      }
      const item = { namespace, key, json, vectors, createdAt: entry?.item.createdAt ?? now, updatedAt: now };
      const contents = { item, ttlMs: ttlMs ?? Infinity };
      if (entry === undefined) {
        entry = { namespace, key, number: ++this.#created, ...contents };
        this.#tree.add(entry);
      } else Object.assign(entry, contents);
      this.#expiries.set(entry, now + entry.ttlMs);
    }
  }

  async *scan({ prefix, wanted }: ScanRequest): AsyncIterable<readonly StoredItem[]> {
    this.#expire();
    const newest = this.#created;
    let page: StoredItem[] = [];
    let pageSize = Math.min(wanted, PAGE_SIZE);
    for (const { number, item } of this.#tree.entries(prefix)) {
      // An item that is deleted and put again between two pages would otherwise come twice.
      if (number > newest) break;
      if (page.push(item) < pageSize) continue;
      yield page;
      page = [];
      pageSize = PAGE_SIZE;
    }
    yield page;
  }

  async namespaces(prefix: Namespace): Promise<Namespace[]> {
    this.#expire();
    return this.#tree.namespaces(prefix);
  }

  async refresh(addresses: readonly ItemAddress[]): Promise<void> {
    const now = this.#expire();
    for (const address of addresses) {
      const entry = this.#tree.get(address);
      if (entry !== undefined) this.#expiries.set(entry, now + entry.ttlMs);
    }
  }

  async sweep(): Promise<number> {
    const before = this.#tree.size;
    this.#expire();
    return before - this.#tree.size;
  }

  /** Frees what has expired, and returns the time. */
  #expire(): number {
    const now = Date.now();
    for (let entry = this.#expiries.due(now); entry; entry = this.#expiries.due(now)) this.#remove(entry);
    return now;
  }

  #remove(entry: Entry): void {
    this.#tree.delete(entry);
    this.#expiries.delete(entry);
  }
}
