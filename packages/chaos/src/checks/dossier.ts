import { indexOf, type Line, linesOf } from "../ledger/events.ts";
import { type Expected, KINDS, type RunKind } from "../workload/kinds.ts";
import { MARKS } from "../workload/steps.ts";
import type { Evidence, Outcome } from "./evidence.ts";

/** One execution of a step. */
export interface Execution extends Line<"step"> {
  /** The number of the first stored record that has its mark. With none, it was never committed. */
  readonly seq: number | undefined;
  /** The head of the log when its lease was granted. */
  readonly claimedHead: number;
}

/** All that is known of one planned run. */
export interface Dossier {
  readonly run: string;
  readonly kind: RunKind;
  readonly expected: Expected;
  /** The run that was started before it on its thread. */
  readonly ahead: Dossier | undefined;
  readonly accepted: readonly Line<"accepted">[];
  readonly outcome: Outcome | undefined;
  /** By step, each in the ledger's order. */
  readonly executions: ReadonlyMap<string, readonly Execution[]>;
  readonly received: readonly Line<"received">[];
  readonly undone: readonly Line<"undone">[];
  readonly hooks: readonly Line<"hook">[];
}

/** The execution of a step whose result is in the log. */
export function committedOf({ executions }: Dossier, step: string): Execution | undefined {
  return executions.get(step)?.find(({ seq }) => seq !== undefined);
}

export function compileDossiers({ stories, lines, logs, outcomes }: Evidence): Dossier[] {
  const seqs = new Map<string, number>();
  for (const log of logs.values())
    for (const [index, record] of log.entries())
      for (const mark of record.match(MARKS) ?? []) if (!seqs.has(mark)) seqs.set(mark, index + 1);
  const heads = new Map(linesOf(lines, "claimed").map(({ lease, head }) => [lease, head]));
  const byRun = ({ run }: { run: string }): string => run;
  const accepted = indexOf(lines, "accepted", byRun);
  const steps = indexOf(lines, "step", byRun);
  const received = indexOf(lines, "received", byRun);
  const undone = indexOf(lines, "undone", byRun);
  const hooks = indexOf(lines, "hook", ({ id }) => id);

  return stories.flatMap(({ kind, runs }) => {
    let ahead: Dossier | undefined;
    return runs.map((run) => {
      const executions = new Map<string, Execution[]>();
      for (const line of steps(run)) {
        // Code that runs under no lease at all has no excuse.
        const execution = {
          ...line,
          seq: seqs.get(line.mark),
          claimedHead: heads.get(line.lease) ?? Infinity,
        };
        executions.set(line.step, [...(executions.get(line.step) ?? []), execution]);
      }
      ahead = {
        run,
        kind,
        expected: KINDS[kind],
        ahead,
        accepted: accepted(run),
        outcome: outcomes.get(run),
        executions,
        received: received(run),
        undone: undone(run),
        hooks: hooks(accepted(run)[0]?.id ?? ""),
      };
      return ahead;
    });
  });
}
