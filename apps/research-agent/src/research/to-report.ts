import type { Report } from "../delivery/report.ts";
import type { Skipped } from "../files/list-folder.ts";
import { withHeading } from "../search/passages.ts";
import { keywordsIn } from "../search/words.ts";
import { count, quoteAll } from "../wording.ts";
import { draftOf, type ResearchValues } from "./state.ts";

const PARTIAL = "No quote has all the keywords, so these may not answer the question.";

/** The current draft, with what a reader needs in order to judge it. */
export function toReport(state: ResearchValues): Report {
  const { request, keywords, findings } = state;
  const { summary, quotes, method, edited } = draftOf(state);
  const isPartial = quotes.every(
    (quote) => keywordsIn(withHeading(quote), keywords).length < keywords.length,
  );
  const searched = `Searched ${count(findings.filesRead, "file")} in ${request.folder} for ${quoteAll(keywords)}.`;
  return {
    question: request.question,
    summary,
    cautions: isPartial ? [[...describeUnseen(state), PARTIAL].join(" ")] : [],
    quotes,
    method: `${method}${edited ? " A person then edited the draft." : ""} ${searched}`,
    skipped: skippedOf(state),
  };
}

/** Why there is no draft. */
export function describeNothingFound(state: ResearchValues): string {
  const { request, keywords, needed, findings } = state;
  if (findings.filesRead === 0) return `${request.folder} has no text files that could be searched.`;
  const lack =
    findings.seen.length === 0
      ? []
      : [`No passage has ${needed === keywords.length ? "all" : `${needed} of`} ${quoteAll(keywords)}.`];
  const opening = `Found nothing on this question in ${count(findings.filesRead, "file")}.`;
  return [opening, ...describeUnseen(state), ...lack].join(" ");
}

export function skippedOf({ request, findings }: ResearchValues): Skipped[] {
  return [...request.skipped, ...findings.skipped].sort((a, b) => (a.file < b.file ? -1 : 1));
}

function describeUnseen({ keywords, findings }: ResearchValues): string[] {
  const unseen = keywords.filter((keyword) => !findings.seen.includes(keyword));
  return unseen.length > 0 ? [`No file that was searched mentions ${quoteAll(unseen, "disjunction")}.`] : [];
}
