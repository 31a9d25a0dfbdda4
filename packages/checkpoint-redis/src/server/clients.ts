import { once } from "node:events";
import { Cluster, Command, Redis } from "ioredis";
import { Failure } from "./failure.ts";

/** An `ioredis` client, of one server or of a cluster. */
export type RedisClient = Redis | Cluster;

export type Argument = string | Buffer;

export interface Address {
  readonly host?: string | undefined;
  readonly port?: number | undefined;
}

const templates = new WeakSet<RedisClient>();

/** A client that only holds a URL's settings, for `openLike` to copy. It never connects. */
export function templateFromUrl(url: string, cluster: boolean): RedisClient {
  const single = new Redis(url, { lazyConnect: true });
  const { host, port, username, password, tls, family, keyPrefix, db } = single.options;
  const template = cluster
    ? new Cluster([{ host, port }], {
        lazyConnect: true,
        redisOptions: { username, password, tls, family, keyPrefix, db },
        // A certificate names the host, so the name must reach the socket unresolved.
        dnsLookup: (name, done) => done(null, name),
      })
    : single;
  templates.add(template);
  return template;
}

export function isTemplate(client: RedisClient): boolean {
  return templates.has(client);
}

/** Unlike `instanceof`, this holds for a client from another copy of the driver. */
export function isCluster(client: RedisClient): client is Cluster {
  return client.isCluster;
}

/**
 * A new client with another's address and login. It ends with its connection and never sends a call twice, so
 * each failure is reported at once and with its own cause. `nodes` are more places to find a cluster.
 */
export function openLike(client: RedisClient, nodes: readonly Address[]): RedisClient {
  const shared = { lazyConnect: true, enableReadyCheck: false, enableOfflineQueue: true };
  const perServer = { disconnectTimeout: 0, commandTimeout: undefined, socketTimeout: undefined };
  const copy = isCluster(client)
    ? client.duplicate([...startupNodes(client), ...nodes], {
        ...shared,
        clusterRetryStrategy: null,
        redisOptions: perServer,
      })
    : client.duplicate({ ...shared, ...perServer, retryStrategy: null, reconnectOnError: null });
  // Each error also reaches the calls that it fails. Without a listener, the driver would print it.
  return copy.on("error", () => {});
}

function startupNodes(cluster: Cluster): Address[] {
  // The driver's `duplicate` can only replace these, and has no other way to read them.
  return (cluster as unknown as { startupNodes: Address[] }).startupNodes;
}

/** Resolves once the client takes commands, and rejects with the first error on the way. */
export async function whenReady(client: RedisClient, closed: AbortSignal): Promise<void> {
  const settled = new AbortController();
  const abort = (): void => settled.abort();
  closed.addEventListener("abort", abort, settled);
  const ended = once(client, "end", settled).then(() => {
    throw new Failure(
      "STORAGE_UNAVAILABLE",
      "The connection closed before Redis answered. Check its address.",
    );
  });
  const ready = once(client, "ready", settled);
  if (client.status === "wait") client.connect().catch(() => {});
  await Promise.race([ready, ended]).finally(abort);
}

/** Sends a command as it is: past the client's `keyPrefix` and automatic pipelining, and with bytes if asked. */
export function send(client: RedisClient, name: string, args: Argument[], binary = false): Promise<unknown> {
  return client.sendCommand(
    new Command(name, args, { replyEncoding: binary ? null : "utf8" }),
  ) as Promise<unknown>;
}
