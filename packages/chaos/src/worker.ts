import { connect, type Site } from "./backends/connect.ts";
import type { Trap } from "./faults/crew.ts";
import { Ledger } from "./ledger/ledger.ts";
import { MARKS } from "./workload/steps.ts";

const [name, siteText] = process.argv.slice(2) as [string, string];
const site: Site = JSON.parse(siteText);
const ledger = new Ledger(site.ledgerPath, name);

let trap: Trap | undefined;
process.on("message", (message: { trap?: Trap }) => {
  ({ trap } = message);
});
process.on("disconnect", () => process.exit());

const { runtime } = await connect(site, ledger, (window, { threadId, records }) => {
  if (trap?.window !== window || records.join().search(MARKS) < 0) return;
  const { signal } = trap;
  trap = undefined;
  ledger.note("struck", { signal, victim: name, thread: threadId });
  process.kill(process.pid, signal);
});
await runtime.work();
process.send?.("ready");
