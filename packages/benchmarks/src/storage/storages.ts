import { memory } from "./memory.ts";
import { noSaver } from "./no-saver.ts";
import { postgres } from "./postgres.ts";
import { redis, syncedRedis } from "./redis.ts";
import { sqlite } from "./sqlite.ts";
import type { Storage } from "./storage.ts";

export type StorageName = "none" | "memory" | "sqlite" | "postgres" | "redis" | "synced-redis";

export const STORAGES: Record<StorageName, Storage> = {
  none: noSaver,
  memory,
  sqlite,
  postgres,
  redis,
  "synced-redis": syncedRedis,
};
