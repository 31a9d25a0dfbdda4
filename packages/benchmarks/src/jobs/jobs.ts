import { addSleepers, dbosThroughput, idleCost, perdureThroughput, startLatency } from "./background-runs.ts";
import { measureHeap } from "./measure-heap.ts";
import { measureLimit } from "./measure-limit.ts";
import { measureScale } from "./measure-scale.ts";
import { timeDbos } from "./time-dbos.ts";
import { timeWorkload } from "./time-workload.ts";

/** What a worker process can be asked to do. */
export interface Jobs {
  readonly heap: typeof measureHeap;
  readonly limit: typeof measureLimit;
  readonly scale: typeof measureScale;
  readonly dbos: typeof timeDbos;
  readonly perdureThroughput: typeof perdureThroughput;
  readonly dbosThroughput: typeof dbosThroughput;
  readonly startLatency: typeof startLatency;
  readonly addSleepers: typeof addSleepers;
  readonly idleCost: typeof idleCost;
  readonly timing: typeof timeWorkload;
}

export const JOBS: Jobs = {
  heap: measureHeap,
  limit: measureLimit,
  scale: measureScale,
  dbos: timeDbos,
  timing: timeWorkload,
  perdureThroughput,
  dbosThroughput,
  startLatency,
  addSleepers,
  idleCost,
};
