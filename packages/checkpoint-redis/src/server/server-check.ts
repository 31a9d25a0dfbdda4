import { isCluster, type RedisClient, send } from "./clients.ts";
import { Failure, isReply } from "./failure.ts";

/** Throws unless every master can keep the data. It asks `INFO`, as managed servers turn `CONFIG` off. */
export async function checkServers(client: RedisClient): Promise<void> {
  const masters = isCluster(client) ? client.nodes("master") : [client];
  await Promise.all(
    masters.map(async (master) => {
      const info = await readInfo(master);
      const field = (name: string): string | undefined => new RegExp(`^${name}:(.*)$`, "m").exec(info)?.[1];
      const name = isCluster(client)
        ? `The Redis node ${master.options.host}:${master.options.port}`
        : "This Redis server";
      if (Number.parseInt(field("redis_version") ?? "", 10) < 7) {
        throw failed(`${name} has version ${field("redis_version")}. Use Redis 7 or later, or Valkey.`);
      }
      if (field("cluster_enabled") === "1" && !isCluster(client)) {
        throw failed(
          `${name} is part of a cluster. Pass { cluster: true } to fromUrl, or use a Cluster client.`,
        );
      }
      checkPolicy(name, field("maxmemory_policy"));
    }),
  );
}

function checkPolicy(name: string, policy: string | undefined): void {
  // The volatile policies evict only keys with a lifetime, and none of Perdure's has one.
  if (policy === "noeviction" || policy?.startsWith("volatile-")) return;
  throw failed(
    policy === undefined
      ? `${name} does not tell its eviction policy. Allow INFO, or make sure that the policy is noeviction and pass { assumeNoEviction: true }.`
      : `${name} has the maxmemory-policy ${policy}, which drops data when memory runs short. Set it to noeviction.`,
  );
}

async function readInfo(master: RedisClient): Promise<string> {
  try {
    return String(await send(master, "info", []));
  } catch (error) {
    if (isReply(error, "NOPERM") || isReply(error, "ERR unknown command")) return "";
    throw error;
  }
}

function failed(message: string): Failure {
  return new Failure("STORAGE_FAILED", message);
}
