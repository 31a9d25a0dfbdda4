import type { Server } from "./process/launch.ts";

export async function stopAll(servers: readonly Server[]): Promise<void> {
  await Promise.all(servers.map((server) => server.stop()));
}

/** Waits for servers that are starting. If one fails, stops the others. */
export async function allOrNone<T extends Server>(starting: readonly Promise<T>[]): Promise<T[]> {
  const results = await Promise.allSettled(starting);
  const started = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  const failed = results.find((result) => result.status === "rejected");
  if (!failed) return started;
  await stopAll(started);
  throw failed.reason;
}
