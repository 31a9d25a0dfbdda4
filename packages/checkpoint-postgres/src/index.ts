export type { PostgresOptions } from "./database/options.ts";
export { PostgresSaver } from "./saver/postgres-saver.ts";
export { PostgresStore, type PostgresStoreOptions } from "./store/postgres-store.ts";
