import { z } from "zod";
import { count } from "../wording.ts";
import type { Draft } from "./state.ts";

/** What a person may answer about this draft. Perdure refuses anything else, and the question stays open. */
export function decisionSchema({ number, quotes }: Draft) {
  const quote = z
    .int()
    .min(1)
    .max(quotes.length, `draft ${number} has only ${count(quotes.length, "quote")}`);
  const drop = z
    .array(quote)
    .refine((dropped) => quotes.some((_, at) => !dropped.includes(at + 1)), "one quote at least must stay");
  return z.discriminatedUnion("action", [
    z.object({ action: z.literal("approve"), path: z.string().min(1) }),
    z.object({ action: z.literal("edit"), drop, summary: z.string().optional() }),
    z.object({ action: z.literal("reject"), reason: z.string() }),
  ]);
}

export type Decision = z.infer<ReturnType<typeof decisionSchema>>;
