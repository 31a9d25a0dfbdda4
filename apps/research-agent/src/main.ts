import { isPerdureError } from "@perdure/core";
import { withoutUrls } from "@perdure/database-option";
import { Command, CommanderError } from "commander";
import { addCommands } from "./cli/commands.ts";
import { EXIT } from "./cli/exit-codes.ts";
import { printAside } from "./cli/terminal.ts";
import { addAgentOptions } from "./cli/with-agent.ts";
import { ResearchError } from "./research-error.ts";

const program = new Command("research-agent")
  .description(
    "Answers a question with quotes from a folder of text files, and asks you before it writes the report.",
  )
  .configureHelp({ showGlobalOptions: true })
  // Commander ends its message, and sets a suggestion off, with a line break.
  .configureOutput({
    outputError: (text) => printAside(withoutUrls(text).trimEnd().replace("\n(Did", " (Did")),
  })
  .exitOverride();
addAgentOptions(program);
addCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT.badUsage;
  else if (error instanceof ResearchError || isPerdureError(error)) {
    printAside(`error: ${error.message} [${error.code}]`);
    process.exitCode = EXIT.failed;
  } else throw error;
}
