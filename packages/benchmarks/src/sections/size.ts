import { median, ONCE, type Schedule, sample } from "../jobs/rounds.ts";
import type { Side } from "../libraries/library.ts";
import { bundledBytes, importTime } from "../libraries/package-cost.ts";
import { divide, figure, KB, verdict } from "../report/format.ts";
import type { Runner } from "../runner.ts";
import type { StorageName } from "../storage/storages.ts";
import { deltaMessages, messages } from "../workloads/messages.ts";
import { MESSAGE_BYTES } from "../workloads/sample-data.ts";
import type { Workload } from "../workloads/workload.ts";
import { type Row, SAVER_COLUMN, type Section } from "./section.ts";

const MAX_BYTES_PER_BYTE = 2;
const MAX_BUNDLE_KB = 30;
const MIN_IMPORT_RATIO = 10;
const IMPORT_SCHEDULE: Schedule = { warmUp: { rounds: 1, ms: 0 }, timed: { rounds: 7, ms: 0 } };
const HEAP_RUNS = 100_000;
/** What counts as flat. A leak of a dozen bytes a run would exceed it. */
const MAX_HEAP_GROWTH_MB = 1;

interface Figures {
  readonly title: string;
  readonly unit: string;
  readonly perdure: number | undefined;
  readonly langgraph?: number | undefined;
  readonly target?: string;
  readonly met?: boolean | undefined;
}

interface Measure {
  readonly name: string;
  readonly storage?: StorageName;
  measure(runner: Runner): AsyncIterable<Figures>;
}

function atMost(limit: number, unit: string, perdure: number | undefined): Omit<Figures, "title"> {
  const met = perdure === undefined ? undefined : perdure <= limit;
  return { unit, perdure, target: `${figure(limit, unit)} or less`, met };
}

async function onEachSide(
  runner: Runner,
  measure: (side: Side) => Promise<number>,
): Promise<Record<Side, number | undefined>> {
  return {
    perdure: runner.wantsSide("perdure") ? await measure("perdure") : undefined,
    langgraph: runner.wantsSide("langgraph") ? await measure("langgraph") : undefined,
  };
}

function storedBytes(storage: StorageName): Measure {
  return {
    name: "stored-bytes",
    storage,
    async *measure(runner) {
      const perByte = async (side: Side, workload: Workload, size: number): Promise<number | undefined> =>
        divide((await runner.time(side, { workload, storage, size }, ONCE))?.bytes, size * MESSAGE_BYTES);
      const usual = runner.size(messages.size);
      const title = (size: number): string => `Bytes stored per byte of message, ${figure(size)} messages`;
      yield {
        title: title(usual),
        ...atMost(MAX_BYTES_PER_BYTE, "", await perByte("perdure", messages, usual)),
        langgraph: await perByte("langgraph", messages, usual),
      };
      yield {
        title: title(usual * 10),
        ...atMost(MAX_BYTES_PER_BYTE, "", await perByte("perdure", messages, usual * 10)),
      };
      yield {
        title: `${title(usual)}, against DeltaValue`,
        unit: "",
        perdure: await perByte("perdure", deltaMessages, usual),
        langgraph: await perByte("langgraph", deltaMessages, usual),
      };
    },
  };
}

const bundle: Measure = {
  name: "bundle",
  async *measure(runner) {
    const { perdure, langgraph } = await onEachSide(runner, async (side) => (await bundledBytes(side)) / KB);
    yield {
      title: "Core, bundled, minified and gzipped",
      ...atMost(MAX_BUNDLE_KB, " KB", perdure),
      langgraph,
    };
  },
};

const imports: Measure = {
  name: "import",
  async *measure(runner) {
    const schedule = runner.schedule(IMPORT_SCHEDULE);
    const times = await onEachSide(runner, async (side) =>
      median(await sample(schedule, async () => importTime(side))),
    );
    const ratio = divide(times.langgraph, times.perdure);
    yield {
      title: "Import time",
      unit: " ms",
      ...times,
      target: `${MIN_IMPORT_RATIO}× less`,
      met: ratio === undefined ? undefined : ratio >= MIN_IMPORT_RATIO,
    };
  },
};

const heap: Measure = {
  name: "heap",
  storage: "sqlite",
  async *measure(runner) {
    if (!runner.wantsSide("perdure")) return;
    const [few, many] = [runner.size(HEAP_RUNS / 10), runner.size(HEAP_RUNS)];
    const heaps = await runner.workers.run("perdure", "heap", {
      marks: [few, many],
      directory: runner.directory,
    });
    const [early = NaN, late = NaN] = heaps.map((bytes) => bytes / KB ** 2);
    yield { title: `Heap after ${figure(few)} finished runs`, unit: " MB", perdure: early };
    yield {
      title: `Heap after ${figure(many)} finished runs`,
      ...atMost(early + MAX_HEAP_GROWTH_MB, " MB", late),
    };
  },
};

const MEASURES: readonly Measure[] = [storedBytes("sqlite"), storedBytes("postgres"), bundle, imports, heap];

export const size: Section<Row & Figures> = {
  name: "size",
  heading: "Size",
  rowNames: [...new Set(MEASURES.map(({ name }) => name))],
  columns: [
    { heading: "Measure", align: "left", cell: (row) => row.title },
    SAVER_COLUMN,
    { heading: "Perdure", align: "right", cell: (row) => figure(row.perdure, row.unit) },
    { heading: "LangGraph.js", align: "right", cell: (row) => figure(row.langgraph, row.unit) },
    { heading: "Target", align: "right", cell: (row) => row.target ?? "" },
    { heading: "Result", align: "left", cell: (row) => verdict(row.met) },
  ],
  async *measure(runner) {
    for (const { name, storage, measure } of MEASURES) {
      if (!runner.wants(name, storage)) continue;
      for await (const figures of measure(runner)) yield { name, storage, ...figures };
    }
  },
};
