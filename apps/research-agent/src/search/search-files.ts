import { join } from "node:path";
import { z } from "zod";
import { REPORT_MARK } from "../delivery/report.ts";
import { Skipped } from "../files/list-folder.ts";
import { readText } from "../files/read-text.ts";
import { Passage, splitPassages, withHeading } from "./passages.ts";
import { rank } from "./rank.ts";
import { keywordsIn } from "./words.ts";

export interface Search {
  readonly folder: string;
  readonly files: readonly string[];
  readonly keywords: readonly string[];
  /** How many of the keywords a passage must have. */
  readonly needed: number;
}

export const Findings = z.object({
  filesRead: z.int(),
  passages: z.array(Passage),
  /** The keywords that occur anywhere in the files. */
  seen: z.array(z.string()),
  skipped: z.array(Skipped),
});
export type Findings = z.infer<typeof Findings>;

export async function searchFiles(search: Search, signal: AbortSignal): Promise<Findings> {
  const { folder, files, keywords, needed } = search;
  const skipped: Skipped[] = [];
  const seen = new Set<string>();
  const matches: Passage[] = [];
  for (const file of files) {
    signal.throwIfAborted();
    const read = await readText(join(folder, file));
    if ("reason" in read) skipped.push({ file, reason: read.reason });
    else if (read.text.startsWith(REPORT_MARK)) skipped.push({ file, reason: "an earlier report" });
    else {
      const found = keywordsIn(read.text, keywords);
      for (const keyword of found) seen.add(keyword);
      if (found.length < needed) continue;
      const fitting = splitPassages(file, read.text).filter(
        (passage) => keywordsIn(withHeading(passage), keywords).length >= needed,
      );
      matches.push(...rank(fitting, keywords));
    }
  }
  const filesRead = files.length - skipped.length;
  return { filesRead, passages: rank(matches, keywords), seen: [...seen], skipped };
}

export function mergeFindings(all: readonly Findings[], keywords: readonly string[]): Findings {
  const passages = all.flatMap((each) => each.passages);
  return {
    filesRead: all.reduce((sum, each) => sum + each.filesRead, 0),
    passages: rank(passages, keywords),
    seen: [...new Set(all.flatMap((each) => each.seen))],
    skipped: all.flatMap((each) => each.skipped),
  };
}
