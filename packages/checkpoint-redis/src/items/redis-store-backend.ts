import {
  type ItemAddress,
  type ItemWrite,
  type Namespace,
  type ScanRequest,
  type StoreBackend,
  type StoredItem,
  StoreError,
} from "@perdure/checkpoint";
import { type Batcher, MAX_BATCH_SIZE } from "../server/batcher.ts";
import type { Argument } from "../server/clients.ts";
import type { Settings } from "../server/options.ts";
import type { Access } from "../server/script.ts";
import { Storage } from "../server/storage.ts";
import {
  decodeItem,
  decodePath,
  encodeAddress,
  encodePath,
  encodeVectors,
  type ItemReply,
} from "./encoding.ts";
import { ITEM_DIALECT } from "./item-dialect.ts";

/** The most items that one call reads or frees. */
const MAX_PAGE = 256;
/** At most eight operations that walk an index share a script call. */
const WALK_WEIGHT = MAX_BATCH_SIZE / 8;

/**
 * Keeps items under one hash tag, which gives them one order of creation and lets a script change an item
 * together with its indexes. All calls share a queue, so they take effect in the order in which they are made.
 */
export class RedisStoreBackend implements StoreBackend {
  readonly #settings: Settings;
  readonly #area: string;
  #open: { readonly storage: Storage; readonly batcher: Batcher } | undefined;
  #stopping: Promise<void> | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
    // With the prefix in the tag, different stores spread over a cluster.
    this.#area = `${settings.root}{store:${settings.prefix}}:`;
  }

  async start(): Promise<void> {
    this.#stopping = undefined;
    await this.#opened().storage.setUp();
  }

  stop(): Promise<void> {
    this.#stopping ??= this.#open?.storage.close() ?? Promise.resolve();
    this.#open = undefined;
    return this.#stopping;
  }

  read(addresses: readonly ItemAddress[]): Promise<(StoredItem | undefined)[]> {
    return Promise.all(
      addresses.map(async (address) => {
        const item = await this.#run<ItemReply | []>("get", "read", [encodeAddress(address)]);
        return item.length === 0 ? undefined : decodeItem(item);
      }),
    );
  }

  async write(writes: readonly ItemWrite[]): Promise<void> {
    await Promise.all(
      writes.map((write) => {
        const address = encodeAddress(write);
        if (write.json === null) return this.#run("remove", "maintain", [address]);
        return this.#run("put", "grow", [
          address,
          write.json,
          encodeVectors(write.vectors),
          String(write.ttlMs ?? ""),
        ]);
      }),
    );
  }

  async *scan({ prefix, withVectors, wanted }: ScanRequest): AsyncIterable<readonly StoredItem[]> {
    let after = 0;
    let count = Math.min(wanted, MAX_PAGE);
    do {
      const args = [encodePath(prefix), String(after), String(count), String(withVectors)];
      const [items, next] = await this.#run<[ItemReply[], number | string]>(
        "scan",
        "read",
        args,
        WALK_WEIGHT,
      );
      yield items.map(decodeItem);
      after = Number(next);
      count = Math.min(count * 4, MAX_PAGE);
    } while (after !== 0);
  }

  async namespaces(prefix: Namespace): Promise<Namespace[]> {
    const namespaces: Namespace[] = [];
    let from: Argument = "";
    do {
      const reply: [Buffer[], Buffer] = await this.#run(
        "namespaces",
        "read",
        [encodePath(prefix), from],
        WALK_WEIGHT,
      );
      namespaces.push(...reply[0].map(decodePath));
      from = reply[1];
    } while (from.length > 0);
    return namespaces;
  }

  async refresh(addresses: readonly ItemAddress[]): Promise<void> {
    await Promise.all(addresses.map((address) => this.#run("refresh", "maintain", [encodeAddress(address)])));
  }

  async sweep(): Promise<number> {
    for (let total = 0; ; ) {
      const freed = Number(await this.#run("sweep", "maintain", [String(MAX_PAGE)], WALK_WEIGHT));
      total += freed;
      if (freed < MAX_PAGE) return total;
    }
  }

  #run<Result>(name: string, access: Access, args: Argument[], weight = 0): Promise<Result> {
    return this.#opened().batcher.run({ name, access, area: this.#area, args, weight });
  }

  #opened(): { storage: Storage; batcher: Batcher } {
    if (this.#stopping !== undefined) {
      throw new StoreError("STORAGE_CLOSED", "This store was stopped. Call start() to use it again.");
    }
    if (this.#open === undefined) {
      const storage = new Storage(this.#settings, ITEM_DIALECT, [this.#area]);
      this.#open = { storage, batcher: storage.addBatcher() };
    }
    return this.#open;
  }
}
