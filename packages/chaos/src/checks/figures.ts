import { indexOf, type Line, linesOf } from "../ledger/events.ts";
import type { Dossier } from "./dossier.ts";

/** What happened in a trial, counted from its ledger. */
export interface Figures {
  readonly runs: number;
  readonly steps: number;
  readonly kills: number;
  readonly freezes: number;
  readonly databaseRestarts: number;
  readonly queueRestarts: number;
  readonly droppedJobs: number;
  readonly doubledJobs: number;
  readonly takeovers: number;
  readonly refusedWrites: number;
  /** Executions beyond a step's first. Unless a check fails, each was under a lease from before the step's commit. */
  readonly repeatedSteps: number;
  /** From a kill or freeze until another process had a thread that the victim held, in rising order. */
  readonly takeoverMs: readonly number[];
  readonly durationMs: number;
}

function takeoverTimes(lines: readonly Line[]): number[] {
  const strikes = indexOf(lines, "struck", ({ victim }) => victim);
  const holders = new Map<string, Line<"claimed">>();
  const times: number[] = [];
  for (const claim of linesOf(lines, "claimed")) {
    const held = holders.get(claim.thread);
    holders.set(claim.thread, claim);
    if (!claim.takeover || held === undefined || held.by === claim.by) continue;
    const strike = strikes(held.by).find(({ at }) => held.at < at && at < claim.at);
    if (strike) times.push(claim.at - strike.at);
  }
  return times.sort((a, b) => a - b);
}

export function countFigures(lines: readonly Line[], dossiers: readonly Dossier[]): Figures {
  const strikes = indexOf(lines, "struck", ({ signal }) => signal);
  const downs = indexOf(lines, "down", ({ server }) => server);
  const jobs = indexOf(lines, "job", ({ fate }) => fate);
  const steps = dossiers.reduce((sum, { executions }) => sum + executions.size, 0);
  return {
    runs: dossiers.filter(({ accepted }) => accepted.length > 0).length,
    steps,
    kills: strikes("SIGKILL").length,
    freezes: strikes("SIGSTOP").length,
    databaseRestarts: downs("database").length,
    queueRestarts: downs("queue").length,
    droppedJobs: jobs("dropped").length,
    doubledJobs: jobs("doubled").length,
    takeovers: linesOf(lines, "claimed").filter(({ takeover }) => takeover).length,
    refusedWrites: linesOf(lines, "refused").length,
    repeatedSteps: linesOf(lines, "step").length - steps,
    takeoverMs: takeoverTimes(lines),
    durationMs: (lines.at(-1)?.at ?? 0) - (lines[0]?.at ?? 0),
  };
}
