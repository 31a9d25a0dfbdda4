import { Redis } from "ioredis";
import { Client } from "pg";
import { dropSchema, newSchemaName } from "../storage/postgres.ts";
import { assertSynced, newDatabasePath, openSynced, removeDatabase } from "../storage/sqlite-file.ts";
import { increment } from "../workloads/graphs.ts";
import { clock, median, type Schedule, sample } from "./rounds.ts";

export const LIMITED_STORAGES = ["none", "sqlite", "postgres", "redis", "synced-redis"] as const;

export interface LimitRequest {
  readonly storage: (typeof LIMITED_STORAGES)[number];
  readonly place: string;
  /** How many operations make a round. */
  readonly size: number;
  readonly schedule: Schedule;
}

/** What this machine takes for something that no library can do without. */
export interface Limit {
  readonly title: string;
  readonly microseconds: number;
}

/** The µs of one operation, and what it was. Each round has new storage, as in the workloads. */
type Round = (place: string, size: number) => Promise<[microseconds: number, title: string]>;

async function timeEach(size: number, operation: (count: number) => unknown): Promise<number> {
  const [microseconds] = await clock(size, async () => {
    for (let count = 0; count < size; count++) await operation(count);
  });
  return microseconds;
}

function redisScript(title: string): Round {
  return async (url, size) => {
    const client = new Redis(url);
    const script = (await client.script("LOAD", "return redis.call('RPUSH', KEYS[1], ARGV[1])")) as string;
    const microseconds = await timeEach(size, (count) =>
      client.evalsha(script, 1, "steps", JSON.stringify({ count })),
    );
    const version = /redis_version:(\S+)/.exec(await client.info("server"))?.[1];
    await client.del("steps");
    await client.quit();
    return [microseconds, `${title} on Redis ${version}`];
  };
}

const ROUNDS: Record<LimitRequest["storage"], Round> = {
  none: async (_, size) => [await timeEach(size, (count) => increment({ count })), "a bare awaited step"],
  async sqlite(directory, size) {
    const path = newDatabasePath(directory);
    const database = openSynced(path);
    // As `SqliteSaver` does, since a sync that makes the WAL longer costs more.
    database.pragma("wal_autocheckpoint = 128");
    database.exec("CREATE TABLE steps (id INTEGER PRIMARY KEY, state TEXT)");
    const insert = database.prepare("INSERT INTO steps (state) VALUES (?)");
    const microseconds = await timeEach(size, (count) => insert.run(JSON.stringify({ count })));
    assertSynced(database);
    database.close();
    removeDatabase(path);
    return [microseconds, "one synced SQLite insert"];
  },
  async postgres(url, size) {
    const [client, schema] = [new Client(url), newSchemaName()];
    await client.connect();
    await client.query(`CREATE SCHEMA ${schema} CREATE TABLE steps (id integer PRIMARY KEY, state text)`);
    const insert = { name: "insert", text: `INSERT INTO ${schema}.steps VALUES ($1, $2)` };
    const microseconds = await timeEach(size, (count) =>
      client.query({ ...insert, values: [count, { count }] }),
    );
    const { rows } = await client.query("SHOW server_version");
    await client.end();
    await dropSchema(url, schema);
    return [microseconds, `one prepared insert on Postgres ${rows[0].server_version}`];
  },
  redis: redisScript("one script"),
  "synced-redis": redisScript("one synced script"),
};

export async function measureLimit({ storage, place, size, schedule }: LimitRequest): Promise<Limit> {
  let title = "";
  const samples = await sample(schedule, async () => {
    const round = await ROUNDS[storage](place, size);
    title = round[1];
    return round[0];
  });
  return { title, microseconds: median(samples) };
}
