import { z } from "zod";

const MAX_CHARACTERS = 800;

const HEADING = /^(#{1,6})\s+(\S.{0,200})$/;
const FENCE = /^\s*(```|~~~)/;
const ITEM_OR_ROW = /^\s*([-*+•]\s|\d+[.)]\s|\|)/;
/** Cuts an overlong line after a sentence if it can, else after a word, else anywhere. */
const PIECE = new RegExp(
  [`.{1,N}$`, `.{1,N}[.!?]\\s`, `.{1,N}\\s`, `.{1,N}`].join("|").replaceAll("N", String(MAX_CHARACTERS)),
  "gsu",
);

/** A paragraph, list item or table row. Lines count from 1. */
export const Passage = z.object({
  file: z.string(),
  firstLine: z.int(),
  lastLine: z.int(),
  /** The Markdown headings above it, such as "Feeding > Winter", or "". */
  heading: z.string(),
  text: z.string(),
});
export type Passage = z.infer<typeof Passage>;

export function splitPassages(file: string, text: string): Passage[] {
  const passages: Passage[] = [];
  let open: Passage | undefined;
  let headings: string[] = [];
  let inCode = false;
  for (const [index, raw] of text.split(/\r\n?|\n/).entries()) {
    const line = raw.trimEnd();
    const [, level = "", title] = (inCode ? null : HEADING.exec(line)) ?? [];
    const isFence = FENCE.test(line);
    if (isFence) inCode = !inCode;
    if (title !== undefined) {
      headings = headings.slice(0, level.length - 1);
      headings[level.length - 1] = title;
    }
    const isBreak = line === "" || isFence || title !== undefined;
    if (isBreak || (!inCode && ITEM_OR_ROW.test(line))) open = undefined;
    if (isBreak) continue;
    for (const piece of line.match(PIECE) ?? []) {
      if (open && open.lastLine === index && open.text.length + piece.length < MAX_CHARACTERS) {
        open.text += `\n${piece}`;
        open.lastLine = index + 1;
      } else {
        const heading = headings.filter(Boolean).join(" > ");
        open = { file, firstLine: index + 1, lastLine: index + 1, heading, text: piece.trimEnd() };
        passages.push(open);
      }
    }
  }
  return passages;
}

/** All the words that a passage is found by: one under "Feeding" need not say so itself. */
export function withHeading({ heading, text }: Passage): string {
  return `${heading}\n${text}`;
}

/** `notes.md:4-6`. */
export function citationOf({ file, firstLine, lastLine }: Passage): string {
  return `${file}:${firstLine}${lastLine > firstLine ? `-${lastLine}` : ""}`;
}
