import type { Schedule } from "../jobs/rounds.ts";
import type { Timing } from "../jobs/time-workload.ts";
import { divide, figure, verdict } from "../report/format.ts";
import type { Cell, Runner } from "../runner.ts";
import { STORAGES, type StorageName } from "../storage/storages.ts";
import type { SpeedWorkload } from "../workloads/workload.ts";
import { SPEED_WORKLOADS } from "../workloads/workloads.ts";
import { type Row, rowOf, type Section, WORKLOAD_COLUMNS } from "./section.ts";

const SCHEDULE: Schedule = { warmUp: { rounds: 2, ms: 800 }, timed: { rounds: 5, ms: 300 } };

/** On a server, most of a fast round goes on making and dropping its storage, so warming up takes longer. */
const SERVER_SCHEDULE: Schedule = { warmUp: { rounds: 2, ms: 3000 }, timed: { rounds: 5, ms: 1500 } };

interface SpeedRow extends Row {
  readonly perdure: Timing | undefined;
  /** Who is on the other side, if not LangGraph.js on the same saver. */
  readonly against: string | undefined;
  readonly peer: Timing | undefined;
  readonly ratio: number | undefined;
  readonly target: number;
}

export const speed: Section<SpeedRow> = {
  name: "speed",
  heading: "Speed: median µs per unit",
  rowNames: SPEED_WORKLOADS.map(({ name }) => name),
  columns: [
    ...WORKLOAD_COLUMNS,
    { heading: "Perdure", align: "right", cell: (row) => figure(row.perdure?.microseconds) },
    {
      heading: "LangGraph.js",
      align: "right",
      cell: (row) => figure(row.peer?.microseconds, row.against && ` (${row.against})`),
    },
    { heading: "Ratio", align: "right", cell: (row) => figure(row.ratio, "×") },
    { heading: "Target", align: "right", cell: (row) => figure(row.target, "×") },
    { heading: "Result", align: "left", cell: (row) => verdict(row.met) },
  ],
  async *measure(runner) {
    for (const workload of SPEED_WORKLOADS) {
      for (const [storage, target] of Object.entries(workload.targets) as [StorageName, number][]) {
        if (!runner.wants(workload.name, storage)) continue;
        const cell = { workload, storage, size: runner.size(workload.size) };
        const schedule = runner.schedule(STORAGES[storage].startServer ? SERVER_SCHEDULE : SCHEDULE);
        const perdure = await runner.time("perdure", cell, schedule);
        const [against, peer] = await timePeer(runner, cell, schedule);
        const ratio = divide(peer?.microseconds, perdure?.microseconds);
        const met = ratio === undefined ? undefined : ratio >= target;
        yield { ...rowOf(cell), perdure, against, peer, ratio, target, met };
      }
    }
  },
};

async function timePeer(
  runner: Runner,
  cell: Cell & { workload: SpeedWorkload },
  schedule: Schedule,
): Promise<[against: string | undefined, timing: Timing | undefined]> {
  if (cell.storage === "redis" || cell.storage === "synced-redis") {
    return ["Postgres", await runner.time("langgraph", { ...cell, storage: "postgres" }, schedule)];
  }
  if (cell.storage === "postgres" && cell.workload.onDbos) {
    return ["DBOS", await runner.time("langgraph", cell, schedule, "dbos")];
  }
  return [undefined, await runner.time("langgraph", cell, schedule)];
}
