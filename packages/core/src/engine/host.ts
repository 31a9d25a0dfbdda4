import type { Due, RunStatus } from "../log/records.ts";
import type { Stopper } from "./stopper.ts";

/** The durable runtime's hold on a call, which is then one stretch of a background run. */
export interface Host {
  /** The background run's id. */
  readonly job: string;
  /** The caller only stores its request, and no code of the graph may run in its process. */
  readonly handsOver?: boolean | undefined;
  /** How long a node or task with no timeout of its own may show no progress. */
  readonly stallMs?: number | undefined;
  /** Stops when the run is to be drained. */
  readonly draining?: Stopper | undefined;
  /** How many times in a row the run has lost its process without having moved. */
  readonly crashes?: number | undefined;
  /** What has fallen due. Nothing else stops waiting. */
  readonly due?: Due | undefined;
  /** Hears of each sign of progress. */
  onProgress?(): void;
  /** Whether a worker has anything to do about such a stop. Only a worker has it, which also sets `workLeft` itself. */
  needsFollowUp?(status: RunStatus): boolean;
}
