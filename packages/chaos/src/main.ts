import { mkdirSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { LEASE_MS, POLL_MS } from "./backends/connect.ts";
import { judge, type Verdict } from "./checks/judge.ts";
import { WORKERS } from "./faults/crew.ts";
import { parseOptions } from "./options.ts";
import { formatTable, formatViolations } from "./report.ts";
import { runTrial } from "./trial.ts";

const PATIENCE_MS = 45_000;

const { saver: storages, dispatcher: dispatchers, seed, runs, fencing: fenced, keep } = parseOptions();
// An exit, unlike a signal, lets the trial end its workers, which may be frozen.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
  process.once(signal, () => process.exit(128 + constants.signals[signal]));
if (keep) mkdirSync(keep, { recursive: true });

const repeat = `pnpm chaos --seed ${seed} --runs ${runs}${fenced ? "" : " --no-fencing"}`;
const verdicts = new Map<string, Verdict>();
for (const storage of storages) {
  for (const dispatcher of dispatchers) {
    const title = `${storage}, ${dispatcher}`;
    console.error(`Running ${title} with seed ${seed}`);
    const keepAt = keep && join(keep, `${storage}-${dispatcher}.ledger`);
    const trial = { storage, dispatcher, seed, runs, fenced, patienceMs: PATIENCE_MS, keepAt };
    const verdict = judge(await runTrial(trial));
    verdicts.set(title, verdict);
    if (verdict.violations.length === 0) continue;
    process.exitCode = 1;
    console.log(`Failed on ${title}:\n\n${formatViolations(verdict)}\n`);
    console.log(`Repeat it with \`${repeat} -s ${storage} -d ${dispatcher} --keep ledgers\`.\n`);
  }
}
console.log(`${formatTable(verdicts)}\n`);
console.log(`${WORKERS} workers, with a lease of ${LEASE_MS} ms and a sweep every ${POLL_MS} ms.`);
console.log(`Repeat it with \`${repeat} -s ${storages.join(" ")} -d ${dispatchers.join(" ")}\`.`);
