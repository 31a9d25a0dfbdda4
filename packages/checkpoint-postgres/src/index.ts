export type { PostgresOptions } from "./database/options.ts";
export { PostgresSaver } from "./saver/postgres-saver.ts";
