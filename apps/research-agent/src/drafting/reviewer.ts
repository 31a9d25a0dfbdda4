import { z } from "zod";
import { type Passage, withHeading } from "../search/passages.ts";
import { keywordsIn, stemsOf } from "../search/words.ts";

/** Quotes count from 1. */
export const Objection = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("omits"), keyword: z.string() }),
  z.object({ kind: z.literal("repeats"), quote: z.int(), earlier: z.int() }),
  z.object({ kind: z.literal("ignores"), file: z.string() }),
]);
export type Objection = z.infer<typeof Objection>;

/** Holds a draft's quotes against the passages that they were chosen from. */
export function objectionsTo(
  quotes: readonly Passage[],
  passages: readonly Passage[],
  keywords: readonly string[],
): Objection[] {
  const objections: Objection[] = [];
  const coverage = (some: readonly Passage[]): string[] =>
    keywordsIn(some.map(withHeading).join("\n"), keywords);
  const covered = coverage(quotes);
  for (const keyword of coverage(passages)) {
    if (!covered.includes(keyword)) objections.push({ kind: "omits", keyword });
  }
  for (const [index, quote] of quotes.entries()) {
    const earlier = quotes.slice(0, index).findIndex((other) => isRepeat(quote, other));
    if (earlier >= 0) objections.push({ kind: "repeats", quote: index + 1, earlier: earlier + 1 });
  }
  const asGood = passages.filter(
    (passage) => coverage([passage]).length === coverage(passages.slice(0, 1)).length,
  );
  const second = asGood.find((passage) =>
    quotes.every((quote) => quote.file !== passage.file && !isRepeat(quote, passage)),
  );
  if (second && new Set(quotes.map(({ file }) => file)).size === 1) {
    objections.push({ kind: "ignores", file: second.file });
  }
  return objections;
}

/** Only the same words count: passages that differ in one figure, or a "not", disagree, and both should show. */
function isRepeat(one: Passage, other: Passage): boolean {
  return stemsOf(one.text).join(" ") === stemsOf(other.text).join(" ");
}

export function describeObjections(objections: readonly Objection[]): string {
  return objections.map(describe).join("; ");
}

function describe(objection: Objection): string {
  switch (objection.kind) {
    case "omits":
      return `it leaves out "${objection.keyword}"`;
    case "repeats":
      return `quote ${objection.quote} repeats quote ${objection.earlier}`;
    case "ignores":
      return `it rests on one file, though ${objection.file} has more`;
  }
}
