import { redisUrl, startProxy, startRedis } from "@perdure/test-servers";
import { expect, test } from "vitest";
import {
  claim,
  endAfterTest,
  forTest,
  keysOf,
  newPrefix,
  openClient,
  openSaver,
  openStore,
  persist,
  readLog,
} from "../test/scratch.ts";
import { RedisSaver } from "./index.ts";

const UNAVAILABLE = { code: "STORAGE_UNAVAILABLE" };

test.for(["dropNextReply", "dropNextRequest"])(
  "after %s, a repeated append is written once",
  async (fault) => {
    const proxy = await forTest(startProxy(redisUrl()));
    const saver = await openSaver(proxy.url, { prefix: newPrefix() });
    const request = { ...(await claim(saver)), records: ["a", "b"], release: { mailSeen: 0 } };
    void proxy[fault]();
    await expect(saver.append(request)).rejects.toMatchObject(UNAVAILABLE);
    expect(await saver.append(request)).toEqual({ head: 2, mail: 0 });
    expect(await readLog(saver)).toEqual(["a", "b"]);
  },
);

test("calls that the user's client sends again after a lost reply get their first answer", async () => {
  const proxy = await forTest(startProxy(redisUrl()));
  const client = openClient(proxy.url).on("error", () => {});
  const saver = endAfterTest(new RedisSaver(client, { prefix: newPrefix() }));
  await saver.setMetadata({ threadId: "thread", set: {} });
  const losingReply = async (call) => (await Promise.all([proxy.dropNextReply("evalsha"), call()]))[1];
  const start = await losingReply(() => claim(saver));
  expect(await losingReply(() => saver.append({ ...start, records: ["a", "b"] }))).toEqual({
    head: 2,
    mail: 0,
  });
  const post = { threadId: "thread", key: "k", value: "v" };
  expect(await losingReply(() => saver.post(post))).toMatchObject({ posted: true, mail: 1 });
  await losingReply(() =>
    saver.compact({ ...start, head: 2, mail: 1, remove: [[1, 1]], put: [], snapshot: 2 }),
  );
  expect(await readLog(saver)).toEqual(["b"]);
});

test.for(["its own", "the user's"])("a call on %s connection gives up on silence", async (whose) => {
  const proxy = await forTest(startProxy(redisUrl()));
  const options = { prefix: newPrefix(), timeoutMs: 300 };
  const saver = await persist(async () =>
    whose === "its own"
      ? openSaver(proxy.url, options)
      : endAfterTest(new RedisSaver(openClient(proxy.url), options)),
  );
  const request = { ...(await persist(() => claim(saver))), records: ["a"] };
  proxy.goSilent();
  await expect(saver.append(request)).rejects.toMatchObject(UNAVAILABLE);
  await expect(saver.append(request)).rejects.toMatchObject(UNAVAILABLE);
  await expect(saver.renew([{ ...request, leaseMs: 1000 }])).rejects.toMatchObject(UNAVAILABLE);
  proxy.resume();
  expect(await persist(() => saver.append(request))).toEqual({ head: 1, mail: 0 });
  expect(await persist(() => readLog(saver))).toEqual(["a"]);
});

test("an answer that came while the process was busy is not taken for silence", async () => {
  const saver = await persist(() => openSaver(redisUrl(), { prefix: newPrefix(), timeoutMs: 500 }));
  const start = await persist(() => claim(saver));
  const append = saver.append({ ...start, records: ["a"] });
  await new Promise((resolve) => setImmediate(resolve));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
  expect(await append).toEqual({ head: 1, mail: 0 });
});

test("renew gets through while the connection that appends is blocked", async () => {
  const [client, prefix] = [openClient(redisUrl()), newPrefix()];
  const saver = endAfterTest(new RedisSaver(client, { prefix }));
  const start = await claim(saver);
  const blocked = client.blpop(`${prefix}:gate`, 0);
  const append = saver.append({ ...start, records: ["a"] });
  expect(await saver.renew([{ ...start, leaseMs: 1000 }])).toEqual([{ held: true, mail: 0 }]);
  await openClient(redisUrl()).lpush(`${prefix}:gate`, "open");
  await Promise.all([blocked, append]);
});

