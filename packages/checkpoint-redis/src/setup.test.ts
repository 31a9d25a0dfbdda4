import { once } from "node:events";
import { redisUrl, startProxy, startRedis } from "@perdure/test-servers";
import { expect, onTestFinished, test, vi } from "vitest";
import {
  claim,
  endAfterTest,
  forTest,
  keysOf,
  newPrefix,
  openClient,
  openSaver,
  openStore,
  readLog,
} from "../test/scratch.ts";
import { RedisSaver, RedisStore } from "./index.ts";

const failure = (code: string, words: string) => ({ code, message: expect.stringContaining(words) });

test.for([
  [["localhost:6379"], "needs a URL"],
  [["postgres://user:hunter2@127.0.0.1/db"], "needs a URL"],
  [["redis://user:hunter2%@127.0.0.1"], "Percent-encode"],
  [["redis://user:hunter2@127.0.0.1/first"], "needs a URL"],
  [["redis://127.0.0.1/1", { cluster: true }], "only database 0"],
  [[undefined], "needs a URL"],
  [["URL", { prefx: "a" }], '"prefx" is not an option'],
  [["URL", { prefix: "" }], "prefix must be"],
  [["URL", { timeoutMs: Infinity }], "timeoutMs must be"],
  [["URL", { cluster: "yes" }], "cluster must be"],
  [["URL", { assumeNoEviction: 1 }], "assumeNoEviction must be"],
])("refuses the arguments %j", async ([[url, options], words]) => {
  for (const Adapter of [RedisSaver, RedisStore]) {
    const error = await Adapter.fromUrl(url === "URL" ? redisUrl() : url, options).catch((thrown) => thrown);
    expect(error).toMatchObject(failure("INVALID_OPTION", words));
    expect(error.message).not.toContain("hunter2");
  }
});

test("a constructor that is given a URL points to fromUrl", () => {
  expect(() => new RedisSaver(redisUrl() as never)).toThrow("RedisSaver.fromUrl(url)");
  expect(() => new RedisStore(redisUrl() as never)).toThrow("RedisStore.fromUrl(url)");
});

test("a wrong password, database or address fails with its cause, and prints nothing", async () => {
  const printed = [vi.spyOn(console, "error"), vi.spyOn(console, "warn")];
  onTestFinished(() => void vi.restoreAllMocks());
  const server = await forTest(startRedis({ args: ["--requirepass", "r/ght"] }));
  const login = (password: string) => server.url.replace("//", `//:${password}@`);
  for (const url of [server.url, login("hunter2")]) {
    const error = await RedisSaver.fromUrl(url).catch((thrown) => thrown);
    expect(error).toMatchObject(failure("STORAGE_FAILED", "refused the login"));
    expect(error.message + JSON.stringify(error.cause)).not.toContain("hunter2");
  }
  const own = endAfterTest(
    new RedisSaver(openClient(login("hunter2"), { lazyConnect: true, retryStrategy: null })),
  );
  await expect(own.setup()).rejects.toMatchObject(failure("STORAGE_FAILED", "refused the login"));
  await expect(openStore(`${login("r%2Fght")}/99`)).rejects.toMatchObject(
    failure("STORAGE_FAILED", "DB index"),
  );
  await expect(openSaver(login("r%2Fght"), { cluster: true })).rejects.toMatchObject(
    failure("STORAGE_FAILED", "not part of a cluster"),
  );
  await openSaver(login("r%2Fght"));
  await server.stop();
  await expect(openSaver(server.url)).rejects.toMatchObject(failure("STORAGE_UNAVAILABLE", "ECONNREFUSED"));
  for (const spy of printed) expect(spy).not.toHaveBeenCalled();
});

test("refuses a policy that evicts, with CONFIG turned off, before it writes anything", async () => {
  const args = ["--maxmemory-policy", "allkeys-lru", "--rename-command", "CONFIG", "hidden"];
  const { url } = await forTest(startRedis({ args }));
  const client = openClient(url);
  const refusal = failure("STORAGE_FAILED", "maxmemory-policy allkeys-lru");
  await expect(openSaver(url)).rejects.toMatchObject(refusal);
  await expect(openStore(url)).rejects.toMatchObject({ ...refusal, name: "StoreError" });
  const saver = endAfterTest(new RedisSaver(client));
  await expect(claim(saver)).rejects.toMatchObject(refusal);
  expect(await client.dbsize()).toBe(0);

  await client.call("hidden", "set", "maxmemory-policy", "volatile-lru");
  await saver.append({ ...(await claim(saver)), records: ["a"] });
  await (await openStore(url)).put(["n"], "k", {}, undefined, { ttl: 1 });
  expect(await client.info("keyspace")).toContain("expires=0,");
});

test("works for a user who has only its prefix, and names a missing permission before any write", async () => {
  const { url } = await forTest(startRedis());
  const admin = openClient(url);
  const rights = ["on", ">pw", "~perdure:*", "&perdure:*", "+@all", "-@dangerous"];
  await admin.call("acl", "setuser", "app", ...rights, "-zrem");
  const asApp = url.replace("//", "//app:pw@");
  await expect(openSaver(asApp)).rejects.toMatchObject(failure("STORAGE_FAILED", "assumeNoEviction"));
  await expect(openSaver(asApp, { assumeNoEviction: true })).rejects.toMatchObject(
    failure("STORAGE_FAILED", "ZREM"),
  );
  await admin.call("acl", "setuser", "app", "+zrem");
  const saver = await openSaver(asApp, { assumeNoEviction: true });
  await saver.append({ ...(await claim(saver)), records: ["a"], header: { status: "done" } });
  await saver.publish("channel", "hello");
  expect(await readLog(saver)).toEqual(["a"]);
});

