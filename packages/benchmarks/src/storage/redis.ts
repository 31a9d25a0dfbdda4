import assert from "node:assert/strict";
import { startRedis } from "@perdure/test-servers";
import { lastingStore, type Storage } from "./storage.ts";

/** Only Perdure runs on these, as LangGraph.js's Redis saver needs modules. This one syncs every write. */
export const syncedRedis: Storage = {
  title: "Redis, synced",
  startServer: () => startRedis(),
  async create(side, url) {
    assert.equal(side, "perdure");
    const [{ RedisSaver }, { Redis }] = await Promise.all([
      import("@perdure/checkpoint-redis"),
      import("ioredis"),
    ]);
    return lastingStore(
      async () => {
        const saver = await RedisSaver.fromUrl(url);
        return { saver, close: () => saver.end() };
      },
      async () => {
        const client = new Redis(url);
        const used = async (): Promise<number> =>
          Number(/used_memory:(\d+)/.exec(await client.info("memory"))?.[1]);
        const before = await used();
        await client.flushall("SYNC");
        const freed = before - (await used());
        await client.quit();
        return freed;
      },
    );
  },
};

/** Syncs once a second, which is Redis's default for its append-only file. */
export const redis: Storage = {
  ...syncedRedis,
  title: "Redis",
  startServer: () => startRedis({ args: ["--appendfsync", "everysec"] }),
};
