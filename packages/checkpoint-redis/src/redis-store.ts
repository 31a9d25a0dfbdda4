import { type StoreOptions, TableStore } from "@perdure/checkpoint";
import { RedisTables } from "./items/redis-tables.ts";
import type { RedisClient } from "./server/clients.ts";
import { type RedisOptions, type RedisUrlOptions, readSettings, readUrl } from "./server/options.ts";

/** Settings of a `RedisStore`. */
export interface RedisStoreOptions extends RedisOptions, StoreOptions {}

const STORE_OPTIONS = ["index", "ttl"];

/** Keeps long-term memory in Redis 7 or Valkey, on one server or in one slot of a cluster. */
export class RedisStore extends TableStore {
  /** Connects to a `redis://` or `rediss://` URL and runs `start`. Call `stop` to disconnect. */
  static async fromUrl(url: string, options: RedisStoreOptions & RedisUrlOptions = {}): Promise<RedisStore> {
    const store = new RedisStore(...readUrl("RedisStore", url, options, STORE_OPTIONS));
    try {
      await store.start();
    } catch (error) {
      await store.stop();
      throw error;
    }
    return store;
  }

  /** A store on your own client, which `stop` leaves open. It starts on first use. */
  constructor(client: RedisClient, options: RedisStoreOptions = {}) {
    const settings = readSettings("RedisStore", client, options, STORE_OPTIONS);
    super(new RedisTables(settings), { index: options.index, ttl: options.ttl });
  }
}
