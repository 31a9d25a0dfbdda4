import MiniSearch from "minisearch";
import type { Passage } from "./passages.ts";
import { stemOf, stemsOf } from "./words.ts";

const MOST_KEPT = 30;

/** The passages that best fit the keywords, best first: by how many of them they have, then by BM25. */
export function rank(passages: readonly Passage[], keywords: readonly string[]): Passage[] {
  const index = new MiniSearch({ fields: ["heading", "text"], tokenize: stemsOf });
  index.addAll(passages.map((passage, id) => ({ ...passage, id })));
  return index
    .search(keywords.join(" "), { tokenize: () => keywords.map(stemOf) })
    .sort((a, b) => b.queryTerms.length - a.queryTerms.length || b.score - a.score || a.id - b.id)
    .slice(0, MOST_KEPT)
    .flatMap(({ id }) => passages[id] ?? []);
}
