import type { Attempt } from "../engine/attempt.ts";
import { type Call, callsOf, type Frame, HANDLER } from "../log/frame.ts";
import { RETRY, WAIT } from "../log/waits.ts";
import type { Recorder } from "../thread/recorder.ts";
import { unusedAnswer } from "./questions.ts";

/**
 * Of the calls from before an update, retires those that were under way and that the attempt has not made again,
 * which withdraws their questions. If one has just been answered, the run's call fails.
 */
export function retireOutdated(attempt: Attempt, recorder: Recorder, stale: readonly Call[]): void {
  const { task, job, calls } = attempt;
  for (const { id, state, request } of stale) {
    if (request || state !== "open" || [HANDLER, WAIT, RETRY].includes(id) || calls?.madeAgain.has(id))
      continue;
    const inside = [...callsOf(recorder.frame as Frame, { task: task.slot, path: [...job.path, id] }, true)];
    const states = inside.flatMap(({ call }) => (call.request ? call.state : []));
    if (states.includes("done") && !states.includes("open"))
      recorder.session.refusedAnswer ??= {
        error: unusedAnswer(task.name, "the call that asked it has other arguments now"),
      };
    attempt.record({ id, state: "retired", waiting: false });
  }
}
