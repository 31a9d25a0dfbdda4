import MiniSearch from "minisearch";
import { type Passage, withHeading } from "./passages.ts";
import { stemOf, stemsOf } from "./words.ts";

const MOST_KEPT = 30;

/** The passages that best fit the keywords, best first: by how many of them they have, then by BM25. */
export function rank(passages: readonly Passage[], keywords: readonly string[]): Passage[] {
  // Copies of one passage would crowd out all others. The first stands for them.
  const firsts = new Map<string, Passage>();
  for (const each of passages) if (!firsts.has(withHeading(each))) firsts.set(withHeading(each), each);
  const distinct = [...firsts.values()];
  const index = new MiniSearch({ fields: ["heading", "text"], tokenize: stemsOf });
  index.addAll(distinct.map((passage, id) => ({ ...passage, id })));
  return index
    .search(keywords.join(" "), { tokenize: () => keywords.map(stemOf) })
    .sort((a, b) => b.queryTerms.length - a.queryTerms.length || b.score - a.score || a.id - b.id)
    .slice(0, MOST_KEPT)
    .flatMap(({ id }) => distinct[id] ?? []);
}
