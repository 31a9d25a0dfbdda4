import { assertSynced, newDatabasePath, openSynced, removeDatabase } from "../storage/sqlite-file.ts";
import { increment } from "../workloads/graphs.ts";
import { clock, median, type Schedule, sample } from "./rounds.ts";

export interface LimitsRequest {
  /** How many operations make a round. */
  readonly size: number;
  readonly schedule: Schedule;
  readonly directory: string;
}

/** What this machine takes for something that no library can do without. */
export interface Limit {
  readonly title: string;
  readonly microseconds: number;
}

/** Each gives the µs per operation of one round. */
const LIMITS: Record<string, (request: LimitsRequest) => Promise<number>> = {
  async "a bare awaited step"({ size }) {
    const [microseconds] = await clock(size, async () => {
      let state = { count: 0 };
      while (state.count < size) state = { ...state, ...(await increment(state)) };
    });
    return microseconds;
  },
  // On a new file, as in the workloads.
  async "one synced SQLite insert"({ size, directory }) {
    const path = newDatabasePath(directory);
    const database = openSynced(path);
    // As `SqliteSaver` does, since a sync that makes the WAL longer costs more.
    database.pragma("wal_autocheckpoint = 128");
    database.exec("CREATE TABLE steps (id INTEGER PRIMARY KEY, state TEXT)");
    const insert = database.prepare("INSERT INTO steps (state) VALUES (?)");
    const [microseconds] = await clock(size, async () => {
      for (let count = 0; count < size; count++) insert.run(JSON.stringify({ count }));
    });
    assertSynced(database);
    database.close();
    removeDatabase(path);
    return microseconds;
  },
};

export async function measureLimits(request: LimitsRequest): Promise<Limit[]> {
  const limits: Limit[] = [];
  for (const [title, round] of Object.entries(LIMITS)) {
    limits.push({ title, microseconds: median(await sample(request.schedule, () => round(request))) });
  }
  return limits;
}
