import type { Trial } from "../workloads/workload.ts";

/** A phase goes on until it has had this many rounds and this much time, so that fast rounds are repeated more. */
export interface Phase {
  readonly rounds: number;
  readonly ms: number;
}

export interface Schedule {
  readonly warmUp: Phase;
  readonly timed: Phase;
}

/** One round, with no warm-up. */
export const ONCE: Schedule = { warmUp: { rounds: 0, ms: 0 }, timed: { rounds: 1, ms: 0 } };

export function median(samples: readonly number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

/** Gives the µs that each of `units` took, with the result of `run`. */
export async function clock<Result>(units: number, run: () => Promise<Result>): Promise<[number, Result]> {
  const start = performance.now();
  const result = await run();
  return [((performance.now() - start) * 1000) / units, result];
}

/** Gives the µs per unit of one round of a trial, having checked its result. */
export async function timeRound(trial: Trial): Promise<number> {
  const [microseconds, check] = await clock(trial.units, trial.run);
  await check();
  return microseconds;
}

/** Warms up, then gives the figure of each timed round. */
export async function sample({ warmUp, timed }: Schedule, round: () => Promise<number>): Promise<number[]> {
  await repeat(warmUp, round);
  return repeat(timed, round);
}

async function repeat({ rounds, ms }: Phase, round: () => Promise<number>): Promise<number[]> {
  const samples: number[] = [];
  const end = performance.now() + ms;
  while (samples.length < rounds || performance.now() < end) samples.push(await round());
  return samples;
}
