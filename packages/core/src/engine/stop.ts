import { isPerdureError } from "@perdure/checkpoint";
import { type Interrupt, toInterrupt } from "../calls/questions.ts";
import { GraphDrained } from "../errors/graph-error.ts";
import { quoteAll } from "../errors/wording.ts";
import { openQuestions } from "../log/frame.ts";
import type { RunStatus } from "../log/records.ts";
import { applyWrites, commitChanges, unwrapped } from "./apply-writes.ts";
import type { GraphRun } from "./graph-run.ts";

/** How a graph stopped. A pause may come with a failure: the call rejects, and the thread is paused. */
export interface Stop {
  readonly status: Exclude<RunStatus, "running" | "sleeping">;
  readonly failure?: { readonly error: unknown } | undefined;
  readonly interrupts?: Interrupt[] | undefined;
}

export const DONE: Stop = { status: "done" };

export function failed(error: unknown): Stop {
  return { status: "failed", failure: { error } };
}

export function stoppedFromOutside(error: unknown): Stop {
  const status =
    isPerdureError(error, "STREAM_IDLE") || isPerdureError(error, "GRAPH_DRAINED")
      ? "drained"
      : isPerdureError(error) && error.code !== "RUN_ABORTED"
        ? "failed"
        : "aborted";
  return { status, failure: { error } };
}

export function pauseAtBreakpoint(graph: GraphRun): Stop {
  if (!graph.parent) graph.announcer?.emit({ type: "interrupt", interrupts: [] });
  return { status: "paused", interrupts: [] };
}

/**
 * Stops in a step that cannot end: a task failed or halted, the graph was stopped, or the `barrier` refused the
 * step. What did finish is recorded, so that it never runs again.
 */
export function stopMidStep(graph: GraphRun, barrier?: { readonly error: unknown }): Stop {
  const { tasks, recorder, announcer, run } = graph;
  const { stopped } = graph.invocation.stopper;
  const stray = barrier ? undefined : recorder?.strayChange(tasks, true);
  // Results that may rest on a change which the log would miss are not kept.
  if (!stray && !isPerdureError(barrier?.error, "CHANGED_IN_PLACE")) {
    recorder?.results(tasks);
    announcer?.recorded(tasks);
  }
  const failures = tasks.filter((task) => task.failure);
  for (const task of failures) {
    recorder?.halt(task);
    announcer?.halted(task.id, task.label, task.failure);
  }
  if (failures.length > 0) announceQuestions(graph);

  const errors = [...new Set(failures.map(({ failure }) => failure?.error))];
  if (barrier || errors.length === 1) return failed(barrier ? barrier.error : errors[0]);
  if (errors.length > 1) {
    return failed(
      new AggregateError(
        errors,
        `Several nodes failed in one step: ${quoteAll(new Set(failures.map((task) => task.name)))}.`,
      ),
    );
  }
  if (stopped) return stoppedFromOutside(stopped.reason);
  if (stray) return failed(stray);
  if (tasks.some((task) => task.halt === "drained"))
    return { status: "drained", failure: { error: new GraphDrained(run.drainReason ?? "") } };
  recorder?.pause();
  return pauseMidStep(graph);
}

/** Shows a paused step's questions, and the state with its finished tasks' writes. The graph cannot go on after this. */
export function pauseMidStep(graph: GraphRun): Stop {
  const { tasks, values, announcer } = graph;
  const changes = unwrapped(() =>
    applyWrites(
      values,
      tasks.filter((task) => task.routed),
    ),
  );
  commitChanges(values, changes);
  const interrupts = announceQuestions(graph);
  if (changes.size > 0 && !graph.parent) announcer?.values();
  // With no question, a subgraph is at a breakpoint.
  return interrupts.length > 0 ? { status: "paused", interrupts } : pauseAtBreakpoint(graph);
}

/** Gives the step's open questions, and streams those of each task that has stopped for them. */
function announceQuestions({ tasks, recorder, announcer }: GraphRun): Interrupt[] {
  return tasks.flatMap(({ slot, halt }) => {
    const calls = openQuestions(recorder?.frame, slot);
    if (halt && calls.length > 0) announcer?.emit({ type: "interrupt", interrupts: calls.map(toInterrupt) });
    return calls.map(toInterrupt);
  });
}
