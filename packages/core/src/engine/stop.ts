import { isPerdureError } from "@perdure/checkpoint";
import { quoteAll } from "../errors/wording.ts";
import { openCalls } from "../log/frame.ts";
import type { RunStatus } from "../log/records.ts";
import { applyWrites, commitChanges, RefusedUpdate } from "./apply-writes.ts";
import type { GraphRun } from "./graph-run.ts";
import { type Interrupt, toInterrupt } from "./questions.ts";

/** How a graph stopped. A pause may come with a failure: the call rejects, and the thread is paused. */
export interface Stop {
  readonly status: Exclude<RunStatus, "running">;
  readonly failure?: { readonly error: unknown } | undefined;
  readonly interrupts?: Interrupt[] | undefined;
}

export const DONE: Stop = { status: "done" };

export function pauseAtBreakpoint(graph: GraphRun): Stop {
  graph.run.emit({ type: "interrupt", interrupts: [] });
  return { status: "paused", interrupts: [] };
}

/**
 * Stops in a step that cannot end: a task failed or waits for an answer, the run was aborted, or the
 * `barrier` refused the step. What did finish is recorded, so that it never runs again.
 */
export function stopMidStep(
  graph: GraphRun,
  refusedAnswer: unknown,
  barrier?: { readonly error: unknown },
): Stop {
  const { tasks, recorder, run } = graph;
  const pausing = !barrier && !run.stopper.stopped && !tasks.some((task) => task.failure);
  if (pausing) recorder?.pause();
  // Results that rest on a change which the log would miss are not kept.
  if (!isPerdureError(barrier?.error, "CHANGED_IN_PLACE")) {
    recorder?.results(tasks, barrier !== undefined || graph.changes !== undefined);
    graph.emitUpdates(tasks);
  }
  const failed = tasks.filter((task) => task.failure);
  for (const task of failed) recorder?.failure(task, task.failure?.error);

  const errors = [...new Set(failed.map((task) => task.failure?.error))];
  if (barrier || errors.length === 1) return { status: "failed", failure: barrier ?? { error: errors[0] } };
  if (errors.length > 1) {
    const error = new AggregateError(
      errors,
      `Several nodes failed in one step: ${quoteAll(new Set(failed.map((task) => task.name)))}.`,
    );
    return { status: "failed", failure: { error } };
  }
  if (run.stopper.stopped) return { status: "aborted", failure: { error: run.stopper.stopped.reason } };
  return {
    ...pauseAtQuestions(graph),
    failure: refusedAnswer === undefined ? undefined : { error: refusedAnswer },
  };
}

/** Shows a paused step's questions, and the state with its finished tasks' writes. The graph cannot go on after this. */
export function pauseAtQuestions(graph: GraphRun): Stop {
  const { tasks, values, run } = graph;
  let changes: ReturnType<typeof applyWrites>;
  try {
    changes = applyWrites(
      values,
      tasks.filter((task) => task.routed),
    );
  } catch (error) {
    throw error instanceof RefusedUpdate ? error.error : error;
  }
  commitChanges(values, changes);
  const interrupts = tasks.flatMap((task) => {
    const calls = openCalls(graph.recorder?.frame?.progress[task.slot]);
    if (calls.length > 0 && run.observer) run.emit({ type: "interrupt", interrupts: calls.map(toInterrupt) });
    return calls.map(toInterrupt);
  });
  if (changes.size > 0) graph.emitValues();
  return { status: "paused", interrupts };
}
