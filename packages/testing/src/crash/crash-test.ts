import { checkOptions, quote } from "@perdure/core/extend";
import type { AnyGraph } from "@perdure/durable";
import { type Shift, withShiftedDate } from "../clock/shifted-date.ts";
import { GRAPH } from "../graph-types.ts";
import { TestingError } from "../testing-error.ts";
import { differences } from "./difference.ts";
import { type CrashTestOptions, RULES, type Script } from "./options.ts";
import { type CrashPoint, type CrashReport, describeRepeat, type Repeat, summarize } from "./report.ts";
import { runTrial, type Trial } from "./run-trial.ts";

const MOST_LISTED = 5;

/**
 * Runs a graph or an entrypoint again and again, kills it before and after each commit in turn, and has a new worker
 * finish it. Rejects at the first crash after which it ends otherwise than undisturbed, or `check` throws.
 *
 * @example
 * const report = await crashTest(refund, {
 *   input: { amount: 250 },
 *   world: () => new FakeBank(),
 *   context: (bank) => ({ bank }),
 *   check: (bank) => assert.equal(bank.payments.length, 1),
 * });
 */
export async function crashTest<Graph extends AnyGraph, World = undefined>(
  graph: Graph,
  options: CrashTestOptions<Graph, World>,
): Promise<CrashReport<Graph>> {
  checkOptions("crashTest()", { graph }, { graph: GRAPH }, ["graph"]);
  checkOptions("crashTest()", options, RULES);
  const { maxCommits = 200, settleMs = 5000 } = options;
  const script = { ...options, maxCommits, settleMs } as Script;
  return await withShiftedDate(async (shift) => {
    const undisturbed = await runUndisturbed(graph, script, shift);
    const [crashPoints, repeats]: [CrashPoint[], Repeat[]] = [[], []];
    // Results that arrive together share a commit, so only a trial can tell that there are no more.
    for (let nth = 0; ; nth++) {
      shift.ms = 0;
      const aim = { commit: Math.floor(nth / 2) + 1, side: nth % 2 === 0 ? "before" : "after" } as const;
      const trial = await runTrial(graph, script, shift, aim);
      assertSame(trial, undisturbed);
      const { crashPoint } = trial;
      if (crashPoint === undefined) break;
      crashPoints.push(crashPoint);
      repeats.push(...trial.repeats.map((call) => ({ ...call, crashPoint })));
    }
    return {
      end: undisturbed.end,
      crashPoints,
      repeats,
      summary: summarize(crashPoints, repeats),
    } as CrashReport<Graph>;
  });
}

/** Twice, so that no crash is blamed for what differs anyway. */
async function runUndisturbed(graph: AnyGraph, script: Script, shift: Shift): Promise<Trial> {
  const first = await runTrial(graph, script, shift);
  const { end, objection, troubles } = first;
  const { status = "done" } = script;
  if (end.status !== status) {
    const cause = end.error ?? troubles.at(-1);
    const waits = end.status === "paused" || end.status === "sleeping";
    throw new TestingError(
      "UNDISTURBED_RUN_FAILED",
      `With no crash, the run is ${quote(end.status)} and not ${quote(status)}${cause ? `: ${messageOf(cause)}` : "."}\n` +
        `${waits ? "Give it what it waits for, with answer or signals" : "Mend that"}, or set the option status.`,
      { cause },
    );
  }
  if (objection) {
    throw new TestingError(
      "UNDISTURBED_RUN_FAILED",
      `With no crash, the check fails: ${messageOf(objection.error)}`,
      {
        cause: objection.error,
      },
    );
  }
  shift.ms = 0;
  assertSame(await runTrial(graph, script, shift), first);
  return first;
}

function assertSame(
  { compared, objection, crashPoint, repeats, troubles, end }: Trial,
  undisturbed: Trial,
): void {
  const found = objection && compared === undefined ? [] : [...differences(compared, undisturbed.compared)];
  if (found.length > MOST_LISTED)
    found.splice(MOST_LISTED, Infinity, `and ${found.length - MOST_LISTED} more differences`);
  if (objection) found.unshift(`the check fails: ${messageOf(objection.error)}`);
  if (found.length === 0) return;
  if (end.error) found.push(`the run's error is: ${end.error.message}`);
  const list = [...found, ...repeats.map(describeRepeat)]
    .map((line) => `\n  - ${line.trim().replace(/\s*\n\s*/g, "\n    ")}`)
    .join("");
  const cause = objection?.error ?? end.error ?? troubles.at(-1);
  throw crashPoint
    ? new TestingError(
        "CRASH_CHANGED_OUTCOME",
        `If the process dies ${crashPoint.description}, the run does not end as it does undisturbed:${list}\n` +
          "Give each outside call its idempotency key, and put what is random or reads the time in a task.",
        { cause },
      )
    : new TestingError(
        "RUN_NOT_REPEATABLE",
        `Two runs with no crash end differently:${list}\n` +
          "Make all that the run changes in world(), and use compare to leave out what is random or a time.",
        { cause },
      );
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
