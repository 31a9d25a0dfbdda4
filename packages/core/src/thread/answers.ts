import type { Request } from "../engine/request.ts";
import { GraphError, type GraphErrorCode } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { callsIn, isOpenQuestion, nameOf, type PlacedCall } from "../log/frame.ts";
import { FORMAT_VERSION, type StoredTarget } from "../log/records.ts";
import type { ThreadState } from "../log/thread-state.ts";
import { isPlainObject } from "../values/value-kinds.ts";
import type { Session } from "./session.ts";

const INTERRUPT_ID = /^[0-9a-f]{32}$/;
const MOST_LISTED = 12;

/** What a resume is for: questions by id, or the breakpoint at which the log ended. */
export type Binding = { readonly answers: ReadonlyMap<string, unknown> } | { readonly breakpointAt: number };

export function pendingOf({ frame }: ThreadState): Map<string, PlacedCall> {
  return new Map(
    frame && [...callsIn(frame, true)].filter(isOpenQuestion).map((placed) => [placed.call.id, placed]),
  );
}

function askerOf({ frame, task }: PlacedCall): string {
  return nameOf(frame.next[task] as StoredTarget);
}

/** Decides what an answer is for, going by the thread as the answer found it. It is never used for anything else. */
export function bindAnswer(state: ThreadState, answer: unknown): Binding {
  const ids = isPlainObject(answer) ? Object.keys(answer) : [];
  const pending = pendingOf(state);
  if (ids.some((id) => pending.has(id)) || (ids.length > 0 && ids.every((id) => INTERRUPT_ID.test(id)))) {
    return { answers: new Map(Object.entries(answer as object)) };
  }
  const [only, another] = pending.keys();
  if (another !== undefined)
    throw refusal(
      "AMBIGUOUS_RESUME",
      state,
      "has several questions, so answer by id: { resume: { [id]: answer } }",
    );
  if (only !== undefined) return { answers: new Map([[only, answer]]) };
  if (state.status === "paused") return { breakpointAt: state.head };
  const fix = state.frame?.next.length
    ? "If its run has stopped, continue it with invoke(null)"
    : "Start a run with an input";
  throw refusal("NOTHING_TO_RESUME", state, `is not waiting for an answer. ${fix}`);
}

/** Refuses a resume whose questions are not pending, or no longer. */
export function checkBinding(state: ThreadState, binding: Binding, now = 0): void {
  if ("breakpointAt" in binding) {
    if (!state.movedSince(binding.breakpointAt)) return;
    throw refusal("NOTHING_TO_RESUME", state, "has been continued by another call");
  }
  const pending = pendingOf(state);
  for (const id of binding.answers.keys()) {
    if ((pending.get(id)?.call.until ?? Infinity) <= now)
      throw refusal(
        "INTERRUPT_EXPIRED",
        state,
        `takes no answer to ${quote(id)} any more, as its time is up`,
      );
    if (pending.has(id)) continue;
    const code = pending.size === 0 ? "NOTHING_TO_RESUME" : "UNKNOWN_INTERRUPT";
    throw refusal(
      code,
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
    const placed = pending.get(id) as PlacedCall;
    const { frame, task, path } = placed;
    const value = session.encoder.encodeWhole(answer, "The Command", "resume", askerOf(placed));
    const loose = writes.length > 0 || undefined;
    session.write({
      v: FORMAT_VERSION,
      t: "call",
      in: frame.id,
      task,
      path,
      id,
      state: "done",
      value: [value],

      at,
      by,
      loose,
    });
  }
}

export function refusal(code: GraphErrorCode, state: ThreadState, problem: string): GraphError {
  const pending = [...pendingOf(state)].map(([id, placed]) => `${id} from ${quote(askerOf(placed))}`);
  const more = pending.length > MOST_LISTED ? ` and ${pending.length - MOST_LISTED} more` : "";
  return new GraphError(
    code,
    `Thread ${quote(state.threadId)} ${problem}. Pending: ${pending.slice(0, MOST_LISTED).join(", ") || "nothing"}${more}.`,
  );
}
