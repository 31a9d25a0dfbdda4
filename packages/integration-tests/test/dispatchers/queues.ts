import { BullMQDispatcher } from "@perdure/queue-bullmq";
import { postgresUrl, redisUrl, startPostgres, startRedis } from "@perdure/test-servers";
import { Redis } from "ioredis";
import { Client } from "pg";
import { onTestFinished } from "vitest";

async function onRedis(url, prefix, work) {
  const client = new Redis(url);
  try {
    const keys = [];
    for await (const page of client.scanStream({ match: `${prefix}:*`, count: 10_000 })) keys.push(...page);
    return await work(client, [...new Set(keys)]);
  } finally {
    client.disconnect();
  }
}

async function onPostgres(url, sql, prefix) {
  const client = new Client(url);
  await client.connect();
  return (await client.query(sql, [`${prefix}.`]).finally(() => client.end())).rows;
}

/** BullMQ's two backends. `jobs` and `empty` go to the server directly, past the dispatcher. */
export const queues = [
  {
    name: "BullMQ on Redis",
    driver: "ioredis",
    url: redisUrl,
    start: () => startRedis({ args: ["--appendonly", "no"] }),
    options: (url) => ({ redis: { host: new URL(url).hostname, port: Number(new URL(url).port) } }),
    /** Bytes of the request that finishes a job, and of none before it on a worker's connection. */
    finishing: "completed",
    jobs: (url, prefix) =>
      onRedis(url, prefix, (_, keys) =>
        keys.filter(
          (key) => !/:(meta|events|id|pc|marker|limiter|stalled|stalled-check|wait|prioritized)$/.test(key),
        ),
      ),
    empty: (url, prefix) => onRedis(url, prefix, (client, keys) => keys.length > 0 && client.del(keys)),
  },
  {
    name: "BullMQ on Postgres",
    driver: "pg",
    url: postgresUrl,
    start: () => startPostgres(),
    options: (url) => ({
      postgres: { connectionString: `${url}?options=-c%20work_mem%3D8MB`, schema: "own_queue" },
    }),
    finishing: "move_to_completed",
    jobs: (url, prefix) => onPostgres(url, "SELECT id FROM bullmq.job WHERE starts_with(queue, $1)", prefix),
    empty: (url, prefix) => onPostgres(url, "DELETE FROM bullmq.job WHERE starts_with(queue, $1)", prefix),
  },
];

export const newPrefix = () => `test-${crypto.randomUUID()}`;

/**
 * A queue of the test's own. `open(options, server)` makes one more dispatcher on it, as another process would have,
 * and `consume(overrides, dispatcher)` a consumer that notes what it gets. Both are ended with the test.
 */
export function ownQueue(queue, url = queue.url()) {
  const prefix = newPrefix();
  const open = (options = {}, server = url) => {
    const dispatcher = new BullMQDispatcher(server, { prefix, ...options });
    onTestFinished(() => dispatcher.close());
    return dispatcher;
  };
  const consume = async (overrides = {}, dispatcher = open()) => {
    const [handled, errors] = [[], []];
    const stop = await dispatcher.consume({
      graphs: ["a"],
      concurrency: 1,
      onError: (error) => errors.push(error),
      ...overrides,
      async handle(threadId) {
        handled.push(threadId);
        await overrides.handle?.(threadId);
      },
    });
    onTestFinished(stop);
    return { handled, errors, stop };
  };
  return {
    prefix,
    open,
    consume,
    jobs: () => queue.jobs(url, prefix),
    empty: () => queue.empty(url, prefix),
  };
}

export const ids = (count, name = "t") => Array.from({ length: count }, (_, index) => `${name}${index}`);

export const dispatchAll = (dispatcher, threadIds, job = {}) =>
  Promise.all(threadIds.map((threadId) => dispatcher.dispatch({ threadId, graph: "a", ...job })));

/** Generous, as it bounds only a failure. */
export const PATIENT = { timeout: 30_000, interval: 20 };
