import { type RedisCluster, startProxy, startRedisCluster } from "@perdure/test-servers";
import { Cluster } from "ioredis";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import {
  claim,
  endAfterTest,
  forTest,
  keysOf,
  newPrefix,
  openClient,
  openSaver,
  persist,
  readLog,
} from "../test/scratch.ts";
import { RedisSaver, RedisStore } from "./index.ts";
import { SHARD_TAGS } from "./threads/shards.ts";

let cluster: RedisCluster;
beforeAll(async () => {
  cluster = await startRedisCluster();
});
afterAll(() => cluster?.stop());

const ids = Array.from({ length: 320 }, (_, n) => `order-${n}`);
const openNodes = () => cluster.nodes.map(({ url }) => openClient(url));

test("threads spread over the shards, and the shards over the slots", async () => {
  const [nodes, prefix] = [openNodes(), newPrefix()];
  const saver = await openSaver(cluster.url, { prefix, cluster: true });
  await Promise.all(ids.map((id) => claim(saver, id)));
  const keys = (await Promise.all(nodes.map((node) => keysOf(node, prefix)))).flat();
  for (const [shard, tag] of SHARD_TAGS.entries()) {
    expect((await nodes[0].cluster("KEYSLOT", tag)) >> 10).toBe(shard);
    expect(keys.filter((key) => key.includes(`{${tag}}:thread:`)).length).toBeGreaterThan(8);
  }
});

test.for(["plain:", "{tagged}:"])(
  "works on the user's Cluster client with the keyPrefix %s",
  async (keyPrefix) => {
    const seeds = cluster.nodes.map(({ host, port }) => ({ host, port }));
    const client = new Cluster(seeds, {
      keyPrefix,
      lazyConnect: true,
      enableOfflineQueue: false,
      scaleReads: "all",
    });
    onTestFinished(() => client.disconnect());
    const [saver, store] = [endAfterTest(new RedisSaver(client)), new RedisStore(client)];
    const starts = await Promise.all(ids.map((id) => claim(saver, id)));
    const renewals = await saver.renew(starts.map((start) => ({ ...start, leaseMs: 0 })));
    expect(renewals.every(({ held }) => held)).toBe(true);
    expect((await saver.list({ due: true, limit: Infinity })).threads).toHaveLength(ids.length);
    await store.put(["n"], "k", {});
    expect(await store.listNamespaces()).toEqual([["n"]]);
    const keys = await Promise.all(openNodes().map((node) => keysOf(node, `${keyPrefix}perdure:`)));
    expect(keys.flat().length).toBeGreaterThan(ids.length);
  },
);

test("setup refuses a cluster without the option, and one master that evicts", async () => {
  await expect(openSaver(cluster.url)).rejects.toThrow("{ cluster: true }");
  const last = openNodes()[2];
  await last.config("SET", "maxmemory-policy", "allkeys-lfu");
  try {
    await expect(openSaver(cluster.url, { cluster: true })).rejects.toThrow(
      `:${cluster.nodes[2].port} has the`,
    );
  } finally {
    await last.config("SET", "maxmemory-policy", "noeviction");
  }
});

test("the URL's password is used on every node", async () => {
  const nodes = openNodes();
  const requirePass = (password: string) =>
    Promise.all(nodes.map((node) => node.config("SET", "requirepass", password)));
  const open = (password: string) =>
    openSaver(cluster.url.replace("//", `//:${password}@`), { prefix: newPrefix(), cluster: true });
  await requirePass("right");
  try {
    await expect(open("wrong")).rejects.toThrow("refused the login");
    expect(await (await open("right")).list({ limit: 1 })).toEqual({ threads: [] });
  } finally {
    await requirePass("");
  }
});

test("finds the cluster again after the address in the URL has gone", async () => {
  const seed = await forTest(startProxy(cluster.url));
  const saver = await persist(() =>
    openSaver(seed.url, { prefix: newPrefix(), cluster: true, timeoutMs: 500 }),
  );
  await seed.stop();
  const nodes = openNodes();
  await Promise.all(nodes.map((node) => node.call("client", "pause", 60_000, "write")));
  try {
    await expect(claim(saver)).rejects.toThrow("did not answer");
  } finally {
    await Promise.all(nodes.map((node) => node.call("client", "unpause")));
  }
  expect(await persist(() => claim(saver, "next"))).toMatchObject({ head: 0 });
});

test("a thread whose slot is half moved is not half written", async () => {
  const [nodes, prefix] = [openNodes(), newPrefix()];
  const saver = await openSaver(cluster.url, { prefix, cluster: true });
  const start = await claim(saver);
  await saver.append({ ...start, records: ["a"] });
  const keys = await Promise.all(nodes.map((node) => keysOf(node, `${prefix}*thread:thread`)));
  const from = keys.findIndex((found) => found.length > 0);
  const to = (from + 1) % nodes.length;
  const [source, target, key] = [nodes[from], nodes[to], keys[from][0]];
  const slot = await source.cluster("KEYSLOT", key);
  const targetId = await target.cluster("MYID");
  const { host, port } = cluster.nodes[to];
  const move = (moved: string[]) => source.call("migrate", host, port, "", 0, 5000, "KEYS", ...moved);
  await target.cluster("SETSLOT", slot, "IMPORTING", await source.cluster("MYID"));
  await source.cluster("SETSLOT", slot, "MIGRATING", targetId);
  await move([key.replace("thread:thread", "index")]);

  const request = { ...start, head: 1, records: ["b"], header: { status: "done" } };
  await expect(saver.append(request)).rejects.toMatchObject({ code: "STORAGE_UNAVAILABLE" });
  await move(await source.cluster("GETKEYSINSLOT", slot, 10_000));
  for (const node of [target, source]) await node.cluster("SETSLOT", slot, "NODE", targetId);
  expect(await readLog(saver)).toEqual(["a"]);
  await saver.append(request);
  expect((await saver.list({ status: "done", limit: 9 })).threads).toMatchObject([{ head: 2 }]);
});

test("writers and listeners ride out the crash of a master", async () => {
  const saver = await openSaver(cluster.url, { prefix: newPrefix(), cluster: true });
  const heard: string[] = [];
  await saver.subscribe("channel", (message) => heard.push(message));
  const starts = await Promise.all(ids.map((id) => claim(saver, id)));
  const appendAll = (head: number) =>
    Promise.all(starts.map((start) => persist(() => saver.append({ ...start, head, records: [`${head}`] }))));
  await Promise.all([appendAll(0).then(() => appendAll(1)), cluster.nodes[0].restart({ crash: true })]);
  for (const id of ids) expect(await persist(() => readLog(saver, id))).toEqual(["0", "1"]);
  await expect
    .poll(() => saver.publish("channel", "back").then(() => heard), { timeout: 20_000 })
    .toContain("back");
});
