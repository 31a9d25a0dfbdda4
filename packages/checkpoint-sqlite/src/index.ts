export { SqliteSaver, type SqliteSaverOptions } from "./sqlite-saver.ts";
export { SqliteStore, type SqliteStoreOptions } from "./store/sqlite-store.ts";
