export { InMemoryCache, type InMemoryCacheOptions } from "./in-memory-cache.ts";
export { InMemoryStore } from "./in-memory-store.ts";
export { MemorySaver } from "./memory-saver.ts";
