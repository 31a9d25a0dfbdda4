import type { EventEmitter } from "node:events";
import { Socket } from "node:net";
import { PostgresConnection, type PostgresPoolConfig, PostgresQueueBackend } from "bullmq";
import type { Backend } from "./backend.ts";

export function openPostgres(
  config: PostgresPoolConfig,
  prefix: string,
  onError: (error: unknown) => void,
): Backend {
  // The driver's own way to end waits for the server, which may be silent.
  const sockets = new Set<Socket>();
  const stream = (...args: unknown[]): Socket => {
    const socket: Socket = typeof config.stream === "function" ? config.stream(...args) : new Socket();
    sockets.add(socket.once("close", () => sockets.delete(socket)));
    return socket;
  };
  const shared = new PostgresConnection({
    max: 4,
    ...(config.skipMigrations === undefined && { migrate: true }),
    ...config,
    ...withOptions(config),
    stream,
  } as PostgresPoolConfig);
  shared.on("error", onError);
  // A client that is out of the pool, as for the migration, has no listener of the pool's.
  (shared.pool as unknown as EventEmitter).on("connect", (client: EventEmitter) =>
    client.on("error", onError),
  );
  let listening = Promise.resolve();
  return {
    // BullMQ makes temporary tables for each bulk, which costs about as much as eight single adds.
    smallestBulk: 8,
    ready: () => shared.waitUntilReady(),
    queue: (name, options) =>
      new PostgresQueueBackend(shared, `${prefix}.${name}`, { ...options, connection: {} }, false),
    listen(queue) {
      // A queue's first wait subscribes it. All share one client, which takes one query at a time.
      listening = listening.then(async () => {
        if (shared.isClosing) return;
        ((await shared.getListenClient()) as unknown as EventEmitter).setMaxListeners(0);
        await queue.waitForJob(queue.minimumBlockTimeout);
      });
      return listening;
    },
    close() {
      // BullMQ ends the pool last, and by then it would have made new connections for the queries that wait.
      void Promise.allSettled([shared.pool.end(), shared.close()]);
      for (const socket of sockets) socket.destroy();
    },
  };
}

/**
 * A lost job does no harm, so no commit waits for the disk. The `options` of a URL are moved out of it, as they would
 * take the place of these and of BullMQ's `search_path`.
 */
function withOptions({ connectionString, options }: PostgresPoolConfig): PostgresPoolConfig {
  const [address, ...query] = connectionString?.split("?") ?? [];
  const parameters = new URLSearchParams(query.join("?"));
  const own = parameters.get("options") ?? options ?? "";
  parameters.delete("options");
  return {
    ...(address && { connectionString: `${address}?${parameters}` }),
    options: `-c synchronous_commit=off ${own}`,
  };
}
