import { setTimeout as sleep } from "node:timers/promises";
import { PostgresSaver } from "@perdure/checkpoint-postgres";
import { RedisSaver } from "@perdure/checkpoint-redis";
import { startPgBouncer, startPostgres, startProxy, startRedis } from "@perdure/test-servers";
import { describe, expect, onTestFinished, test } from "vitest";
import { collect } from "../support/async.ts";
import { loop, onThread } from "../support/graphs.ts";

const THREADS = 20;
const STEPS = 40;

function stoppedWithTest(server) {
  onTestFinished(() => server.stop());
  return server;
}

const openPostgres = (url) => PostgresSaver.fromConnString(url);
const setUps = {
  Postgres: { start: startPostgres, open: openPostgres },
  "Postgres behind PgBouncer": {
    start: startPostgres,
    open: async (url) => openPostgres(stoppedWithTest(await startPgBouncer(url)).url),
  },
  Redis: { start: startRedis, open: (url) => RedisSaver.fromUrl(url) },
};

/** Runs many threads at once. One of them sets off each fault at its step, while the others are committing. */
async function runThrough(saver, faults) {
  onTestFinished(() => saver.end());
  const [ran, struck] = [[], []];
  const graph = loop(
    STEPS,
    async ({ count }, { configurable }) => {
      ran.push(`${configurable.thread_id} ${count}`);
      if (configurable.thread_id === "0" && faults[count]) struck.push(faults[count]());
      // Keeps the threads out of step, so that a fault finds their commits at every stage.
      await sleep(Number(configurable.thread_id) % 3);
      return { log: [count] };
    },
    { checkpointer: saver },
  );
  const configs = Array.from({ length: THREADS }, (_, id) => onThread(`${id}`, { recursionLimit: STEPS }));
  const outputs = await Promise.all(configs.map((config) => graph.invoke({}, config)));
  await Promise.all(struck);

  const log = Array.from({ length: STEPS }, (_, step) => step);
  expect(struck).toHaveLength(Object.keys(faults).length);
  expect([ran.length, new Set(ran).size]).toEqual([THREADS * STEPS, THREADS * STEPS]);
  for (const [id, config] of configs.entries()) {
    expect(outputs[id].log).toEqual(log);
    const history = await collect(graph.getStateHistory(config));
    expect(history.map(({ metadata }) => metadata.step)).toEqual([STEPS, ...log.toReversed(), -1]);
    expect(history[0].values.log).toEqual(log);
  }
}

describe.each(Object.entries(setUps))("on %s, runs lose and double nothing", (_name, { start, open }) => {
  test.each([false, true])("when the server restarts, with crash %s", async (crash) => {
    const server = stoppedWithTest(await start());
    await runThrough(await open(server.url), { 10: () => server.restart({ crash }) });
  });

  test("when connections, requests and replies are dropped", async () => {
    const proxy = stoppedWithTest(await startProxy(stoppedWithTest(await start()).url));
    await runThrough(await open(proxy.url), {
      2: () => proxy.dropNextReply(),
      10: () => proxy.dropConnections(),
      18: () => proxy.dropNextRequest(),
      26: () => proxy.dropNextReply(),
    });
  });
});
