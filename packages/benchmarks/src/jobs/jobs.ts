import { measureHeap } from "./measure-heap.ts";
import { measureLimits } from "./measure-limits.ts";
import { timeWorkload } from "./time-workload.ts";

/** What a worker process can be asked to do. */
export interface Jobs {
  readonly heap: typeof measureHeap;
  readonly limits: typeof measureLimits;
  readonly timing: typeof timeWorkload;
}

export const JOBS: Jobs = { heap: measureHeap, limits: measureLimits, timing: timeWorkload };
