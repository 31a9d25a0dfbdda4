export { RedisSaver } from "./redis-saver.ts";
export { RedisStore, type RedisStoreOptions } from "./redis-store.ts";
export type { RedisClient } from "./server/clients.ts";
export type { RedisOptions, RedisUrlOptions } from "./server/options.ts";
