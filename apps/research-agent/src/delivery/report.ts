import type { Skipped } from "../files/list-folder.ts";
import { citationOf, type Passage } from "../search/passages.ts";
import { printable } from "../wording.ts";

/** A report's first line, by which a later search knows not to take it for a source. */
export const REPORT_MARK = "<!-- A research-agent report -->";

/** What a reader is shown of a draft, in the terminal and in the report alike. */
export interface Report {
  readonly question: string;
  readonly summary: string | undefined;
  /** What to know before trusting the quotes. */
  readonly cautions: readonly string[];
  readonly quotes: readonly Passage[];
  readonly method: string;
  readonly skipped: readonly Skipped[];
}

export function toMarkdown({ question, summary, cautions, quotes, method, skipped }: Report): string {
  const blocks = [
    REPORT_MARK,
    `# ${inline(question)}`,
    summary && `**Summary:** ${inline(summary)}`,
    ...cautions.map((caution) => `**Caution:** ${inline(caution)}`),
    ...quotes.flatMap((quote, index) => [`## ${inline(labelOf(quote, index))}`, verbatim(quote.text)]),
    "## How this was made",
    inline(method),
    skipped.length > 0 && verbatim(skipped.map((each) => printable(describeSkipped(each))).join("\n")),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

export function labelOf(quote: Passage, index: number): string {
  return `${index + 1}. ${citationOf(quote)}${quote.heading && ` (${quote.heading})`}`;
}

export function describeSkipped({ file, reason }: Skipped): string {
  return `Skipped ${file}: ${reason}.`;
}

/** For text that does not begin its line, where fewer characters are markup. */
function inline(text: string): string {
  return printable(text).replace(/[\\`*_[\]<&#~$]/g, "\\$&");
}

/** A code block whose fence is longer than any in the text. */
function verbatim(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return [`${fence}text`, ...text.split("\n").map(printable), fence].join("\n");
}
