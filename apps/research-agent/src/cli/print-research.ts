import { describeSkipped, labelOf } from "../delivery/report.ts";
import type { Skipped } from "../files/list-folder.ts";
import type { Research, ResearchValues } from "../research/state.ts";
import { describeStatus } from "../research/status.ts";
import { describeNothingFound, skippedOf, toReport } from "../research/to-report.ts";
import { count } from "../wording.ts";
import { printLine } from "./terminal.ts";

const MOST_SKIPPED_SHOWN = 20;

export function printDraft(values: ResearchValues): void {
  const { question, summary, cautions, quotes, method, skipped } = toReport(values);
  printLine();
  printLine(`Draft ${values.draft?.number}: ${question}`);
  if (summary) printLine(`Summary: ${summary}`);
  for (const caution of cautions) printLine(`Caution: ${caution}`);
  for (const [index, quote] of quotes.entries()) {
    printLine();
    printLine(labelOf(quote, index));
    // A table's padding only makes a row wrap once it is out of its table.
    for (const line of quote.text.split("\n")) printLine(`   > ${line.replace(/(?<! ) +\|/g, " |")}`);
  }
  printLine();
  printLine(method);
  printSkipped(skipped);
  printLine();
}

/** How a research stands, and what can be done next. */
export function printStatus(name: string, research: Research): void {
  const { values, interrupts } = research;
  if (values.outcome?.status === "nothing found") {
    printLine(describeNothingFound(values));
    printSkipped(skippedOf(values));
    return;
  }
  printLine(`${name}: ${describeStatus(research)}.`);
  if (interrupts.length === 0) return;
  if (values.reportProblem) printLine(values.reportProblem);
  printLine(`Answer with "approve ${name}", "edit ${name}" or "reject ${name}".`);
}

function printSkipped(skipped: readonly Skipped[]): void {
  for (const each of skipped.slice(0, MOST_SKIPPED_SHOWN)) printLine(describeSkipped(each));
  const more = skipped.length - MOST_SKIPPED_SHOWN;
  if (more > 0) printLine(`Skipped ${count(more, "more file")}.`);
}
