import { memory } from "./memory.ts";
import { noSaver } from "./no-saver.ts";
import { postgres } from "./postgres.ts";
import { redis } from "./redis.ts";
import { sqlite } from "./sqlite.ts";
import type { Storage } from "./storage.ts";

export type StorageName = "none" | "memory" | "sqlite" | "postgres" | "redis";

export const STORAGES: Record<StorageName, Storage> = { none: noSaver, memory, sqlite, postgres, redis };
