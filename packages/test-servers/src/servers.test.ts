import { Cluster, Redis } from "ioredis";
import { Client } from "pg";
import { describe, expect, it, onTestFinished } from "vitest";
import {
  postgresUrl,
  redisUrl,
  startPgBouncer,
  startPostgres,
  startRedis,
  startRedisCluster,
} from "./index.ts";

async function started(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

async function sql(url, text) {
  const client = new Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

async function command(url, ...args) {
  const client = new Redis(url, { retryStrategy: () => null }).on("error", () => {});
  return client.call(...args).finally(() => client.disconnect());
}

describe("the shared servers", () => {
  it("are a UTF-8 Postgres and a Redis that evicts nothing", async () => {
    expect(await sql(postgresUrl(), "show server_encoding")).toEqual([{ server_encoding: "UTF8" }]);
    expect(await command(redisUrl(), "INFO", "memory")).toContain("maxmemory_policy:noeviction");
  });
});

describe("a server of a test's own", () => {
  it("is a Postgres with the given settings, which keeps its data through a restart and a crash", async () => {
    const { url, restart, stop } = await started(startPostgres({ settings: { work_mem: "7MB" } }));
    expect(await sql(url, "select current_setting('fsync') f, current_setting('work_mem') w")).toEqual([
      { f: "on", w: "7MB" },
    ]);
    await sql(url, "create table kept as select 1 n; create unlogged table fragile as select 1 n");
    const counts =
      "select (select count(*)::int from kept) kept, (select count(*)::int from fragile) fragile";
    await restart({ whileDown: () => expect(sql(url, "select")).rejects.toThrow("ECONNREFUSED") });
    expect(await sql(url, counts)).toEqual([{ kept: 1, fragile: 1 }]);
    await restart({ crash: true });
    expect(await sql(url, counts)).toEqual([{ kept: 1, fragile: 0 }]);
    await stop();
    await expect(sql(url, "select")).rejects.toThrow("ECONNREFUSED");
  });

  it.each(["redis", "valkey"])("is a %s that keeps its data through a crash", async (program) => {
    const { url, restart } = await started(startRedis({ program }));
    const before = await command(url, "INFO", "server");
    expect(before.includes("valkey_version")).toBe(program === "valkey");
    await command(url, "SET", "a", "1");
    await restart({ crash: true });
    expect(await command(url, "GET", "a")).toBe("1");
    expect(await command(url, "INFO", "server")).not.toContain(/run_id:\w+/.exec(before)[0]);
  });

  it("says why it could not start", async () => {
    await expect(startRedis({ args: ["--no-such-option", "1"] })).rejects.toThrow(/no-such-option/);
  });

  it("is a PgBouncer that shares three server connections among its clients", async () => {
    const { url } = await started(startPgBouncer(postgresUrl()));
    const ask = () => sql(url, "select pg_backend_pid() pid, pg_sleep(0.01)");
    const rows = (await Promise.all(Array.from({ length: 12 }, ask))).flat();
    expect(new Set(rows.map(({ pid }) => pid)).size).toBeLessThanOrEqual(3);
  });

  it("is a cluster that spreads keys over three masters", async () => {
    const { nodes } = await started(startRedisCluster());
    const cluster = new Cluster(nodes);
    onTestFinished(() => cluster.disconnect());
    await Promise.all(Array.from({ length: 30 }, (_, n) => cluster.set(`key${n}`, n)));
    const sizes = await Promise.all(nodes.map(({ url }) => command(url, "DBSIZE")));
    expect(sizes.map((size) => size > 0)).toEqual([true, true, true]);
  });
});
