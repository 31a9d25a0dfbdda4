import { type Passage, withHeading } from "../search/passages.ts";
import { keywordsIn } from "../search/words.ts";
import type { Drafter, Revision } from "./drafter.ts";

const FIRST_QUOTES = 3;
const METHOD =
  "Extractive: the passages are quoted as they stand, and were chosen by keyword, with no model.";

/** Quotes the best passages, and meets each objection by adding or removing one. */
export const extractiveDrafter: Drafter = ({ passages }, revision) => ({
  method: METHOD,
  quotes: revision ? revise(passages, revision) : passages.slice(0, FIRST_QUOTES),
});

function revise(passages: readonly Passage[], { previous, objections }: Revision): Passage[] {
  const quotes = previous.quotes.filter(
    (_, index) => !objections.some((each) => each.kind === "repeats" && each.quote === index + 1),
  );
  const include = (fits: (passage: Passage) => boolean): void => {
    const best = quotes.some(fits) ? undefined : passages.find(fits);
    if (best) quotes.push(best);
  };
  for (const objection of objections) {
    if (objection.kind === "omits") {
      include((passage) => keywordsIn(withHeading(passage), [objection.keyword]).length > 0);
    } else if (objection.kind === "ignores") include(({ file }) => file === objection.file);
  }
  return quotes;
}
