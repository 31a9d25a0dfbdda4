import type { Saver } from "@perdure/core";
import type { Side } from "../libraries/library.ts";
import { assertSynced, newDatabasePath, openSynced, removeDatabase } from "./sqlite-file.ts";
import { type Connection, lastingStore, type Storage } from "./storage.ts";

const CONNECT: Record<Side, (path: string) => Promise<Connection>> = {
  async perdure(path) {
    const { SqliteSaver } = await import("@perdure/checkpoint-sqlite");
    const saver = SqliteSaver.fromConnString(path);
    await saver.setup();
    return { saver, close: () => saver.end() };
  },
  async langgraph(path) {
    const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
    const saver = new SqliteSaver(openSynced(path));
    // Its set-up is not public, and runs on first use.
    await saver.getTuple({ configurable: { thread_id: "unused" } });
    return {
      saver: saver as unknown as Saver,
      async close() {
        // Read back last, to show that nothing the saver did has changed it.
        assertSynced(saver.db);
        saver.db.close();
      },
    };
  },
};

export const sqlite: Storage = {
  title: "SQLite",
  async create(side, directory) {
    const path = newDatabasePath(directory);
    return lastingStore(
      () => CONNECT[side](path),
      async () => removeDatabase(path),
    );
  },
};
