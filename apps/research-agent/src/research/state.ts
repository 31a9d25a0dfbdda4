import { ReducedValue, StateSchema, type StateSnapshot } from "@perdure/core";
import { z } from "zod";
import { DraftContent } from "../drafting/drafter.ts";
import { Objection } from "../drafting/reviewer.ts";
import { Skipped } from "../files/list-folder.ts";
import { Findings } from "../search/search-files.ts";

const Request = z.object({
  name: z.string(),
  question: z.string(),
  /** Absolute, as the next command may be run from anywhere. */
  folder: z.string(),
  files: z.array(z.string()),
  skipped: z.array(Skipped),
});

const Draft = DraftContent.extend({ number: z.int(), origin: z.string(), edited: z.boolean().optional() });
export type Draft = z.infer<typeof Draft>;

const Outcome = z.discriminatedUnion("status", [
  z.object({ status: z.literal("written"), path: z.string() }),
  z.object({ status: z.literal("rejected"), reason: z.string() }),
  z.object({ status: z.literal("nothing found") }),
]);

export const ResearchState = new StateSchema({
  request: Request,
  keywords: z.array(z.string()).default([]),
  /** How many of the keywords a passage must have in this round. */
  needed: z.int().default(0),
  /** One entry from each of this round's parallel searches. */
  batches: new ReducedValue(z.array(Findings).default([]), {
    inputSchema: Findings,
    reducer: (all, one) => [...all, one],
  }),
  findings: Findings.default({ filesRead: 0, passages: [], seen: [], skipped: [] }),
  draft: Draft.optional(),
  /** On all branches of the thread, so that no two drafts share a number. */
  draftsMade: z.int().default(0),
  objections: z.array(Objection).default([]),
  /** Where the approved report is to go. */
  reportPath: z.string().default(""),
  /** Why the report that was just approved could not be written. */
  reportProblem: z.string().optional(),
  outcome: Outcome.optional(),
});
export type ResearchValues = typeof ResearchState.State;

/** A research at one of its checkpoints. */
export type Research = StateSnapshot<ResearchValues>;

/** For the steps that only ever follow drafting. */
export function draftOf({ draft }: ResearchValues): Draft {
  if (draft === undefined) throw new Error("There is no draft yet.");
  return draft;
}
