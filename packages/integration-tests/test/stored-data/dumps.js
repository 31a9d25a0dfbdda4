import { execFileSync } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PostgresSaver, PostgresStore } from "@perdure/checkpoint-postgres";
import { RedisSaver, RedisStore } from "@perdure/checkpoint-redis";
import { SqliteSaver, SqliteStore } from "@perdure/checkpoint-sqlite";
import { postgresFolder, startPostgres, startRedis } from "@perdure/test-servers";
import { Redis } from "ioredis";
import { Client } from "pg";
import { STORE_OPTIONS } from "./sample.js";

/** For each database: how to `start` an empty one, `open` a saver and a store on it, `dump` it and `restore` it. */
export const databases = {
  "sqlite.db": {
    async start() {
      const folder = await mkdtemp(join(tmpdir(), "perdure-test-"));
      return { url: join(folder, "threads.db"), stop: () => rm(folder, { recursive: true }) };
    },
    open: (path) => [SqliteSaver.fromConnString(path), SqliteStore.fromConnString(path, STORE_OPTIONS)],
    dump: readFile,
    restore: writeFile,
  },
  "postgres.sql": {
    start: startPostgres,
    open: (url) => [PostgresSaver.fromConnString(url), PostgresStore.fromConnString(url, STORE_OPTIONS)],
    async dump(url) {
      const sql = execFileSync(join(await postgresFolder(), "pg_dump"), [
        "--inserts",
        "--no-owner",
        url,
      ]).toString();
      // The first is for psql alone, and older servers lack the second.
      return sql.replace(/^(\\(un)?restrict|SET transaction_timeout).*$/gm, "");
    },
    async restore(url, bytes) {
      const client = new Client(url);
      await client.connect();
      await client.query(bytes.toString()).finally(() => client.end());
    },
  },
  "redis.json": {
    start: startRedis,
    open: (url) => Promise.all([RedisSaver.fromUrl(url), RedisStore.fromUrl(url, STORE_OPTIONS)]),
    async dump(url) {
      const client = new Redis(url);
      const dumpKey = async (key) => [key, (await client.dumpBuffer(key)).toString("base64")];
      const pairs = await Promise.all((await client.keys("*")).map(dumpKey));
      await client.quit();
      return JSON.stringify(pairs);
    },
    async restore(url, bytes) {
      const client = new Redis(url);
      for (const [key, dump] of JSON.parse(bytes)) await client.restore(key, 0, Buffer.from(dump, "base64"));
      await client.quit();
    },
  },
};
