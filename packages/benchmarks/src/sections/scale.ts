import type { Schedule } from "../jobs/rounds.ts";
import { figure, verdict } from "../report/format.ts";
import type { StorageName } from "../storage/storages.ts";
import { type Row, SAVER_COLUMN, type Section } from "./section.ts";

const NAME = "many-threads";
const SCHEDULE: Schedule = { warmUp: { rounds: 100, ms: 500 }, timed: { rounds: 100, ms: 300 } };
const STORAGE_NAMES: readonly StorageName[] = ["memory", "sqlite", "postgres", "redis"];
const TITLES = { listDue: "Listing the 20 due threads", load: "Loading one thread" } as const;
const MARKS = [10_000, 1_000_000];
/** What counts as about the same time, at a hundred times the threads. */
const MAX_GROWTH = 2;

interface ScaleRow extends Row {
  readonly few: number;
  readonly many: number;
}

export const scale: Section<ScaleRow> = {
  name: "scale",
  heading: "Many threads: median µs",
  rowNames: [NAME],
  columns: [
    { heading: "Call", align: "left", cell: (row) => row.title },
    SAVER_COLUMN,
    { heading: `Among ${figure(MARKS[0])}`, align: "right", cell: (row) => figure(row.few) },
    { heading: `Among ${figure(MARKS[1])}`, align: "right", cell: (row) => figure(row.many) },
    { heading: "Growth", align: "right", cell: (row) => figure(row.many / row.few, "×") },
    { heading: "Target", align: "right", cell: () => `${MAX_GROWTH}× or less` },
    { heading: "Result", align: "left", cell: (row) => verdict(row.met) },
  ],
  async *measure(runner) {
    for (const storage of STORAGE_NAMES) {
      if (!runner.wants(NAME, storage) || !runner.wantsSide("perdure")) continue;
      const times = await runner.workers.run("perdure", "scale", {
        storage,
        place: await runner.place(storage),
        marks: runner.options.quick ? [50, 100] : MARKS,
        schedule: runner.schedule(SCHEDULE),
      });
      for (const [call, title] of Object.entries(TITLES)) {
        const [few = NaN, many = NaN] = times.map((time) => time[call as keyof typeof TITLES]);
        yield { name: NAME, title, storage, few, many, met: many <= MAX_GROWTH * few };
      }
    }
  },
};
