import { beforeAll, describe, expect, it } from "vitest";
import { committedOf, compileDossiers } from "./checks/dossier.ts";
import type { Evidence } from "./checks/evidence.ts";
import { judge } from "./checks/judge.ts";
import { planFaults } from "./faults/plan-faults.ts";
import { FEWEST_RUNS } from "./options.ts";
import { formatTable } from "./report.ts";
import { runTrial } from "./trial.ts";
import { planRuns } from "./workload/plan-runs.ts";

const SHORT = { seed: 1, runs: FEWEST_RUNS, fenced: true, patienceMs: 45_000 };
const TIMEOUT = 300_000;

const broken = (evidence) => [...new Set(judge(evidence).violations.map(({ of }) => of))];

it.each(["postgres", "redis"])(
  "keeps every promise on %s with BullMQ",
  async (storage) => {
    expect(judge(await runTrial({ ...SHORT, storage, dispatcher: "bullmq" })).violations).toEqual([]);
  },
  TIMEOUT,
);

it(
  "fails when fencing is switched off",
  async () => {
    // A damaged log may never end, and this trial need not wait to see.
    const trial = { ...SHORT, storage: "sqlite", dispatcher: "in-process", fenced: false, patienceMs: 6000 };
    expect(broken(await runTrial(trial))).toContain("no stale commit");
  },
  TIMEOUT,
);

it("plans the same runs and faults for the same seed, and others for another", () => {
  const exposure = { hasTransactions: true, hasQueue: true };
  for (const plan of [(seed) => planRuns(seed, 500, true), (seed) => planFaults(seed, 2, exposure)]) {
    expect(plan(7)).toEqual(plan(7));
    expect(plan(7)).not.toEqual(plan(8));
  }
});

describe("on SQLite with the in-process dispatcher", () => {
  let evidence: Evidence;
  beforeAll(async () => {
    evidence = await runTrial({ ...SHORT, storage: "sqlite", dispatcher: "in-process" });
  }, TIMEOUT);

  it("keeps every promise", () => {
    const verdict = judge(evidence);
    expect(verdict.violations).toEqual([]);
    expect(formatTable(new Map([["sqlite", verdict]]))).toMatch(/\| Runs +\| +300 \|/);
  });

  const runOf = (kind) => compileDossiers(evidence).find((dossier) => dossier.kind === kind);
  const adding = (...more) => ({ ...evidence, lines: [...evidence.lines, ...more] });
  const without = (drop) => ({ ...evidence, lines: evidence.lines.filter((line) => !drop(line)) });

  /** A further execution of a committed step, under a lease that was granted with the log up to `head`. */
  function runAgain(headFor) {
    const dossier = runOf("chain");
    const step = committedOf(dossier, "a");
    const [{ thread }] = dossier.accepted;
    const claim = { ...step, kind: "claimed", thread, lease: "other", head: headFor(step.seq), at: Infinity };
    return adding(claim, { ...step, lease: "other", mark: "<<other.0>>", at: Infinity });
  }

  const FORGERIES = {
    "no accepted run lost": () => ({
      ...evidence,
      outcomes: new Map(evidence.outcomes).set(runOf("fan").run, { status: "running" }),
    }),
    "no stale commit": () => {
      const refused = evidence.lines.filter(({ kind }) => kind === "refused");
      return adding(...refused.map((line) => ({ ...line, kind: "committed" })));
    },
    "no commit lost": () => {
      const [{ thread }] = runOf("chain").accepted;
      return { ...evidence, logs: new Map(evidence.logs).set(thread, evidence.logs.get(thread).slice(0, 2)) };
    },
    "no committed step run again": () => runAgain((seq) => seq),
    "each transactional write once": () => ({ ...evidence, rows: [...evidence.rows, evidence.rows[0]] }),
    "each signal consumed once": () => adding({ ...runOf("signals").received[0], wait: 1 }),
    "each hook delivered": () => without((line) => line.hook === "onPause"),
    "each undo done": () => without((line) => line.kind === "undone" && line.step === "book-1"),
    "nothing before its turn": () => adding({ ...committedOf(runOf("sleeper"), "b"), at: 0 }),
    "the faults struck": () => without((line) => line.kind === "refused"),
  };
  it.each(Object.keys(FORGERIES))("finds a breach of %j in forged evidence", (promise) => {
    expect(broken(FORGERIES[promise]())).toContain(promise);
  });

  it("finds a transactional write that is missing", () => {
    expect(broken({ ...evidence, rows: evidence.rows.slice(1) })).toEqual(["each transactional write once"]);
  });

  it("excuses a step that a thawed worker runs under a lease from before the commit", () => {
    expect(broken(runAgain((seq) => seq - 1))).toEqual([]);
  });
});
