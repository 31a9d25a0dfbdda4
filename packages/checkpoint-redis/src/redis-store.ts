import { BackedStore, type StoreOptions } from "@perdure/checkpoint";
import { RedisStoreBackend } from "./items/redis-store-backend.ts";
import type { RedisClient } from "./server/clients.ts";
import { type RedisOptions, type RedisUrlOptions, readSettings, readUrl } from "./server/options.ts";

/** Settings of a `RedisStore`. */
export interface RedisStoreOptions extends RedisOptions, StoreOptions {}

const STORE_OPTIONS = ["index", "ttl"];

/** Keeps long-term memory in Redis 7 or Valkey, on one server or in one slot of a cluster. */
export class RedisStore extends BackedStore {
  readonly #backend: RedisStoreBackend;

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
    const backend = new RedisStoreBackend(readSettings("RedisStore", client, options, STORE_OPTIONS));
    super(backend, { index: options.index, ttl: options.ttl });
    this.#backend = backend;
  }

  /** Checks the server and the keys now. It also opens a store that was stopped. */
  override start(): Promise<void> {
    return this.#backend.start();
  }

  /** Finishes the writes that are queued, and closes only what this store opened. */
  override stop(): Promise<void> {
    return this.#backend.stop();
  }
}
