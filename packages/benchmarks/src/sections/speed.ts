import type { Schedule } from "../jobs/rounds.ts";
import type { Timing } from "../jobs/time-workload.ts";
import { divide, figure, verdict } from "../report/format.ts";
import type { StorageName } from "../storage/storages.ts";
import { SPEED_WORKLOADS } from "../workloads/workloads.ts";
import { type Row, rowOf, type Section, WORKLOAD_COLUMNS } from "./section.ts";

const SCHEDULE: Schedule = { warmUp: { rounds: 2, ms: 800 }, timed: { rounds: 5, ms: 300 } };

interface SpeedRow extends Row {
  readonly perdure: Timing | undefined;
  readonly langgraph: Timing | undefined;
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
    { heading: "LangGraph.js", align: "right", cell: (row) => figure(row.langgraph?.microseconds) },
    { heading: "Ratio", align: "right", cell: (row) => figure(row.ratio, "×") },
    { heading: "Target", align: "right", cell: (row) => figure(row.target, "×") },
    { heading: "Result", align: "left", cell: (row) => verdict(row.met) },
  ],
  async *measure(runner) {
    const schedule = runner.schedule(SCHEDULE);
    for (const workload of SPEED_WORKLOADS) {
      for (const [storage, target] of Object.entries(workload.targets) as [StorageName, number][]) {
        if (!runner.wants(workload.name, storage)) continue;
        const cell = { workload, storage, size: runner.size(workload.size) };
        const perdure = await runner.time("perdure", cell, schedule);
        const langgraph = await runner.time("langgraph", cell, schedule);
        const ratio = divide(langgraph?.microseconds, perdure?.microseconds);
        const met = ratio === undefined ? undefined : ratio >= target;
        yield { ...rowOf(cell), perdure, langgraph, ratio, target, met };
      }
    }
  },
};
