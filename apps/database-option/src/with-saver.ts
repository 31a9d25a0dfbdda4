import type { BackedSaver, Saver } from "@perdure/checkpoint";
import { POSTGRES_URL, REDIS_URL } from "./option.ts";

/** Loads only the driver that is needed, since every command is a new process. */
async function openSaver(database: string, appName: string): Promise<BackedSaver> {
  if (POSTGRES_URL.test(database)) {
    const { PostgresSaver } = await import("@perdure/checkpoint-postgres");
    return PostgresSaver.fromConnString(database, { schema: appName });
  }
  if (REDIS_URL.test(database)) {
    const { RedisSaver } = await import("@perdure/checkpoint-redis");
    return await RedisSaver.fromUrl(database, { prefix: appName });
  }
  const { SqliteSaver } = await import("@perdure/checkpoint-sqlite");
  return SqliteSaver.fromConnString(database);
}

/** Opens a saver for the length of `use`. On a server, `appName` is its schema or prefix, so apps can share one. */
export async function withSaver<Result>(
  database: string,
  appName: string,
  use: (saver: Saver) => Promise<Result>,
): Promise<Result> {
  const saver = await openSaver(database, appName);
  try {
    // A wrong address is reported now, where a run would wait for the server to come back.
    await saver.setup();
    return await use(saver);
  } finally {
    await saver.end();
  }
}
