import { linesOf } from "../ledger/events.ts";
import { checkFence, checkKept } from "./commits.ts";
import { compileDossiers, type Dossier } from "./dossier.ts";
import { checkHooks, checkSignals, checkUndoing, checkWrites } from "./effects.ts";
import type { Evidence } from "./evidence.ts";
import { countFigures, type Figures } from "./figures.ts";
import { checkEnd, checkOrder, checkSteps } from "./runs.ts";

export interface Violation {
  /** The promise that was broken. */
  readonly of: string;
  readonly detail: string;
}

export interface Verdict {
  readonly figures: Figures;
  readonly violations: readonly Violation[];
}

/** A trial in which nothing went wrong for the runtime shows nothing. */
function* checkStruck({ faults }: Evidence, figures: Figures): Generator<string> {
  const hasQueue = faults.some((fault) => "server" in fault && fault.server === "queue");
  const counts = {
    kill: figures.kills,
    freeze: figures.freezes,
    "database restart": figures.databaseRestarts,
    ...(hasQueue && { "queue restart": figures.queueRestarts }),
    "dropped job": figures.droppedJobs,
    "doubled job": figures.doubledJobs,
    "takeover from a killed or frozen worker": figures.takeoverMs.length,
    "refused stale write": figures.refusedWrites,
    "repeated step": figures.repeatedSteps,
  };
  for (const [name, count] of Object.entries(counts)) if (count === 0) yield `there was no ${name}`;
}

export function judge(evidence: Evidence): Verdict {
  const dossiers = compileDossiers(evidence);
  const figures = countFigures(evidence.lines, dossiers);
  const rows = new Map<string, number>();
  for (const mark of evidence.rows) rows.set(mark, (rows.get(mark) ?? 0) + 1);
  const ofEachRun = (check: (dossier: Dossier) => Iterable<string>): string[] =>
    dossiers.flatMap((dossier) => [...check(dossier)].map((problem) => `${dossier.run} ${problem}`));

  const findings: Record<string, Iterable<string>> = {
    "no call or worker fails": linesOf(evidence.lines, "broke").map(({ problem }) => problem),
    "no accepted run lost": ofEachRun(checkEnd),
    "no stale commit": checkFence(evidence),
    "no commit lost": checkKept(evidence),
    "no committed step run again": ofEachRun(checkSteps),
    "each transactional write once": ofEachRun((dossier) => checkWrites(dossier, rows)),
    "each signal consumed once": ofEachRun(checkSignals),
    "each hook delivered": ofEachRun(checkHooks),
    "each undo done": ofEachRun(checkUndoing),
    "nothing before its turn": ofEachRun(checkOrder),
    "the faults struck": checkStruck(evidence, figures),
  };
  const violations = Object.entries(findings).flatMap(([of, details]) =>
    [...details].map((detail) => ({ of, detail })),
  );
  return { figures, violations };
}
