import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import type { Dispatcher, DurableRuntime, Graphs } from "@perdure/durable";
import { withDbos } from "../libraries/dbos.ts";
import { dropSchema, newSchemaName } from "../storage/postgres.ts";
import { range } from "../workloads/sample-data.ts";
import { countWith } from "../workloads/tasks.ts";
import { liveHeap } from "./measure-heap.ts";
import { clock, median, type Schedule, sample } from "./rounds.ts";

export const STEPS_PER_RUN = 10;
const MONTH_MS = 30 * 24 * 60 * 60 * 1000;
const AT_ONCE = 1000;

export interface BackgroundRequest {
  readonly postgres: string;
  /** The server that BullMQ is on. With none, the dispatcher is the in-process one. */
  readonly queue: string | undefined;
  readonly size: number;
  readonly schedule: Schedule;
}

type Open = <Known extends Graphs>(graphs: Known) => Promise<DurableRuntime<Known>>;

/** Gives `use` a way to make runtimes, each with a saver and a dispatcher of its own, on one schema. */
async function withRuntimes<Result>(
  { postgres, queue }: BackgroundRequest,
  schema: string,
  use: (open: Open) => Promise<Result>,
): Promise<Result> {
  const [{ createRuntime }, { PostgresSaver }] = await Promise.all([
    import("@perdure/durable"),
    import("@perdure/checkpoint-postgres"),
  ]);
  const closers: (() => Promise<void>)[] = [];
  try {
    return await use(async (graphs) => {
      const checkpointer = PostgresSaver.fromConnString(postgres, { schema });
      const runtime = createRuntime({ graphs, checkpointer, dispatcher: await dispatcherOn(queue, schema) });
      closers.push(() => runtime.stop().then(() => checkpointer.end()));
      await checkpointer.setup();
      return runtime;
    });
  } finally {
    for (const close of closers) await close();
  }
}

async function dispatcherOn(url: string | undefined, prefix: string): Promise<Dispatcher | undefined> {
  return url === undefined
    ? undefined
    : new (await import("@perdure/queue-bullmq")).BullMQDispatcher(url, { prefix });
}

async function onNewSchema<Result>(
  request: BackgroundRequest,
  use: (open: Open) => Promise<Result>,
): Promise<Result> {
  const schema = newSchemaName();
  const result = await withRuntimes(request, schema, use);
  await dropSchema(request.postgres, schema);
  return result;
}

/** Starts `size` runs at once and awaits every result, in each round. Gives the median of runs a second. */
async function runsPerSecond(
  { size, schedule }: BackgroundRequest,
  run: () => Promise<number>,
): Promise<number> {
  const samples = await sample(schedule, async () => {
    const [microseconds, outputs] = await clock(size, () => Promise.all(range(size).map(run)));
    for (const output of outputs) assert.equal(output, STEPS_PER_RUN);
    return 1e6 / microseconds;
  });
  return median(samples);
}

export async function perdureThroughput(request: BackgroundRequest): Promise<number> {
  const { entrypoint, task } = await import("@perdure/functional");
  const count = entrypoint("count", countWith(task("increment", async (value: number) => value + 1)));
  return await onNewSchema(request, async (open) => {
    const runtime = await open({ count });
    await runtime.work();
    return await runsPerSecond(request, async () => (await runtime.start("count", STEPS_PER_RUN)).result());
  });
}

/** Through `startWorkflow` with no queue, which is DBOS's fastest way. */
export function dbosThroughput(request: BackgroundRequest): Promise<number> {
  return withDbos(
    request.postgres,
    (dbos) => {
      const increment = dbos.registerStep(async (value: number) => value + 1, { name: "increment" });
      const count = dbos.registerWorkflow(countWith(increment), { name: "count" });
      return async () => (await dbos.startWorkflow(count)(STEPS_PER_RUN)).getResult();
    },
    (run) => runsPerSecond(request, run),
  );
}

/** The median milliseconds from calling `start` on a runtime that takes no runs, to the first step on an idle worker. */
export async function startLatency(request: BackgroundRequest): Promise<number> {
  const { entrypoint } = await import("@perdure/functional");
  const stamp = entrypoint("stamp", (_: number) => performance.now());
  return await onNewSchema(request, async (open) => {
    const [caller, worker] = [await open({ stamp }), await open({ stamp })];
    await worker.work();
    const samples = await sample(request.schedule, async () => {
      await pause(5);
      const before = performance.now();
      return (await (await caller.start("stamp", 0)).result()) - before;
    });
    return median(samples);
  });
}

async function sleeperGraphs(): Promise<Graphs> {
  const [{ entrypoint }, { sleep }] = await Promise.all([
    import("@perdure/functional"),
    import("@perdure/durable"),
  ]);
  return { sleeper: entrypoint("sleeper", () => sleep(MONTH_MS)) };
}

/** Starts `size` runs that each sleep for a month, and waits until they all do. */
export function addSleepers(request: BackgroundRequest & { readonly schema: string }): Promise<number> {
  return withRuntimes(request, request.schema, async (open) => {
    const runtime = await open(await sleeperGraphs());
    await runtime.work();
    let started = 0;
    const keepStarting = async (): Promise<void> => {
      while (started++ < request.size)
        assert.equal((await (await runtime.start("sleeper", 0)).stopped()).status, "sleeping");
    };
    await Promise.all(range(AT_ONCE).map(keepStarting));
    return request.size;
  });
}

export interface IdleCost {
  /** Of one core. */
  readonly cpuPercent: number;
  readonly heapMegabytes: number;
}

/** What a new worker with nothing to do uses, over `size` milliseconds after a fifth of that. */
export function idleCost(request: BackgroundRequest & { readonly schema: string }): Promise<IdleCost> {
  return withRuntimes(request, request.schema, async (open) => {
    await (await open(await sleeperGraphs())).work();
    await pause(request.size / 5);
    const before = process.cpuUsage();
    await pause(request.size);
    const { user, system } = process.cpuUsage(before);
    return { cpuPercent: (user + system) / 10 / request.size, heapMegabytes: (await liveHeap()) / 2 ** 20 };
  });
}
