import { describeSaver, describeStore } from "@perdure/checkpoint-conformance";
import { redisUrl, startRedis, startRedisCluster } from "@perdure/test-servers";
import { afterAll, beforeAll } from "vitest";
import { endAfterTest, newPrefix, openClient, openSaver } from "../test/scratch.ts";
import { RedisSaver, RedisStore } from "./index.ts";

const args = ["--appendonly", "no"];
let valkey: Awaited<ReturnType<typeof startRedis>>;
let cluster: Awaited<ReturnType<typeof startRedisCluster>>;

beforeAll(async () => {
  [valkey, cluster] = await Promise.all([
    startRedis({ program: "valkey", args }),
    startRedisCluster({ args }),
  ]);
});
afterAll(() => Promise.all([valkey?.stop(), cluster?.stop()]));

const byUrl = {
  "on Redis": async () => ({ url: await redisUrl(), prefix: newPrefix() }),
  "on a cluster": async () => ({ url: cluster.url, prefix: `{}*${newPrefix()}{`, cluster: true }),
};

for (const [kind, locate] of Object.entries(byUrl)) {
  describeSaver(`RedisSaver ${kind}`, async () => {
    const { url, ...options } = await locate();
    return { saver: await openSaver(url, options), peer: await openSaver(url, options) };
  });
  describeStore(`RedisStore ${kind}`, async (storeOptions) => {
    const { url, ...options } = await locate();
    const open = () => RedisStore.fromUrl(url, { ...options, ...storeOptions });
    return { store: await open(), peer: await open() };
  });
}

/** Two clients that differ in every setting that changes how commands are sent or answered. */
function oddClients() {
  const keyPrefix = `${newPrefix()}:`;
  return [
    openClient(valkey.url, {
      keyPrefix,
      stringNumbers: true,
      protocol: 2,
      lazyConnect: true,
      enableOfflineQueue: false,
    }),
    openClient(valkey.url, { keyPrefix, replyMapping: "resp3", enableAutoPipelining: true } as object),
  ] as const;
}

describeSaver("RedisSaver on the user's clients of Valkey", () => {
  const [first, second] = oddClients();
  return { saver: endAfterTest(new RedisSaver(first)), peer: endAfterTest(new RedisSaver(second)) };
});

describeStore("RedisStore on the user's clients of Valkey", (options) => {
  const [first, second] = oddClients();
  return { store: new RedisStore(first, options), peer: new RedisStore(second, options) };
});
