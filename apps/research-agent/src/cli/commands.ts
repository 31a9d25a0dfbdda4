import { resolve } from "node:path";
import type { Command } from "commander";
import { LIMITS } from "../files/list-folder.ts";
import type { ResearchAgent } from "../research/agent.ts";
import { draftOf, type Research } from "../research/state.ts";
import { describeStatus } from "../research/status.ts";
import { count } from "../wording.ts";
import { nonBlank, positive, positives, question, researchName } from "./arguments.ts";
import { EXIT } from "./exit-codes.ts";
import { printDraft, printStatus } from "./print-research.ts";
import { printLine } from "./terminal.ts";
import { withAgent } from "./with-agent.ts";

export function addCommands(program: Command): void {
  const onResearch = (command: string, description: string): Command =>
    program
      .command(command)
      .description(description)
      .argument("<name>", "your name for the research, such as winter-feed", researchName);

  const onWaitingDraft = (command: string, description: string): Command =>
    onResearch(command, description).option(
      "--draft <number>",
      "only if this is the draft that waits",
      positive,
    );

  const advance = (name: string, act: (agent: ResearchAgent) => Promise<Research>): Promise<void> =>
    withAgent(program, async (agent) => {
      const research = await act(agent);
      if (research.interrupts.length > 0) printDraft(research.values);
      printStatus(name, research);
      if (research.values.outcome?.status === "nothing found") process.exitCode = EXIT.nothingFound;
    });

  const limits = `${LIMITS.fileMb} MB a file, and ${LIMITS.files} files or ${LIMITS.folderMb} MB in all`;
  onResearch("start", "search a folder, and draft an answer for you to decide on")
    .argument("<folder>", `UTF-8 text files at any depth, hidden ones aside; up to ${limits}`, nonBlank)
    .argument("<question>", "in quotes, and in words that the files would use", question)
    .action((name: string, folder: string, asked: string) =>
      advance(name, (agent) => agent.start(name, folder, asked)),
    );

  onWaitingDraft("approve", "write the waiting draft as a Markdown report")
    .option("--out <file>", "a file that does not exist yet (default: <name>.md)", nonBlank)
    .action((name: string, { out = `${name}.md`, draft }: { out?: string; draft?: number }) =>
      advance(name, (agent) => agent.decide(name, { action: "approve", path: resolve(out) }, draft)),
    );

  onWaitingDraft("edit", "change the waiting draft, which makes a new one")
    .option("--drop <quotes>", "the numbers of quotes to take out, such as 2,3", positives)
    .option("--summary <text>", "an answer in your own words, to go above the quotes", nonBlank)
    .action(
      (name: string, flags: { drop?: number[]; summary?: string; draft?: number }, command: Command) => {
        const { drop = [], summary, draft } = flags;
        if (drop.length === 0 && !summary)
          command.error("error: say what to change, with --drop or --summary");
        return advance(name, (agent) => agent.decide(name, { action: "edit", drop, summary }, draft));
      },
    );

  onWaitingDraft("reject", "end the research with no report")
    .option("--reason <text>", "why", nonBlank, "no reason given")
    .action((name: string, { reason, draft }: { reason: string; draft?: number }) =>
      advance(name, (agent) => agent.decide(name, { action: "reject", reason }, draft)),
    );

  onResearch("rewind", "go back to an earlier draft, and decide on that; none is lost")
    .argument("<draft>", 'its number, from "drafts"', positive)
    .action((name: string, draft: number) => advance(name, (agent) => agent.rewind(name, draft)));

  onResearch("continue", "finish a research that failed, or whose process died").action((name: string) =>
    advance(name, (agent) => agent.continue(name)),
  );

  onResearch("show", "show a draft, and how the research stands")
    .argument("[draft]", "its number; the current one by default", positive)
    .action((name: string, draft: number | undefined) =>
      withAgent(program, async (agent) => {
        const research = await agent.get(name);
        const { values } = draft === undefined ? research : await agent.draft(name, draft);
        if (values.draft) printDraft(values);
        printStatus(name, research);
      }),
    );

  onResearch("drafts", "list the drafts, with * at the current one").action((name: string) =>
    withAgent(program, async (agent) => {
      const research = await agent.get(name);
      for (const { values } of await agent.drafts(name)) {
        const { number, quotes, origin } = draftOf(values);
        const mark = number === research.values.draft?.number ? "*" : " ";
        printLine(`${mark} ${number}  ${count(quotes.length, "quote").padEnd(8)}  ${origin}`);
      }
      printStatus(name, research);
    }),
  );

  program
    .command("list")
    .description("list the researches, oldest first")
    .action(() =>
      withAgent(program, async (agent) => {
        let isEmpty = true;
        for await (const [name, research] of agent.list()) {
          printLine(`${name}: ${describeStatus(research)}.`);
          isEmpty = false;
        }
        if (isEmpty) printLine('No research yet. Begin one with "start".');
      }),
    );
}
