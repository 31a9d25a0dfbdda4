import { once } from "node:events";
import type { Command } from "commander";
import { reasonOf } from "../desk-error.ts";
import { describeRefund } from "../refunds/status.ts";
import { printError, printLine } from "./terminal.ts";
import { withDesk } from "./with-desk.ts";

export function addWorkerCommand(program: Command): void {
  program
    .command("worker")
    .description("finish the refunds whose process died, and escalate those that wait too long")
    .action(async () => {
      await withDesk(program, async (desk) => {
        const signalled = firstSignal();
        const worker = await desk.startWorker({
          announce: (refund) => printLine(describeRefund(refund)),
          onError: (error) => printError(`warning: ${reasonOf(error)}`),
        });
        printLine("Working until SIGTERM or Ctrl-C.");
        await signalled;
        const stopped = worker.stop();
        printLine("Finishing the current steps.");
        await stopped;
      });
      printLine("Stopped.");
    });
}

/** Listens for one signal only, so that a second ends the process at once. */
async function firstSignal(): Promise<void> {
  const heard = new AbortController();
  await Promise.any(["SIGTERM", "SIGINT"].map((name) => once(process, name, { signal: heard.signal })));
  heard.abort();
}
