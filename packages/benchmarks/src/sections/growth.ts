import type { Schedule } from "../jobs/rounds.ts";
import type { Timing } from "../jobs/time-workload.ts";
import { divide, figure, kilobytes } from "../report/format.ts";
import type { StorageName } from "../storage/storages.ts";
import { GROWTH_WORKLOADS } from "../workloads/workloads.ts";
import { type Row, rowOf, type Section, WORKLOAD_COLUMNS } from "./section.ts";

const SCHEDULE: Schedule = { warmUp: { rounds: 1, ms: 400 }, timed: { rounds: 3, ms: 100 } };

/** Memory shows growth that the time of a sync would hide, and SQLite shows the bytes. */
const STORAGE_NAMES: readonly StorageName[] = ["memory", "sqlite"];

interface GrowthRow extends Row {
  readonly perdure: Timing | undefined;
  readonly perdureTenfold: Timing | undefined;
  /** The time per unit at ten times the size, over that at the usual size. */
  readonly growth: number | undefined;
  readonly langgraph: Timing | undefined;
}

export const growth: Section<GrowthRow> = {
  name: "growth",
  heading: "Growth: median µs per unit, at the usual size and at ten times it",
  rowNames: GROWTH_WORKLOADS.map(({ name }) => name),
  columns: [
    ...WORKLOAD_COLUMNS,
    { heading: "Perdure", align: "right", cell: (row) => figure(row.perdure?.microseconds) },
    { heading: "At 10×", align: "right", cell: (row) => figure(row.perdureTenfold?.microseconds) },
    { heading: "Growth", align: "right", cell: (row) => figure(row.growth, "×") },
    { heading: "Stored", align: "right", cell: (row) => kilobytes(row.perdure?.bytes) },
    { heading: "Stored at 10×", align: "right", cell: (row) => kilobytes(row.perdureTenfold?.bytes) },
    { heading: "LangGraph.js", align: "right", cell: (row) => figure(row.langgraph?.microseconds) },
    { heading: "It stored", align: "right", cell: (row) => kilobytes(row.langgraph?.bytes) },
  ],
  async *measure(runner) {
    const schedule = runner.schedule(SCHEDULE);
    for (const workload of GROWTH_WORKLOADS) {
      for (const storage of STORAGE_NAMES) {
        if (!runner.wants(workload.name, storage)) continue;
        const cell = { workload, storage, size: runner.size(workload.size) };
        const perdure = await runner.time("perdure", cell, schedule);
        const perdureTenfold = await runner.time("perdure", { ...cell, size: cell.size * 10 }, schedule);
        const compared =
          !workload.perdureOnly && (!workload.slowOnLangGraph || runner.options.side === "langgraph");
        const langgraph = compared ? await runner.time("langgraph", cell, schedule) : undefined;
        const factor = divide(perdureTenfold?.microseconds, perdure?.microseconds);
        yield { ...rowOf(cell), perdure, perdureTenfold, growth: factor, langgraph };
      }
    }
  },
};
