import type { Dbos } from "../libraries/dbos.ts";
import type { Library } from "../libraries/library.ts";
import type { Store } from "../storage/storage.ts";
import type { StorageName } from "../storage/storages.ts";

/** What a workload is given. */
export interface Bench {
  readonly library: Library;
  /** Empty, and the trial's own. */
  readonly store: Store;
  /** The workload's `size`, scaled for this run. */
  readonly size: number;
  /** How many steps to take where `size` measures the data instead. It is the same at ten times the size. */
  readonly steps: number;
}

/** Throws unless the round's result is right. It is not timed. */
export type Check = () => void | Promise<void>;

/** A round that is ready to start. */
export interface Trial {
  /** How many of the workload's units `run` performs. */
  readonly units: number;
  /** The only part that is timed. */
  run(): Promise<Check>;
  /** For a trial that only reads: readies it for another round, in place of a new store and a new trial. */
  reset?(): Promise<void>;
}

/** One job, written once for both libraries. */
export interface Workload {
  /** For `--workload`. */
  readonly name: string;
  readonly unit: string;
  /** The usual size. */
  readonly size: number;
  title(size: string): string;
  prepare(bench: Bench): Promise<Trial>;
}

/** A workload that is held to a ratio. */
export interface SpeedWorkload extends Workload {
  /** The storages that it runs on, each with the least ratio to reach: LangGraph.js's time over Perdure's. */
  readonly targets: Partial<Record<StorageName, number>>;
  /** The same job on DBOS, which is then the peer on Postgres. Its trial is run for every round. */
  readonly onDbos?: (dbos: Dbos, size: number) => Trial;
}

/** A workload that is timed at its usual size and at ten times it. */
export interface GrowthWorkload extends Workload {
  /** Leaves LangGraph.js out unless it is asked for with `--side`. */
  readonly slowOnLangGraph?: true;
  /** LangGraph.js cannot run it. */
  readonly perdureOnly?: true | undefined;
}
