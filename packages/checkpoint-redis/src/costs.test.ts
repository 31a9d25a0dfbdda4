import { type RestartableServer, startRedis } from "@perdure/test-servers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { claim, keysOf, newPrefix, openClient, openSaver, openStore } from "../test/scratch.ts";

let server: RestartableServer;
beforeAll(async () => {
  server = await startRedis({ args: ["--appendonly", "no"] });
});
afterAll(() => server?.stop());

const range = (length: number) => Array.from({ length }, (_, n) => n);

/** How many scripts the work calls, and how many commands those run. */
async function costOf(work: () => Promise<unknown>): Promise<{ scripts: number; commands: number }> {
  const admin = openClient(server.url);
  await admin.config("RESETSTAT");
  await work();
  const counts = [...(await admin.info("commandstats")).matchAll(/cmdstat_(\w+):calls=(\d+)/g)];
  const total = (wanted: boolean) =>
    counts.reduce((sum, [, name, calls]) => sum + ((name === "evalsha") === wanted ? Number(calls) : 0), 0);
  return { scripts: total(true), commands: total(false) };
}

test("a step is one script call, and threads that are ready together share calls", async () => {
  const saver = await openSaver(server.url, { prefix: newPrefix() });
  const [first, ...others] = await Promise.all(range(201).map((n) => claim(saver, `${n}`)));
  const append = (start) => saver.append({ ...start, records: ["a"] });
  expect(await costOf(() => append(first))).toMatchObject({ scripts: 1 });
  expect((await costOf(() => Promise.all(others.map(append)))).scripts).toBeLessThanOrEqual(2);
});

test("polling, listing and loading cost no more among twenty times the threads", async () => {
  const costs = [];
  for (const size of [400, 8000]) {
    const saver = await openSaver(server.url, { prefix: newPrefix() });
    const finish = async (id: string, header) =>
      saver.append({ ...(await claim(saver, id)), records: ["a"], header, release: { mailSeen: 0 } });
    await Promise.all(range(size).map((n) => finish(`asleep-${n}`, { wakeAt: 1e15 })));
    const idle = await costOf(() => saver.list({ due: true, limit: 10 }));
    expect(idle.scripts).toBe(1);
    await Promise.all(range(size).map((n) => finish(`due-${n}`, { wakeAt: 5 })));
    await finish("rare", { status: "rare" });
    const { cursor } = await saver.list({ due: true, limit: size / 2 });
    costs.push([
      idle,
      await costOf(() => saver.list({ due: true, limit: 20, cursor })),
      await costOf(() => saver.list({ status: "rare", orderBy: "updatedAt", limit: 20 })),
      await costOf(() => saver.list({ updatedBefore: 1, limit: 20 })),
      await costOf(() => claim(saver, "rare")),
    ]);
  }
  for (const [at, small] of costs[0].entries())
    expect(costs[1][at].commands).toBeLessThan(small.commands * 1.5);
});

test("a listing whose matches lie far apart finds them all, in order", async () => {
  const saver = await openSaver(server.url, { prefix: newPrefix() });
  await Promise.all(
    range(6000).map((n) => saver.setMetadata({ threadId: `${n}`, set: { all: 1, rare: n % 1000 } })),
  );
  const all = (await saver.list({ limit: Infinity })).threads;
  const matches = all.filter(({ metadata }) => metadata.rare === 999);
  expect([all.length, matches.length]).toEqual([6000, 6]);
  const query = { metadata: { all: 1, rare: 999 }, limit: 5 };
  expect((await saver.list(query)).threads).toEqual(matches.slice(0, 5));
  expect((await saver.list({ ...query, direction: "backward" })).threads).toEqual(
    matches.reverse().slice(0, 5),
  );
});

