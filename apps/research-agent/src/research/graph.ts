import { END, type RetryPolicy, START, StateGraph } from "@perdure/core";
import { askPerson, writeReport } from "./approval-nodes.ts";
import { Context } from "./context.ts";
import { draft, review } from "./draft-nodes.ts";
import { assess, fanOut, plan, search, widen } from "./search-nodes.ts";
import { ResearchState } from "./state.ts";

const retryPolicy: RetryPolicy = {
  maxAttempts: 3,
  initialInterval: 100,
  retryOn: (error) => error.code === "READ_FAILED",
};

export const researchGraph = new StateGraph(ResearchState, Context)
  .addNode("plan", plan)
  .addNode("search", search, { retryPolicy })
  .addNode("assess", assess, { ends: ["widen", "draft", END] })
  .addNode("widen", widen)
  .addNode("draft", draft)
  .addNode("review", review, { ends: ["draft", "askPerson"] })
  .addNode("askPerson", askPerson, { ends: ["askPerson", "writeReport", END] })
  .addNode("writeReport", writeReport, { ends: ["askPerson", END] })
  .addEdge(START, "plan")
  .addConditionalEdges("plan", fanOut, ["search"])
  .addEdge("search", "assess")
  .addConditionalEdges("widen", fanOut, ["search"])
  .addEdge("draft", "review");
