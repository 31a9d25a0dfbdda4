import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type AppendRequest, isTransient, type Saver } from "@perdure/checkpoint";
import { Redis, type RedisOptions } from "ioredis";
import { onTestFinished } from "vitest";
import { RedisSaver, RedisStore } from "../src/index.ts";

export function newPrefix(): string {
  return `test-${randomUUID()}`;
}

/** Stops a server or a proxy after the test. */
export async function forTest<Started extends { stop(): unknown }>(
  starting: Promise<Started>,
): Promise<Started> {
  const started = await starting;
  onTestFinished(async () => void (await started.stop()));
  return started;
}

export function endAfterTest(saver: RedisSaver): RedisSaver {
  onTestFinished(() => saver.end());
  return saver;
}

export async function openSaver(...args: Parameters<typeof RedisSaver.fromUrl>): Promise<RedisSaver> {
  return endAfterTest(await RedisSaver.fromUrl(...args));
}

export function openStore(...args: Parameters<typeof RedisStore.fromUrl>): Promise<RedisStore> {
  return forTest(RedisStore.fromUrl(...args));
}

export function openClient(url: string, options: RedisOptions = {}): Redis {
  const client = new Redis(url, options);
  onTestFinished(() => client.disconnect());
  return client;
}

export async function keysOf(client: Redis, prefix: string): Promise<string[]> {
  return (await client.scanStream({ match: `${prefix}*`, count: 10_000 }).toArray()).flat().sort();
}

/** Claims a thread, and gives what its next append starts from. */
export async function claim(saver: Saver, threadId = "thread"): Promise<Omit<AppendRequest, "records">> {
  const token = randomUUID();
  const { header } = await saver.claim({ threadId, token, leaseMs: 60_000 });
  return { threadId, token, generation: header.generation, head: header.head };
}

export async function readLog(saver: Saver, threadId = "thread"): Promise<string[] | undefined> {
  return (await saver.read({ threadId, limit: Infinity }))?.records.map(({ data }) => data);
}

/** Repeats a call while the storage is unavailable, as the engine does. */
export async function persist<Result>(call: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!isTransient(error)) throw error;
      await sleep(20);
    }
  }
}
