import type {
  ItemAddress,
  ItemWrite,
  Namespace,
  ScanRequest,
  StoreBackend,
  StoredItem,
} from "@perdure/checkpoint";

interface Row extends StoredItem {
  readonly ttlMs: number;
  expiresAt: number;
}

/** About the least that passes `describeStore`. It looks at every item, where a real backend uses an index. */
export class MapBackend implements StoreBackend {
  /** In order of creation, as a `Map` keeps a key's place when it is set again. */
  rows = new Map<string, Row>();
  /** How far a test has moved the clock on. */
  elapsed = 0;

  now(): number {
    return Date.now() + this.elapsed;
  }

  idOf({ namespace, key }: ItemAddress): string {
    return JSON.stringify([namespace, key]);
  }

  isUnder(namespace: Namespace, prefix: Namespace): boolean {
    return prefix.every((label, at) => label === namespace[at]);
  }

  async read(addresses: readonly ItemAddress[]) {
    this.#freeExpired();
    return addresses.map((address) => this.rows.get(this.idOf(address)));
  }

  async write(writes: readonly ItemWrite[]) {
    this.#freeExpired();
    const now = this.now();
    for (const { json, ...write } of writes) {
      const id = this.idOf(write);
      const ttlMs = write.ttlMs ?? Infinity;
      const createdAt = this.rows.get(id)?.createdAt ?? now;
      if (json === null) this.rows.delete(id);
      else this.rows.set(id, { ...write, json, createdAt, updatedAt: now, ttlMs, expiresAt: now + ttlMs });
    }
  }

  async *scan({ prefix }: ScanRequest) {
    yield this.#under(prefix);
  }

  async namespaces(prefix: Namespace) {
    const byText = new Map(
      this.#under(prefix).map(({ namespace }) => [JSON.stringify(namespace), namespace]),
    );
    return [...byText.values()];
  }

  async refresh(addresses: readonly ItemAddress[]) {
    for (const row of await this.read(addresses)) if (row) row.expiresAt = this.now() + row.ttlMs;
  }

  async sweep() {
    return this.#freeExpired();
  }

  #under(prefix: Namespace): Row[] {
    this.#freeExpired();
    return [...this.rows.values()].filter(({ namespace }) => this.isUnder(namespace, prefix));
  }

  #freeExpired(): number {
    const now = this.now();
    const expired = [...this.rows].filter(([, row]) => row.expiresAt <= now);
    for (const [id] of expired) this.rows.delete(id);
    return expired.length;
  }
}
