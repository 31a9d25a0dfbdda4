import type { Request } from "../engine/request.ts";
import { GraphError, type GraphErrorCode } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { nameOf, openCalls } from "../log/frame.ts";
import { FORMAT_VERSION } from "../log/records.ts";
import type { ThreadState } from "../log/thread-state.ts";
import { isPlainObject } from "../values/value-kinds.ts";
import type { Session } from "./session.ts";

const INTERRUPT_ID = /^[0-9a-f]{32}$/;
const MOST_LISTED = 12;

/** What a resume is for: questions by id, or the breakpoint at which the log ended. */
export type Binding = { readonly answers: ReadonlyMap<string, unknown> } | { readonly breakpointAt: number };

function pendingOf({ frame }: ThreadState): Map<string, { readonly slot: number; readonly node: string }> {
  const pending: ReturnType<typeof pendingOf> = new Map();
  frame?.next.forEach((target, slot) => {
    for (const { id } of openCalls(frame.progress[slot])) pending.set(id, { slot, node: nameOf(target) });
  });
  return pending;
}

/** Decides what an answer is for, going by the thread as the answer found it. It is never used for anything else. */
export function bindAnswer(threadId: string, state: ThreadState, answer: unknown): Binding {
  const ids = isPlainObject(answer) ? Object.keys(answer) : [];
  const pending = pendingOf(state);
  if (ids.some((id) => pending.has(id)) || (ids.length > 0 && ids.every((id) => INTERRUPT_ID.test(id))))
    return { answers: new Map(Object.entries(answer as object)) };
  const [only, another] = pending.keys();
  if (another !== undefined) {
    throw refusal(
      "AMBIGUOUS_RESUME",
      threadId,
      state,
      "has several questions, so answer by id: { resume: { [id]: answer } }",
    );
  }
  if (only !== undefined) return { answers: new Map([[only, answer]]) };
  if (state.status === "paused") return { breakpointAt: state.head };
  const fix = state.frame?.next.length
    ? "If its run has stopped, continue it with invoke(null)"
    : "Start a run with an input";
  throw refusal("NOTHING_TO_RESUME", threadId, state, `is not waiting for an answer. ${fix}`);
}

/** Refuses a resume whose questions are not pending, or no longer. */
export function checkBinding(threadId: string, state: ThreadState, binding: Binding): void {
  if ("breakpointAt" in binding) {
    if (state.head === binding.breakpointAt) return;
    throw refusal("NOTHING_TO_RESUME", threadId, state, "has been continued by another call");
  }
  const pending = pendingOf(state);
  for (const id of binding.answers.keys()) {
    if (pending.has(id)) continue;
    const code = pending.size === 0 ? "NOTHING_TO_RESUME" : "UNKNOWN_INTERRUPT";
    throw refusal(
      code,
      threadId,
      state,
      `is not waiting for an answer to ${quote(id)}. It may have been answered already`,
    );
  }
}

export function recordAnswers(
  session: Session,
  binding: Binding,
  at: number,
  { by, writes }: Extract<Request, { kind: "resume" }>,
): void {
  const pending = pendingOf(session.state);
  for (const [id, answer] of "answers" in binding ? binding.answers : []) {
    const { slot, node } = pending.get(id) as { slot: number; node: string };
    const value = session.encoder.encodeWhole(answer, "The Command", "resume", node);
    session.write({
      v: FORMAT_VERSION,
      t: "call",
      task: slot,
      id,
      state: "done",
      value: [value],
      at,
      by,
      loose: writes.length > 0 || undefined,
    });
  }
}

function refusal(code: GraphErrorCode, threadId: string, state: ThreadState, problem: string): GraphError {
  const pending = [...pendingOf(state)].map(([id, { node }]) => `${id} from ${quote(node)}`);
  const more = pending.length > MOST_LISTED ? ` and ${pending.length - MOST_LISTED} more` : "";
  return new GraphError(
    code,
    `Thread ${quote(threadId)} ${problem}. Pending: ${pending.slice(0, MOST_LISTED).join(", ") || "nothing"}${more}.`,
  );
}