test.for([
  ["a later layout", "STORAGE_TOO_NEW", (key, kind) => ["set", key, `perdure ${kind} 2`]],
  ["another mark", "STORAGE_FOREIGN", (key) => ["set", key, "mine"]],
  ["a mark of another type", "STORAGE_FOREIGN", (key) => ["lpush", key, "mine"]],
  ["keys without a mark", "STORAGE_FOREIGN", (key) => ["set", key.replace(/layout$/, "counter"), "7"]],
])("refuses %s with %s, and leaves it alone", async ([, code, command]) => {
  const client = openClient(redisUrl());
  for (const [kind, open] of Object.entries({ threads: openSaver, items: openStore })) {
    const prefix = newPrefix();
    await open(redisUrl(), { prefix });
    const [mark] = await keysOf(client, prefix);
    await client.del(mark);
    const [name, key, value] = command(mark, kind);
    await client.call(name, key, value);
    const before = [await keysOf(client, prefix), await client.dumpBuffer(key)];
    await expect(open(redisUrl(), { prefix })).rejects.toMatchObject({ code });
    expect([await keysOf(client, prefix), await client.dumpBuffer(key)]).toEqual(before);
  }
});

test("a saver that is already running stops writing once a later release has taken over", async () => {
  const [client, prefix] = [openClient(redisUrl()), newPrefix()];
  const saver = await openSaver(redisUrl(), { prefix });
  const marks = await keysOf(client, prefix);
  const start = await claim(saver);
  await client.mset(marks.flatMap((mark) => [mark, "perdure threads 2"]));
  await expect(saver.append({ ...start, records: ["a"] })).rejects.toMatchObject({ code: "STORAGE_TOO_NEW" });
});

test("prefixes and databases keep threads, items and messages apart", async () => {
  const { url } = await forTest(startRedis());
  const prefixes = ["a", "a:", "a*", "a?", "a{", "a\\007b", "a:{u0}", "a\0", "\ud800", "\ud801"];
  const places = [...prefixes.map((prefix) => [url, prefix]), [`${url}/1`, "a"]];
  const opened = await Promise.all(
    places.map(async ([at, prefix]) => {
      const [saver, heard] = [await openSaver(at, { prefix }), [] as string[]];
      await saver.subscribe("channel", (message) => heard.push(message));
      return { saver, heard, store: await openStore(at, { prefix }) };
    }),
  );
  for (const [n, { saver, store }] of opened.entries()) {
    await saver.append({ ...(await claim(saver)), records: [`${n}`] });
    await store.put(["n"], `${n}`, {});
    await saver.publish("channel", `${n}`);
  }
  for (const [n, { saver, store, heard }] of opened.entries()) {
    expect(await readLog(saver)).toEqual([`${n}`]);
    expect(await store.search([])).toMatchObject([{ key: `${n}` }]);
    await saver.publish("channel", "last");
    await expect.poll(() => heard).toEqual([`${n}`, "last"]);
  }
});

test("end and stop close what they opened, and leave the user's client open", async () => {
  const proxy = await forTest(startProxy(redisUrl()));
  const [client, prefix] = [openClient(proxy.url), newPrefix()];
  for (const saver of [new RedisSaver(client, { prefix }), await RedisSaver.fromUrl(proxy.url, { prefix })]) {
    await saver.subscribe("channel", () => {});
    await saver.end();
  }
  for (const store of [new RedisStore(client, { prefix }), await RedisStore.fromUrl(proxy.url, { prefix })]) {
    await store.put(["n"], "k", {});
    await store.stop();
  }
  await expect.poll(() => proxy.connections).toBe(1);
  expect(await client.ping()).toBe("PONG");
  expect(client.listenerCount("end") + client.listenerCount("error")).toBe(0);
});

test("the saver's own connections close with the user's client", async () => {
  const proxy = await forTest(startProxy(redisUrl()));
  const client = openClient(proxy.url);
  const saver = endAfterTest(new RedisSaver(client, { prefix: newPrefix() }));
  await saver.subscribe("channel", () => {});
  expect(proxy.connections).toBe(3);
  await Promise.all([client.quit(), once(client, "end")]);
  await expect(claim(saver)).rejects.toMatchObject({ code: "STORAGE_CLOSED" });
  await expect.poll(() => proxy.connections).toBe(0);
});

test("many savers share a client without a warning", async () => {
  const warn = vi.spyOn(process, "emitWarning");
  onTestFinished(() => warn.mockRestore());
  const client = openClient(redisUrl());
  const savers = Array.from({ length: 15 }, () =>
    endAfterTest(new RedisSaver(client, { prefix: newPrefix() })),
  );
  await Promise.all(savers.map((saver) => saver.setup()));
  expect(warn).not.toHaveBeenCalled();
});
