import { Command, END, Overwrite, type Runtime, Send } from "@perdure/core";
import { mergeFindings, type Search, searchFiles } from "../search/search-files.ts";
import { keywordsOf } from "../search/words.ts";
import { count, quoteAll } from "../wording.ts";
import type { ResearchNode } from "./context.ts";
import type { ResearchValues } from "./state.ts";

const PARALLEL_SEARCHES = 4;
const MOST_ROUNDS = 3;
const ENOUGH_PASSAGES = 3;

/** With under half of the keywords, or one of several, a passage is about something else. */
function fewestNeeded({ length }: readonly string[]): number {
  return Math.max(Math.min(length, 2), Math.ceil(length / 2));
}

export const plan: ResearchNode = ({ request }, { writer }) => {
  const keywords = keywordsOf(request.question);
  writer(`Looking for ${quoteAll(keywords)} in ${count(request.files.length, "file")}`);
  return { keywords, needed: Math.min(keywords.length, fewestNeeded(keywords) + MOST_ROUNDS - 1) };
};

/** Deals the files out to the parallel searches. A folder with no files still gets one, to reach `assess`. */
export function fanOut({ request: { folder, files }, keywords, needed }: ResearchValues): Send<"search">[] {
  const length = Math.max(1, Math.min(PARALLEL_SEARCHES, files.length));
  return Array.from({ length }, (_, hand) => {
    const dealt = files.filter((_, index) => index % length === hand);
    return new Send("search", { folder, files: dealt, keywords, needed } satisfies Search);
  });
}

export async function search(batch: Search, { executionInfo: { nodeAttempt }, signal, writer }: Runtime) {
  if (nodeAttempt > 1) writer(`  a file could not be read; attempt ${nodeAttempt}`);
  const findings = await searchFiles(batch, signal);
  writer(`  searched ${count(findings.filesRead, "file")}: ${count(findings.passages.length, "passage")}`);
  return { batches: findings };
}

export const assess: ResearchNode = ({ batches, keywords, needed }, { writer }) => {
  const findings = mergeFindings(batches, keywords);
  const { length } = findings.passages;
  const update = { findings, batches: new Overwrite([]) };
  writer(
    `Kept ${count(length, "passage")} with ${needed < keywords.length ? `${needed} or more of` : "all"} the keywords`,
  );
  if (length < ENOUGH_PASSAGES && needed > fewestNeeded(keywords))
    return new Command({ update, goto: "widen" });
  if (length > 0) return new Command({ update, goto: "draft" });
  return new Command({ update: { ...update, outcome: { status: "nothing found" } }, goto: END });
};

export const widen: ResearchNode = ({ needed }, { writer }) => {
  writer(`That is thin. Searching again, for any ${needed - 1} of them`);
  return { needed: needed - 1 };
};
