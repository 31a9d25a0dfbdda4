import { STEPS_PER_RUN } from "../jobs/background-runs.ts";
import type { Schedule } from "../jobs/rounds.ts";
import { figure, verdict } from "../report/format.ts";
import type { Runner } from "../runner.ts";
import { dropSchema, newSchemaName } from "../storage/postgres.ts";
import type { Row, Section } from "./section.ts";

const THROUGHPUT: Schedule = { warmUp: { rounds: 1, ms: 3000 }, timed: { rounds: 3, ms: 3000 } };
const LATENCY: Schedule = { warmUp: { rounds: 50, ms: 0 }, timed: { rounds: 200, ms: 0 } };
const RUNS = 1000;
const SLEEPERS = 100_000;
const IDLE_MS = 10_000;
const MAX_LATENCY_MS = 20;
/** What counts as not noticeable, over a worker with no sleeping run. */
const MAX_IDLE_GROWTH = { cpuPercent: 0.5, heapMegabytes: 1 };

const DISPATCHERS = [
  { dispatcher: "In-process", server: undefined, target: 5 },
  { dispatcher: "BullMQ on Redis", server: "redis", target: 2 },
  { dispatcher: "BullMQ on Postgres", server: "postgres", target: 2 },
] as const;

interface BackgroundRow extends Row {
  readonly dispatcher: string;
  readonly perdure: number;
  readonly unit: string;
  /** What it is compared with. */
  readonly beside?: string;
  readonly target: string;
}

async function* throughput(runner: Runner, postgres: string): AsyncIterable<Omit<BackgroundRow, "name">> {
  const request = {
    postgres,
    queue: undefined,
    size: runner.size(RUNS),
    schedule: runner.schedule(THROUGHPUT),
  };
  const dbos = await runner.workers.run("langgraph", "dbosThroughput", request);
  for (const { dispatcher, server, target } of DISPATCHERS) {
    const queue = server && (await runner.place(server));
    const perdure = await runner.workers.run(
      "perdure",
      "perdureThroughput",
      { ...request, queue },
      runner.profileFlags(`background-${server ?? "in-process"}`),
    );
    const beside = `${figure(perdure / dbos, "×")} DBOS's ${figure(dbos)}`;
    yield {
      title: `Runs a second, of ${STEPS_PER_RUN} steps each`,
      dispatcher,
      perdure,
      unit: "",
      beside,
      target: `${target}×`,
      met: perdure / dbos >= target,
    };
  }
}

async function* latency(runner: Runner, postgres: string): AsyncIterable<Omit<BackgroundRow, "name">> {
  for (const { dispatcher, server } of DISPATCHERS) {
    const queue = server && (await runner.place(server));
    const perdure = await runner.workers.run("perdure", "startLatency", {
      postgres,
      queue,
      size: 1,
      schedule: runner.schedule(LATENCY),
    });
    yield {
      title: "From start() to the first step",
      dispatcher,
      perdure,
      unit: " ms",
      target: `under ${MAX_LATENCY_MS} ms`,
      met: perdure < MAX_LATENCY_MS,
    };
  }
}

async function* idle(runner: Runner, postgres: string): AsyncIterable<Omit<BackgroundRow, "name">> {
  const request = { postgres, queue: undefined, schema: newSchemaName(), schedule: LATENCY };
  const look = { ...request, size: runner.size(IDLE_MS) };
  const empty = await runner.workers.run("perdure", "idleCost", look);
  const count = await runner.workers.run("perdure", "addSleepers", {
    ...request,
    size: runner.options.quick ? 10 : SLEEPERS,
  });
  const full = await runner.workers.run("perdure", "idleCost", look);
  await dropSchema(postgres, request.schema);
  for (const [what, field, unit] of [
    ["CPU", "cpuPercent", "%"],
    ["heap", "heapMegabytes", " MB"],
  ] as const) {
    const most = empty[field] + MAX_IDLE_GROWTH[field];
    yield {
      title: `An idle worker's ${what}, with ${figure(count)} runs asleep`,
      dispatcher: DISPATCHERS[0].dispatcher,
      perdure: full[field],
      unit,
      beside: `${figure(empty[field], unit)} with none`,
      target: `${figure(most, unit)} or less`,
      met: full[field] <= most,
    };
  }
}

const MEASURES = { "background-runs": throughput, "start-latency": latency, "idle-worker": idle };

export const background: Section<BackgroundRow> = {
  name: "background",
  heading: "Background runs on Postgres",
  rowNames: Object.keys(MEASURES),
  columns: [
    { heading: "Measure", align: "left", cell: (row) => row.title },
    { heading: "Dispatcher", align: "left", cell: (row) => row.dispatcher },
    { heading: "Perdure", align: "right", cell: (row) => figure(row.perdure, row.unit) },
    { heading: "Compared", align: "right", cell: (row) => row.beside ?? "" },
    { heading: "Target", align: "right", cell: (row) => row.target },
    { heading: "Result", align: "left", cell: (row) => verdict(row.met) },
  ],
  async *measure(runner) {
    for (const [name, measure] of Object.entries(MEASURES)) {
      if (!runner.wants(name, "postgres") || !runner.wantsSide("perdure")) continue;
      for await (const row of measure(runner, await runner.place("postgres"))) yield { name, ...row };
    }
  },
};
