import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, type Site } from "./backends/connect.ts";
import { STORAGES, type StorageName } from "./backends/storages.ts";
import { type Evidence, gatherEvidence } from "./checks/evidence.ts";
import { drive } from "./drive.ts";
import { Crew, WORKERS } from "./faults/crew.ts";
import { planFaults } from "./faults/plan-faults.ts";
import { Striker } from "./faults/striker.ts";
import { Follower } from "./ledger/follower.ts";
import { Ledger } from "./ledger/ledger.ts";
import { planRuns } from "./workload/plan-runs.ts";

export const DISPATCHERS = ["in-process", "bullmq"] as const;
const RUNS_A_ROUND = 1000;

export interface Trial {
  readonly storage: StorageName;
  readonly dispatcher: (typeof DISPATCHERS)[number];
  readonly seed: number;
  readonly runs: number;
  readonly fenced: boolean;
  /** How long no run may end before the rest count as lost. */
  readonly patienceMs: number;
  /** Where a copy of the ledger is left. */
  readonly keepAt?: string | undefined;
}

/** Sets one backend up, drives it through the faults, and removes all of it again. */
export async function runTrial(trial: Trial): Promise<Evidence> {
  const { seed, storage, fenced, runs, patienceMs, keepAt } = trial;
  const { start, startQueue, table } = STORAGES[storage];
  const folder = mkdtempSync(join(tmpdir(), "perdure-chaos-"));
  const ledgerPath = join(folder, "ledger");
  let crew: Crew | undefined;
  // The servers see to themselves when this process ends.
  const removeAll = (): void => {
    void crew?.dismiss();
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
  process.once("exit", removeAll);
  const endings: (() => unknown)[] = [removeAll, () => process.off("exit", removeAll)];
  try {
    const ledger = new Ledger(ledgerPath, "caller");
    const follower = new Follower(ledgerPath);
    endings.push(
      () => ledger.close(),
      () => follower.close(),
    );
    if (keepAt) endings.push(() => copyFileSync(ledgerPath, keepAt));

    const started = await start(folder);
    const [url, database] = typeof started === "string" ? [started] : [started.url, started];
    endings.push(() => database?.stop());
    const queue = trial.dispatcher === "bullmq" ? await startQueue() : undefined;
    endings.push(() => queue?.stop());
    await table?.create(url);

    const site: Site = { seed, storage, url, queueUrl: queue?.url, ledgerPath, fenced };
    const connection = await connect(site, ledger);
    const workers = new Crew(site, ledger);
    crew = workers;
    endings.push(connection.close, () => workers.dismiss());
    await Promise.all(Array.from({ length: WORKERS }, (_, place) => workers.hire(place)));

    const exposure = { hasTransactions: table !== undefined, hasQueue: queue !== undefined };
    const stories = planRuns(seed, runs, exposure.hasTransactions);
    const faults = planFaults(seed, Math.ceil(runs / RUNS_A_ROUND), exposure);
    const striker = new Striker({ crew, database, queue }, ledger, follower);
    await drive({ stories, faults, patienceMs }, { runtime: connection.runtime, ledger, follower }, striker);

    await crew.dismiss();
    follower.catchUp();
    const rows = (await table?.marks(url)) ?? [];
    return await gatherEvidence({ stories, faults, lines: [...follower.lines], rows }, connection);
  } finally {
    for (const end of endings.reverse()) await end();
  }
}
