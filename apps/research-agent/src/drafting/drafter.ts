import { z } from "zod";
import { Passage } from "../search/passages.ts";
import type { Objection } from "./reviewer.ts";

export const DraftContent = z.object({
  /** Tells the reader how the draft was made. */
  method: z.string(),
  /** An answer in the writer's own words. */
  summary: z.string().optional(),
  quotes: z.array(Passage),
});
export type DraftContent = z.infer<typeof DraftContent>;

/** What there is to write from. */
export interface Material {
  readonly question: string;
  readonly keywords: readonly string[];
  /** Best first, and never empty. */
  readonly passages: readonly Passage[];
}

/** A draft that the reviewer sent back. */
export interface Revision {
  readonly previous: DraftContent;
  readonly objections: readonly Objection[];
}

/** Writes drafts. The graph takes one from its context, so a language model can stand here. */
export type Drafter = (
  material: Material,
  revision: Revision | undefined,
  signal: AbortSignal,
) => DraftContent | Promise<DraftContent>;