test.for(["redis", "valkey"] as const)("writers and listeners ride out a crash of %s", async (program) => {
  const server = await forTest(startRedis({ program }));
  const [saver, store] = [await openSaver(server.url), await openStore(server.url)];
  const heard: string[] = [];
  await saver.subscribe("channel", (message) => heard.push(message));
  await store.put(["n"], "k", { kept: true });
  const records = Array.from({ length: 30 }, (_, n) => `${n}`);
  let restarted: Promise<void> | undefined;
  await Promise.all(
    records.map(async (threadId) => {
      const start = await claim(saver, threadId);
      for (const [head, record] of records.entries()) {
        if (head === 10) restarted ??= server.restart({ crash: true });
        await persist(() => saver.append({ ...start, head, records: [record] }));
      }
    }),
  );
  await restarted;
  for (const threadId of records) expect(await readLog(saver, threadId)).toEqual(records);
  expect(await store.get(["n"], "k")).toMatchObject({ value: { kept: true } });
  await expect
    .poll(() => saver.publish("channel", "back").then(() => heard), { timeout: 20_000 })
    .toContain("back");
});

test("a full server writes nothing by halves, and still lets data be read and deleted", async () => {
  const { url } = await forTest(startRedis({ args: ["--maxmemory", "4mb", "--appendonly", "no"] }));
  const [saver, store] = [await openSaver(url), await openStore(url)];
  await store.put(["n"], "k", {});
  const start = await claim(saver);
  const records = Array.from({ length: 1500 }, () => "x".repeat(100));
  let head = 0;
  const fill = async () => {
    for (;;)
      ({ head } = await saver.append({
        ...start,
        head,
        records,
        header: { version: head + records.length },
      }));
  };
  await expect(fill()).rejects.toMatchObject({ code: "STORAGE_FULL" });
  await openClient(url).config("SET", "maxmemory", "2mb");
  expect(await readLog(saver)).toHaveLength(head);
  expect((await saver.list({ version: head, limit: 1 })).threads).toMatchObject([{ head }]);
  const [put, got] = await Promise.allSettled([store.put(["n"], "new", {}), store.get(["n"], "k")]);
  expect([put, got]).toMatchObject([{ reason: { code: "STORAGE_FULL" } }, { value: { key: "k" } }]);
  await store.delete(["n"], "k");

  const [appended, deleted] = await Promise.allSettled([
    saver.append({ ...start, head, records }),
    saver.delete({ ...start, mail: 0 }),
  ]);
  expect([appended, deleted]).toMatchObject([{ reason: { code: "STORAGE_FULL" } }, { status: "fulfilled" }]);
  expect(await readLog(saver)).toBeUndefined();
});

test("a replica is refused until it has become the master", async () => {
  const [master, replica] = await Promise.all([forTest(startRedis()), forTest(startRedis())]);
  const [saver, admin] = [await openSaver(replica.url), openClient(replica.url)];
  const { hostname, port } = new URL(master.url);
  await admin.replicaof(hostname, port);
  await expect(claim(saver)).rejects.toMatchObject(UNAVAILABLE);
  await admin.replicaof("NO", "ONE");
  expect(await persist(() => claim(saver))).toMatchObject({ head: 0 });
});

test.for([
  ["thread:bad", ["hset", "state", "{", "fence", ""], "STORAGE_DAMAGED"],
  ["log:bad", ["set", "text"], "STORAGE_FOREIGN"],
  ["entries:bad", ["set", "text"], "STORAGE_FOREIGN"],
])(
  "a spoilt key %s fails only its own thread's append, and that whole",
  async ([name, [command, ...args], code]) => {
    const [client, prefix] = [openClient(redisUrl()), newPrefix()];
    const saver = await openSaver(redisUrl(), { prefix });
    const starts = await Promise.all(["bad", ..."abcdefgh"].map((id) => claim(saver, id)));
    const key = (await keysOf(client, prefix)).find((found) => found.endsWith("thread:bad")) as string;
    await client.call(command, key.replace("thread:bad", name), ...args);
    const changes = { records: ["a"], putEntries: [{ key: "k", value: "v" }] };
    const [bad, ...others] = await Promise.allSettled(
      starts.map((start) => saver.append({ ...start, ...changes })),
    );
    expect(bad).toMatchObject({ reason: { code } });
    for (const other of others) expect(other.status).toBe("fulfilled");
    expect(await client.hmget(key, "head", "entry:k")).toEqual(["0", null]);
    expect(await client.type(key.replace("thread:bad", "log:bad"))).not.toBe("zset");
  },
);

test("does not give a large append up because a small call waits behind it", async () => {
  const { url } = await forTest(startRedis());
  const saver = await openSaver(url, { timeoutMs: 500 });
  const start = await claim(saver);
  // The pause stands for a slow network: longer than a small call may take, and far shorter than this append may.
  await openClient(url).client("PAUSE", 1500, "ALL");
  const append = saver.append({ ...start, records: ["x".repeat(16_000_000)] });
  const read = saver.read({ threadId: "other", limit: 1 });
  expect(await Promise.allSettled([append, read])).toEqual([
    { status: "fulfilled", value: { head: 1, mail: 0 } },
    { status: "fulfilled", value: undefined },
  ]);
});
