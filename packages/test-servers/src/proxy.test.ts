import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import { Client } from "pg";
import { expect, it, onTestFinished, vi } from "vitest";
import { postgresUrl, redisUrl, startProxy } from "./index.ts";

async function connect(url) {
  const client = new Redis(url, { retryStrategy: () => null, lazyConnect: true }).on("error", () => {});
  onTestFinished(() => client.disconnect());
  await client.connect();
  return client;
}

async function setUp() {
  const proxy = await startProxy(redisUrl());
  const [direct, client, key] = [await connect(redisUrl()), await connect(proxy.url), randomUUID()];
  onTestFinished(() => Promise.all([proxy.stop(), direct.del(key)]));
  return { proxy, direct, client, key };
}

it("loses the reply to a request that took effect", async () => {
  const { proxy, direct, client, key } = await setUp();
  const dropped = proxy.dropNextReply(key);
  expect(await client.ping()).toBe("PONG");
  await expect(client.incr(key)).rejects.toThrow("closed");
  await dropped;
  expect(await direct.get(key)).toBe("1");
  expect(await (await connect(proxy.url)).incr(key)).toBe(2);
});

it("loses a request before the server has it", async () => {
  const { proxy, direct, client, key } = await setUp();
  await Promise.all([proxy.dropNextRequest(), expect(client.incr(key)).rejects.toThrow("closed")]);
  expect(await direct.get(key)).toBeNull();
});

it("cuts connections, and refuses new ones until it resumes", async () => {
  const { proxy, client } = await setUp();
  expect(proxy.connections).toBe(1);
  proxy.dropConnections();
  await expect(client.ping()).rejects.toThrow("closed");
  proxy.refuse();
  await expect(connect(proxy.url)).rejects.toThrow();
  proxy.resume();
  await (await connect(proxy.url)).quit();
  await vi.waitUntil(() => proxy.connections === 0, { timeout: 30_000 });
});

it("holds requests back while it is silent", async () => {
  const { proxy, direct, client, key } = await setUp();
  proxy.goSilent();
  const held = client.incr(key);
  for (let turn = 0; turn < 20; turn++) expect(await direct.get(key)).toBeNull();
  proxy.resume();
  expect(await held).toBe(1);
});

it("counts one round trip for a query, however long it or its answer is", async () => {
  const proxy = await startProxy(postgresUrl());
  const client = new Client(proxy.url);
  onTestFinished(() => client.end().then(proxy.stop));
  await client.connect();
  const before = proxy.roundTrips;
  await client.query("select 1");
  await client.query("select $1::text", ["x".repeat(1_000_000)]);
  expect(proxy.roundTrips - before).toBe(2);
});
