import { memory } from "./memory.ts";
import { noSaver } from "./no-saver.ts";
import { sqlite } from "./sqlite.ts";
import type { Storage } from "./storage.ts";

export type StorageName = "none" | "memory" | "sqlite";

export const STORAGES: Record<StorageName, Storage> = { none: noSaver, memory, sqlite };
