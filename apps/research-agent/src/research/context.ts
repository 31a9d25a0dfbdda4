import type { GraphNode } from "@perdure/core";
import { z } from "zod";
import type { Drafter } from "../drafting/drafter.ts";
import type { ResearchState } from "./state.ts";

/** Passed with each call and never stored, so it can hold a model's client. */
export const Context = z.object({ drafter: z.custom<Drafter>(), noticeFolder: z.string() });
export type Context = z.infer<typeof Context>;

export type ResearchNode = GraphNode<typeof ResearchState, Context>;
