import { figure } from "../report/format.ts";
import type { Column } from "../report/table.ts";
import type { Cell, Runner } from "../runner.ts";
import { STORAGES, type StorageName } from "../storage/storages.ts";

export interface Row {
  /** What `--workload` calls it. */
  readonly name: string;
  readonly title: string;
  readonly storage?: StorageName | undefined;
  /** Absent where there is no target, or a figure that it needs was not measured. */
  readonly met?: boolean | undefined;
}

/** One table of the report. */
export interface Section<Measured extends Row = Row> {
  /** Its key in the JSON. */
  readonly name: string;
  readonly heading: string;
  readonly rowNames: readonly string[];
  readonly columns: readonly Column<Measured>[];
  /** Measures the rows that the options select. */
  measure(runner: Runner): AsyncIterable<Measured>;
}

export function rowOf({ workload, storage, size }: Cell): Row {
  return { name: workload.name, title: `${workload.title(figure(size))} (${workload.unit})`, storage };
}

export const SAVER_COLUMN: Column<Row> = {
  heading: "Saver",
  align: "left",
  cell: ({ storage }) => (storage ? STORAGES[storage].title : ""),
};

export const WORKLOAD_COLUMNS: readonly Column<Row>[] = [
  { heading: "Workload (unit)", align: "left", cell: ({ title }) => title },
  SAVER_COLUMN,
];
