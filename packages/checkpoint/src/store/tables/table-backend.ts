import { GroupCommit } from "../../adapter/group-commit.ts";
import type { ItemAddress, Namespace } from "../operations.ts";
import type {
  ItemWrite,
  NamespaceHints,
  RankedPages,
  ScanRequest,
  StoreBackend,
  StoredItem,
} from "../store-backend.ts";
import { addressKey, addressText, scopeKeys } from "./address-keys.ts";
import { refineRanking } from "./refine-ranking.ts";
import type { RowWrite, StoreTables } from "./store-tables.ts";
import { itemOf, rowFilter, scanItems, scanNamespaces } from "./table-scans.ts";

/** The most rows that one transaction is asked to change, so that it holds its locks for some milliseconds. */
const BATCH_COUNT = 1024;
const SPARE_SWEEP_COUNT = 16;
const BATCH_SIZE = 4 * 1024 * 1024;

/** A backend over `StoreTables`. Writes that are ready together share a commit, as do refreshes. */
export class TableBackend implements StoreBackend {
  readonly #tables: StoreTables;
  readonly #writes: GroupCommit<RowWrite>;
  readonly #refreshes: GroupCommit<string>;

  constructor(tables: StoreTables) {
    this.#tables = tables;
    const grouped = <Request>(
      commit: (requests: readonly Request[]) => Promise<void>,
    ): GroupCommit<Request> =>
      new GroupCommit({
        commit: (requests) => commit(requests).then(() => []),
        schedule: tables.schedule,
        maxCount: BATCH_COUNT,
        maxSize: BATCH_SIZE,
      });
    // Freeing more than is written keeps expired rows from piling up, with no timer.
    this.#writes = grouped((writes) => tables.write(writes, writes.length + SPARE_SWEEP_COUNT));
    this.#refreshes = grouped((addresses) => tables.refresh(addresses));
  }

  async read(addresses: readonly ItemAddress[]): Promise<(StoredItem | undefined)[]> {
    const rows = await this.#tables.read(addresses.map((address) => this.#keyOf(address)));
    const items = new Map(rows.map((row) => [row.address, itemOf(row)]));
    return addresses.map((address) => items.get(addressText(address)));
  }

  write(writes: readonly ItemWrite[]): Promise<void> {
    return allOver(
      writes.map((write) => {
        const { namespace, json, vectors, ttlMs } = write;
        const address = this.#keyOf(write);
        const text = addressText(write);
        const longAddress = text === address ? null : text;
        const scopes = scopeKeys(namespace, this.#tables.digest);
        const size = vectors.reduce(
          (total, { byteLength }) => total + byteLength,
          text.length + (json?.length ?? 0),
        );
        return this.#writes.submit({ address, longAddress, scopes, json, vectors, ttlMs }, size);
      }),
    );
  }

  scan(request: ScanRequest): AsyncIterable<readonly StoredItem[]> {
    return scanItems(this.#tables, request);
  }

  async scanNearest(request: ScanRequest, query: Float32Array): Promise<RankedPages | undefined> {
    const { ranking } = this.#tables;
    return ranking && (await refineRanking(ranking, rowFilter(this.#tables, request), request, query));
  }

  namespaces(prefix: Namespace, hints?: NamespaceHints): AsyncIterable<Namespace[]> {
    return scanNamespaces(this.#tables, prefix, hints);
  }

  refresh(addresses: readonly ItemAddress[]): Promise<void> {
    return allOver(addresses.map((address) => this.#refreshes.submit(this.#keyOf(address), 0)));
  }

  async sweep(): Promise<number> {
    for (let total = 0; ; total += BATCH_COUNT) {
      const freed = await this.#tables.sweep(BATCH_COUNT);
      if (freed < BATCH_COUNT) return total + freed;
    }
  }

  #keyOf(address: ItemAddress): string {
    return addressKey(address, this.#tables.digest);
  }
}

/** Fails only once all have settled, so that no write of a failed call lands after it. */
export async function allOver(commits: readonly Promise<unknown>[]): Promise<void> {
  const failure = (await Promise.allSettled(commits)).find((outcome) => outcome.status === "rejected");
  if (failure !== undefined) throw failure.reason;
}
