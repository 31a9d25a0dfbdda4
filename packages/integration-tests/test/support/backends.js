import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { MemorySaver } from "@perdure/checkpoint-memory";
import { PostgresSaver } from "@perdure/checkpoint-postgres";
import { RedisSaver } from "@perdure/checkpoint-redis";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { postgresUrl, redisUrl } from "@perdure/test-servers";
import { Redis } from "ioredis";
import { Client } from "pg";
import { intercept } from "./intercept.js";

/**
 * Every saver that the tests run on. This is plain JavaScript because child processes load it too.
 *
 * `create` makes an empty storage and gives its address, which is JSON if the backend is `shared` between
 * processes. `connect` opens one more saver on it. `disconnect` and `destroy` undo the two.
 */
export const backends = [
  {
    name: "memory",
    shared: false,
    create: async () => new MemorySaver(),
    connect: async (storage) => intercept(storage),
    disconnect: async () => {},
    destroy: async () => {},
  },
  {
    name: "sqlite",
    shared: true,
    create: async () => join(await mkdtemp(join(tmpdir(), "perdure-test-")), "threads.db"),
    connect: async (path) => SqliteSaver.fromConnString(path),
    disconnect: (saver) => saver.end(),
    destroy: (path) => rm(dirname(path), { recursive: true, force: true }),
  },
  {
    name: "postgres",
    shared: true,
    create: async () => `test_${crypto.randomUUID().replaceAll("-", "")}`,
    async connect(schema) {
      const saver = PostgresSaver.fromConnString(postgresUrl(), { schema });
      await saver.setup();
      return saver;
    },
    disconnect: (saver) => saver.end(),
    async destroy(schema) {
      const client = new Client(postgresUrl());
      await client.connect();
      await client.query(`DROP SCHEMA IF EXISTS ${schema} CASCADE`).finally(() => client.end());
    },
  },
  {
    name: "redis",
    shared: true,
    create: async () => `test-${crypto.randomUUID()}`,
    connect: (prefix) => RedisSaver.fromUrl(redisUrl(), { prefix }),
    disconnect: (saver) => saver.end(),
    async destroy(prefix) {
      const client = new Redis(redisUrl());
      try {
        for await (const keys of client.scanStream({ match: `${prefix}:*`, count: 10_000 })) {
          if (keys.length > 0) await client.unlink(keys);
        }
      } finally {
        client.disconnect();
      }
    },
  },
];
