import { join } from "node:path";
import type { Saver } from "@perdure/checkpoint";
import { PostgresSaver } from "@perdure/checkpoint-postgres";
import { RedisSaver } from "@perdure/checkpoint-redis";
import { SqliteSaver } from "@perdure/checkpoint-sqlite";
import { type RestartableServer, startPostgres, startRedis } from "@perdure/test-servers";
import Database from "better-sqlite3";
import { Client, type PoolClient } from "pg";

export type StorageName = "sqlite" | "postgres" | "redis";

/** The user's own table, for savers that have transactions. It has no constraint that could hide a second write. */
export interface Table {
  create(url: string): Promise<unknown>;
  insert(connection: unknown, mark: string): string | Promise<string>;
  marks(url: string): Promise<string[]>;
}

export interface Storage {
  /** Gives a server, or only the path of a file. */
  start(folder: string): Promise<RestartableServer | string>;
  open(url: string): Promise<Saver & { end(): Promise<void> }>;
  /** The server that BullMQ gets beside it. */
  startQueue(): Promise<RestartableServer>;
  readonly table?: Table;
}

const CREATE = "CREATE TABLE chaos_writes (mark TEXT NOT NULL)";
const SELECT = "SELECT mark FROM chaos_writes";

function onFile<Result>(path: string, use: (database: Database.Database) => Result): Result {
  const database = new Database(path);
  try {
    return use(database);
  } finally {
    database.close();
  }
}

async function query(url: string, sql: string): Promise<{ mark: string }[]> {
  const client = new Client(url);
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

export const STORAGES: Readonly<Record<StorageName, Storage>> = {
  sqlite: {
    start: async (folder) => join(folder, "threads.db"),
    open: async (path) => SqliteSaver.fromConnString(path),
    startQueue: startRedis,
    table: {
      create: async (path) => onFile(path, (database) => database.exec(CREATE)),
      insert(connection, mark) {
        (connection as Database.Database).prepare("INSERT INTO chaos_writes VALUES (?)").run(mark);
        return mark;
      },
      marks: async (path) => onFile(path, (database) => database.prepare(SELECT).pluck().all() as string[]),
    },
  },
  postgres: {
    start: () => startPostgres(),
    open: async (url) => PostgresSaver.fromConnString(url),
    startQueue: startPostgres,
    table: {
      create: (url) => query(url, CREATE),
      async insert(connection, mark) {
        await (connection as PoolClient).query("INSERT INTO chaos_writes VALUES ($1)", [mark]);
        return mark;
      },
      marks: async (url) => (await query(url, SELECT)).map(({ mark }) => mark),
    },
  },
  redis: { start: () => startRedis(), open: (url) => RedisSaver.fromUrl(url), startQueue: startRedis },
};
