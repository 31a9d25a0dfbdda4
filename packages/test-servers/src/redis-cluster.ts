import { setTimeout } from "node:timers/promises";
import { Redis } from "ioredis";
import { freePort, LOOPBACK } from "./process/free-port.ts";
import type { RestartableServer, Server } from "./process/launch.ts";
import { type RedisOptions, startRedis } from "./redis.ts";
import { allOrNone, stopAll } from "./together.ts";

/** One master. A list of them is what ioredis's `Cluster` takes. */
export interface ClusterNode extends RestartableServer {
  readonly host: string;
  readonly port: number;
  /** Where the other nodes reach it. */
  readonly busPort: number;
}

/** A running cluster. Its `url` is the first node's. */
export interface RedisCluster extends Server {
  readonly nodes: ClusterNode[];
}

const MASTERS = 3;
const SLOTS = 16_384;

async function startNode({ args = [], program }: RedisOptions): Promise<ClusterNode> {
  const busPort = await freePort();
  const clustered = ["--cluster-enabled", "yes", "--cluster-port", String(busPort)];
  const server = await startRedis({ args: [...clustered, ...args], program });
  return { ...server, host: LOOPBACK, port: Number(new URL(server.url).port), busPort };
}

async function join(node: ClusterNode, index: number, nodes: ClusterNode[]): Promise<void> {
  const client = new Redis(node.url, { retryStrategy: () => null });
  const firstSlot = (of: number) => Math.floor((of * SLOTS) / MASTERS);
  try {
    await client.call("CLUSTER", "ADDSLOTSRANGE", firstSlot(index), firstSlot(index + 1) - 1);
    for (const { host, port, busPort } of nodes.slice(0, index)) {
      await client.call("CLUSTER", "MEET", host, port, busPort);
    }
    const signal = AbortSignal.timeout(60_000);
    while (!(await client.cluster("INFO")).includes("cluster_state:ok")) await setTimeout(50, 0, { signal });
  } finally {
    client.disconnect();
  }
}

/** Starts a Redis Cluster of three masters, and resolves once each knows who has every slot. */
export async function startRedisCluster(options: RedisOptions = {}): Promise<RedisCluster> {
  const nodes = await allOrNone(Array.from({ length: MASTERS }, () => startNode(options)));
  const stop = () => stopAll(nodes);
  try {
    await Promise.all(nodes.map(join));
  } catch (error) {
    await stop();
    throw error;
  }
  return { url: (nodes[0] as ClusterNode).url, nodes, stop };
}
