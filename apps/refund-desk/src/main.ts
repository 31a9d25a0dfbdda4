import { isPerdureError } from "@perdure/core";
import { withoutUrls } from "@perdure/database-option";
import { Command, CommanderError } from "commander";
import { addPaymentCommands } from "./cli/payment-commands.ts";
import { addRefundCommands } from "./cli/refund-commands.ts";
import { printError } from "./cli/terminal.ts";
import { addDeskOptions } from "./cli/with-desk.ts";
import { addWorkerCommand } from "./cli/worker-command.ts";
import { DeskError } from "./desk-error.ts";

const EXIT = { failed: 1, badUsage: 2, tryAgain: 3 };

const program = new Command("refund-desk")
  .description("A refund desk that pauses for a supervisor and pays once.")
  .configureHelp({ showGlobalOptions: true })
  // Commander ends its message, and sets a suggestion off, with a line break.
  .configureOutput({
    outputError: (text) => printError(withoutUrls(text).trimEnd().replace("\n(Did", " (Did")),
  })
  .exitOverride();
addDeskOptions(program);
addRefundCommands(program);
addWorkerCommand(program);
addPaymentCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT.badUsage;
  else if (error instanceof DeskError || isPerdureError(error)) {
    printError(`error: ${error.message} [${error.code}]`);
    process.exitCode = error.code === "PAYMENT_UNCONFIRMED" ? EXIT.tryAgain : EXIT.failed;
  } else throw error;
}
