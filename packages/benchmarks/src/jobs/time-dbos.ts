import assert from "node:assert/strict";
import { withDbos } from "../libraries/dbos.ts";
import { SPEED_WORKLOADS } from "../workloads/workloads.ts";
import { median, sample, timeRound } from "./rounds.ts";
import type { Timing, TimingRequest } from "./time-workload.ts";

/** Times a workload's counterpart on DBOS. All rounds share one launch. */
export async function timeDbos({ workload, size, schedule, place }: TimingRequest): Promise<Timing> {
  const onDbos = SPEED_WORKLOADS.find(({ name }) => name === workload)?.onDbos;
  assert(onDbos, `The workload ${workload} does not run on DBOS`);
  const samples = await withDbos(
    place,
    (dbos) => onDbos(dbos, size),
    (trial) => sample(schedule, () => timeRound(trial)),
  );
  return { microseconds: median(samples), samples, bytes: undefined };
}
