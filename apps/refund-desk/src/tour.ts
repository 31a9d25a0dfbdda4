// Runs the desk through a pause, a crash, a lost reply and a deadline, and fails unless each claim that it prints is true.
import assert from "node:assert/strict";
import type { DeskProcess } from "./desk-process.ts";
import { Sandbox } from "./sandbox.ts";

const sandbox = await Sandbox.start();

// Whatever ends the tour early, it goes out through the clean-up below.
const stop = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort());
process.stdout.on("error", () => stop.abort());

function say(text: string): void {
  console.log(`\n${text}`);
}

/** Runs a command in a new process, shows it with its output, and checks how it ended. */
async function desk(command: string, ending: 0 | "SIGKILL" = 0): Promise<string> {
  console.log(`   $ refund-desk ${command}`);
  const { code, signal, stdout, stderr } = await sandbox.run(...command.split(" "));
  stop.signal.throwIfAborted();
  const output = signal ? `(killed by ${signal})` : `${stdout}${stderr}`.trimEnd();
  console.log(output.replace(/^/gm, "   "));
  assert.equal(signal ?? code, ending, `"${command}" ended with ${signal ?? code}, not ${ending}`);
  return stdout;
}

/** Waits for the worker to print a line, and shows it. */
async function hear(worker: DeskProcess, pattern: RegExp): Promise<string> {
  const line = await worker.line(pattern, stop.signal);
  console.log(`   [worker] ${line}`);
  return line;
}

/** Checks that the service was asked twice and paid once, and that the desk stored that very transaction. */
function assertPaidOnce(orderId: string, report: string): void {
  const [first, second, ...more] = sandbox.ledger.entries().filter((entry) => entry.orderId === orderId);
  assert(first?.kind === "first" && first.receipt.status === "paid", "the first request was not paid");
  assert(second?.kind === "repeat" && more.length === 0, "the service did not get exactly one repeat");
  assert(report.includes(`paid as ${first.receipt.transactionId}`), "the desk stored another transaction");
}

try {
  console.log("Perdure's refund desk. Each command is a new process, and refunds live in a SQLite file.");

  console.log("   $ refund-desk worker &");
  const worker = await sandbox.startWorker();

  say("1. A refund over $200 pauses for a supervisor. Waiting takes no process.");
  assert.match(await desk("open R-1 A-1001 250"), /waiting for a supervisor/);
  assert.deepEqual(sandbox.ledger.entries(), [], "the service was called before the approval");

  say("2. The supervisor approves, and the process is killed at the worst moment: the payment");
  console.log("   service has paid, and the desk has not yet committed that step.");
  sandbox.killAtNextPayment();
  await desk("approve R-1 --by supervisor", "SIGKILL");

  say("3. Nobody does anything. The dead process's lease lapses, and the worker finishes the refund");
  console.log("   from its last committed step. The approval is not asked for again.");
  const continued = await hear(worker, /^Refund R-1 /);
  assert.match(await desk("history R-1"), /approved by supervisor/);

  say("4. The pay step ran twice with the same key, so the service's own ledger has one payment.");
  assert.match(await desk("ledger"), /^2 requests, 1 payment, \$250\.00 paid out/m);
  assertPaidOnce("A-1001", continued);

  say("5. A small refund needs no approval. This time the service pays and its reply is lost,");
  console.log("   so the desk asks again with the same key.");
  sandbox.loseNextReply();
  const retried = await desk("open R-2 A-1002 59.90");
  assert.match(await desk("ledger"), /^4 requests, 2 payments, \$309\.90 paid out/m);
  assertPaidOnce("A-1002", retried);

  say("6. A supervisor has one second for this refund, and lets it pass. The worker escalates it.");
  await desk("open R-3 A-1003 210 --escalate-after 1");
  assert.match(await hear(worker, /^Refund R-3 /), /waiting for a manager/);
  assert.match(await desk("approve R-3 --by manager"), /is paid as/);
  assert.match(await desk("ledger"), /^5 requests, 3 payments, \$519\.90 paid out/m);

  say("7. On SIGTERM the worker finishes the steps that it has begun, and exits.");
  const { code, stderr } = await worker.kill("SIGTERM");
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" }, "the worker did not end cleanly");
  await hear(worker, /^Stopped/);

  say("One crash, one lost reply, one missed deadline, and each refund was paid once.");
  console.log("The graph is in apps/refund-desk/src/refunds/graph.ts.");
} catch (error) {
  if (!stop.signal.aborted) console.error("\nThe tour failed:", error);
  process.exitCode = 1;
} finally {
  await sandbox.close();
}
