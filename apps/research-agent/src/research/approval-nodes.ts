import { Command, END, interrupt } from "@perdure/core";
import { notify } from "../delivery/notify.ts";
import { toMarkdown } from "../delivery/report.ts";
import { writeOnce } from "../delivery/write-once.ts";
import { reasonOf } from "../files/system-error.ts";
import type { ResearchNode } from "./context.ts";
import { type Decision, decisionSchema } from "./decision.ts";
import { type Draft, draftOf } from "./state.ts";
import { toReport } from "./to-report.ts";

/** Runs again from its top when the answer comes. The notice is a task, so it is not sent again. */
export const askPerson: ResearchNode = async (state, { context }) => {
  const draft = draftOf(state);
  const { name, question } = state.request;
  if (state.reportProblem === undefined) {
    await notify(context.noticeFolder, `Draft ${draft.number} of ${name} waits for a decision: ${question}`);
  }
  const decision = interrupt({ question, draft }, { responseSchema: decisionSchema(draft) });
  const answered = { reportProblem: undefined };
  switch (decision.action) {
    case "approve":
      return new Command({ update: { ...answered, reportPath: decision.path }, goto: "writeReport" });
    case "edit": {
      const draftsMade = state.draftsMade + 1;
      const update = { ...answered, draftsMade, draft: edit(draft, decision, draftsMade) };
      return new Command({ update, goto: "askPerson" });
    }
    case "reject": {
      const outcome = { status: "rejected" as const, reason: decision.reason };
      return new Command({ update: { ...answered, outcome }, goto: END });
    }
  }
};

function edit(draft: Draft, { drop, summary }: Extract<Decision, { action: "edit" }>, number: number): Draft {
  return {
    ...draft,
    number,
    origin: `edited from ${draft.number}`,
    edited: true,
    summary: summary ?? draft.summary,
    quotes: draft.quotes.filter((_, index) => !drop.includes(index + 1)),
  };
}

/** A path that cannot be written goes back to the person, who can name another. */
export const writeReport: ResearchNode = async (state) => {
  const path = state.reportPath;
  const markdown = toMarkdown(toReport(state));
  try {
    await writeOnce(path, markdown);
  } catch (error) {
    const reportProblem = `Cannot write ${path}: ${reasonOf(error)}.`;
    return new Command({ update: { reportProblem }, goto: "askPerson" });
  }
  return new Command({ update: { outcome: { status: "written", path } }, goto: END });
};
