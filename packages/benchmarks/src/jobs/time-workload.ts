import assert from "node:assert/strict";
import { loadLibrary, type Side } from "../libraries/library.ts";
import type { Store } from "../storage/storage.ts";
import { STORAGES, type StorageName } from "../storage/storages.ts";
import type { Trial } from "../workloads/workload.ts";
import { WORKLOADS } from "../workloads/workloads.ts";
import { median, type Schedule, sample, timeRound } from "./rounds.ts";

export interface TimingRequest {
  readonly side: Side;
  readonly workload: string;
  readonly storage: StorageName;
  readonly size: number;
  readonly steps: number;
  readonly schedule: Schedule;
  /** As `Storage.create` takes it. */
  readonly place: string;
}

export interface Timing {
  /** The median of `samples`. */
  readonly microseconds: number;
  /** The µs per unit of each timed round. */
  readonly samples: readonly number[];
  /** What one round left in its store. */
  readonly bytes: number | undefined;
}

/** Times one workload on one side and one storage, and checks every round. */
export async function timeWorkload(request: TimingRequest): Promise<Timing> {
  const { side, size, steps } = request;
  const workload = WORKLOADS.find(({ name }) => name === request.workload);
  assert(workload, `There is no workload named ${request.workload}`);
  const library = await loadLibrary(side);
  let store: Store | undefined;
  let trial: Trial | undefined;
  const samples = await sample(request.schedule, async () => {
    if (trial?.reset) await trial.reset();
    else {
      await store?.destroy();
      store = await STORAGES[request.storage].create(side, request.place);
      trial = await workload.prepare({ library, store, size, steps });
    }
    return await timeRound(trial);
  });
  return { microseconds: median(samples), samples, bytes: await store?.destroy() };
}
