import { BackedSaver } from "@perdure/checkpoint";
import type { RedisClient } from "./server/clients.ts";
import { type RedisOptions, type RedisUrlOptions, readSettings, readUrl } from "./server/options.ts";
import { RedisBackend } from "./threads/redis-backend.ts";

/** Keeps threads in Redis 7 or Valkey, on one server or a cluster, for any number of processes and machines. */
export class RedisSaver extends BackedSaver {
  /** Connects to a `redis://` or `rediss://` URL and runs `setup`. Call `end` to disconnect. */
  static async fromUrl(url: string, options: RedisOptions & RedisUrlOptions = {}): Promise<RedisSaver> {
    const saver = new RedisSaver(...readUrl("RedisSaver", url, options));
    try {
      await saver.setup();
    } catch (error) {
      await saver.end();
      throw error;
    }
    return saver;
  }

  /**
   * A saver on your own client, which `end` leaves open. It sets up on first use. For renewing leases and for
   * subscriptions it opens copies of the client, which close with `end` or with your client.
   */
  constructor(client: RedisClient, options: RedisOptions = {}) {
    super(new RedisBackend(readSettings("RedisSaver", client, options)));
  }
}
