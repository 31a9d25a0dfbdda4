import {
  createRedisBackend,
  type QueueOptions,
  type RedisClient,
  RedisConnection,
  type RedisOptions,
} from "bullmq";
import type { Backend } from "./backend.ts";

export function openRedis(options: RedisOptions, prefix: string, onError: (error: unknown) => void): Backend {
  const shared = new RedisConnection({
    ...options,
    // The driver would keep commands for as long as the server is away.
    retryStrategy: () => null,
    maxRetriesPerRequest: null,
    disconnectTimeout: 0,
  } as RedisOptions).on("error", onError);
  // Also when idle, so that the next job is not spent on finding that out.
  shared.on("close", () => onError(new Error("The connection was closed")));
  let connection: RedisClient;
  return {
    smallestBulk: 2,
    async ready() {
      connection = await shared.client;
    },
    queue: (name, queueOptions, waits) =>
      createRedisBackend(
        name,
        // The shared connection has checked it, and has warned of an evicting server once.
        { ...queueOptions, connection, prefix, skipVersionCheck: true } as QueueOptions,
        { withBlockingConnection: waits },
      ),
    listen: (queue) => queue.waitUntilReady(),
    close: () => void shared.close(true).catch(onError),
  };
}
