import { databaseOption, withSaver } from "@perdure/database-option";
import { type Command, Option } from "commander";
import { extractiveDrafter } from "../drafting/extractive-drafter.ts";
import { ResearchAgent } from "../research/agent.ts";
import { nonBlank, positive } from "./arguments.ts";
import { printAside } from "./terminal.ts";

interface AgentFlags {
  readonly db: string;
  readonly notices: string;
  readonly leaseMs: number;
}

/** The defaults are hidden files, so that a search of the current folder passes over them. */
export function addAgentOptions(program: Command): void {
  program
    .addOption(databaseOption().env("RESEARCH_AGENT_DB").default(".research.db"))
    .addOption(
      new Option("--notices <folder>", "where to leave word that a draft waits")
        .env("RESEARCH_AGENT_NOTICES")
        .default(".research-notices")
        .argParser(nonBlank),
    )
    .addOption(
      new Option("--lease-ms <ms>", "how long a dead process keeps its research")
        .env("RESEARCH_AGENT_LEASE_MS")
        .default(10_000)
        .argParser(positive),
    );
}

/** Opens the agent that the program's options name, for the length of one command. */
export async function withAgent(
  program: Command,
  use: (agent: ResearchAgent) => Promise<void>,
): Promise<void> {
  const { db, notices, leaseMs } = program.opts<AgentFlags>();
  const context = { drafter: extractiveDrafter, noticeFolder: notices };
  await withSaver(db, "research_agent", (checkpointer) =>
    use(new ResearchAgent({ checkpointer, context, leaseMs, onProgress: printAside })),
  );
}
