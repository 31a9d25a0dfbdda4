import { startPostgres } from "./postgres.ts";
import { requireProgram } from "./programs/require-program.ts";
import { PGVECTOR, pgBouncerProgram, valkeyProgram } from "./programs/server-programs.ts";
import { startRedis } from "./redis.ts";
import { POSTGRES_VARIABLE, REDIS_VARIABLE } from "./shared.ts";
import { allOrNone, stopAll } from "./together.ts";

// No test crashes the shared servers, so they need not wait for the disk.
const SHARED = {
  [POSTGRES_VARIABLE]: () => startPostgres({ settings: { max_connections: 300, fsync: "off" } }),
  [REDIS_VARIABLE]: () => startRedis({ args: ["--appendfsync", "no"] }),
};

/** Vitest's global setup: starts each shared server that the environment does not name already. */
export async function setup(): Promise<() => Promise<void>> {
  // Installed here, so that no test's time limit covers a download. If that fails, the tests that need them say so.
  await Promise.allSettled([
    pgBouncerProgram(),
    valkeyProgram(),
    process.env[POSTGRES_VARIABLE] ? undefined : requireProgram(PGVECTOR),
  ]);
  const missing = Object.entries(SHARED).filter(([variable]) => !process.env[variable]);
  const servers = await allOrNone(
    missing.map(async ([variable, start]) => {
      const server = await start();
      process.env[variable] = server.url;
      return server;
    }),
  );
  return async () => {
    for (const [variable] of missing) delete process.env[variable];
    await stopAll(servers);
  };
}