test("entries with a prefix are found cheaply, be they few or most", async () => {
  const saver = await openSaver(server.url, { prefix: newPrefix() });
  const putEntries = [...range(20_000).map((n) => `used:${n}`), "mail:1"].map((key) => ({ key, value: "v" }));
  await saver.append({ ...(await claim(saver)), records: ["a"], putEntries });
  for (const [prefix, key] of [
    ["mail:", "mail:1"],
    ["used:", "used:0"],
  ]) {
    const read = async () =>
      expect(await saver.readEntries({ threadId: "thread", prefix, limit: 1 })).toMatchObject([{ key }]);
    expect((await costOf(read)).commands).toBeLessThan(10);
  }
});

test("a scan and a listing of namespaces cost the same whatever lies outside their prefix", async () => {
  const store = await openStore(server.url, { prefix: newPrefix() });
  const look = () => Promise.all([store.search(["m"]), store.listNamespaces({ prefix: ["m"] })]);
  await store.put(["m", "n"], "k", {});
  await look();
  const alone = await costOf(look);
  await store.batch(
    range(3000).map((n) => ({ namespace: [n % 2 ? "a" : "mm", `${n}`], key: "k", value: {} })),
  );
  expect(await costOf(look)).toEqual(alone);
});

test("walks go on past thousands of items that fail the filter or have expired", async () => {
  const store = await openStore(server.url, { prefix: newPrefix() });
  const many = range(3000).map((n) => ({ namespace: ["a"], key: `${n}`, value: { v: "no" }, ttl: 1 / 60 }));
  await store.batch([...many, { namespace: ["b"], key: "k", value: { v: "yes" } }]);
  expect(await store.search([], { filter: { v: "yes" } })).toMatchObject([{ key: "k" }]);
  await expect.poll(() => store.listNamespaces(), { timeout: 20_000, interval: 200 }).toEqual([["b"]]);
  expect(await store.search([])).toMatchObject([{ key: "k" }]);
});

test("deleting threads and items leaves only marks and counters", async () => {
  const prefix = newPrefix();
  const [saver, store] = [await openSaver(server.url, { prefix }), await openStore(server.url, { prefix })];
  await saver.post({ threadId: "thread", key: "k", value: "v", create: { graph: "g" } });
  await saver.setMetadata({ threadId: "thread", set: Object.fromEntries(range(5000).map((n) => [n, n])) });
  const start = await claim(saver);
  await saver.append({ ...start, records: range(20_000).map(String), header: { version: 0.1, wakeAt: -1 } });
  await saver.delete({ ...start, mail: 1 });
  await saver.release({ ...(await claim(saver, "blank")), mailSeen: 0, header: { status: "gone" } });
  await store.put(["a", "b"], "k", {}, undefined, { ttl: 1 });
  await store.delete(["a", "b"], "k");
  const keys = await keysOf(openClient(server.url), prefix);
  expect(new Set(keys.map((key) => key.split("}:")[1]))).toEqual(new Set(["layout", "counter"]));
});

test("numbers keep every digit, and due threads sort by them", async () => {
  const saver = await openSaver(server.url, { prefix: newPrefix() });
  const times = [-Number.MAX_VALUE, -2.5, -Number.MIN_VALUE, 0, 0.1 + 0.2, 1e12 + 0.001, 1e12 + 0.002];
  for (const [n, wakeAt] of [...times.entries()].reverse()) {
    const header = { wakeAt, version: 2 ** 53 - n };
    await saver.append({
      ...(await claim(saver, `${n}`)),
      records: ["a"],
      header,
      release: { mailSeen: 2 ** 53 - 1 },
    });
  }
  let cursor: string | undefined;
  for (const [n, wakeAt] of times.entries()) {
    const page = await saver.list({ due: true, limit: 1, cursor });
    expect(page.threads).toMatchObject([{ wakeAt, version: 2 ** 53 - n }]);
    expect((await saver.list({ version: 2 ** 53 - n, limit: 9 })).threads).toEqual(page.threads);
    ({ cursor } = page);
  }
});
