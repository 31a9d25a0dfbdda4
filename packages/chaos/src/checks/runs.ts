import { FAILURE, SLEEP_MS } from "../workload/kinds.ts";
import { committedOf, type Dossier } from "./dossier.ts";

/** The run ended as it should, and its output is made of the executions that were committed. */
export function* checkEnd(dossier: Dossier): Generator<string> {
  const { accepted, outcome, expected } = dossier;
  if (outcome === undefined) return yield "was never accepted";
  if (new Set(accepted.map(({ id }) => id)).size > 1) yield "became several runs under one key";
  const { status, error, marks } = outcome;
  if (status !== expected.ends || (status === "failed" && error !== FAILURE))
    return yield `is ${status}, and should be ${expected.ends}${error ? `: ${error}` : ""}`;
  if (status === "cancelled") return;
  const committed = expected.steps.map((step) => committedOf(dossier, step)?.mark);
  if (committed.includes(undefined)) yield "ended with a step that was never committed";
  else if (status === "done" && String(marks) !== String(committed))
    yield `gave ${marks}, but committed ${committed}`;
}

/**
 * Whoever was handed a log that had a step's result did not run that step. A worker whose lease dates from before that
 * commit cannot know of it, and may run the step once.
 */
export function* checkSteps({ executions }: Dossier): Generator<string> {
  for (const [step, all] of executions) {
    const [first, second] = all.filter(({ seq }) => seq !== undefined);
    if (second) yield `committed ${step} twice, as ${first?.mark} and ${second.mark}`;
    for (const [index, { lease, seq }] of all.entries()) {
      // A transaction that has lost its connection begins again, having written nothing.
      if (step.startsWith("write-") && seq === undefined) continue;
      if (all.slice(index + 1).some((later) => later.lease === lease))
        yield `ran ${step} twice under one lease`;
    }
    if (new Set(all.map(({ key }) => key)).size > 1) yield `ran ${step} under several idempotency keys`;
    for (const { mark, claimedHead } of all)
      if (claimedHead >= (first?.seq ?? Infinity))
        yield `ran ${step} as ${mark} with a log of ${claimedHead} records, though record ${first?.seq} has its result`;
  }
}

/** A queued run began after the one ahead had finished, and a sleep was not cut short. */
export function* checkOrder(dossier: Dossier): Generator<string> {
  const { ahead, kind, executions } = dossier;
  const first = committedOf(dossier, "a");
  if (first === undefined) return;
  if (ahead && (first.seq as number) <= (committedOf(ahead, "b")?.seq ?? Infinity))
    yield `began before ${ahead.run} had finished`;
  if (kind === "sleeper" && executions.get("b")?.some(({ at }) => at < first.at + SLEEP_MS))
    yield "woke early";
}
