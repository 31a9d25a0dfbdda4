import { GraphDrained, GraphRecursionError } from "../errors/graph-error.ts";
import { RefusedUpdate } from "./apply-writes.ts";
import { endStep } from "./end-step.ts";
import { unfilledJoin } from "./gates.ts";
import type { GraphRun } from "./graph-run.ts";
import { toObject } from "./state-values.ts";
import { StepRunner } from "./step-runner.ts";
import { DONE, failed, pauseAtBreakpoint, type Stop, stopMidStep, stoppedFromOutside } from "./stop.ts";
import { Task } from "./task.ts";

/** How many of the last steps a `GraphRecursionError` names. */
const STEPS_REPORTED = 5;

/**
 * The engine's loop: runs steps until the graph stops, committing each before the next begins. The records
 * of the stop itself are left uncommitted, for the caller to send along with its own.
 */
export async function runGraph(graph: GraphRun): Promise<Stop> {
  const { run, plan, invocation } = graph;
  // It had reached a breakpoint when its process died, or when another part of the run was resumed.
  if (graph.recorder?.frame?.held) return pauseAtBreakpoint(graph);
  const { stopper, brakes } = invocation;
  const limit = brakes.recursionLimit ?? Infinity;
  const runner = new StepRunner(graph);
  const lastSteps: string[][] = [];
  try {
    while (graph.tasks.length > 0) {
      const { entering } = graph;
      const left = limit - (graph.pass - graph.firstPass);
      if (!entering) {
        if (left <= 0)
          return failed(new GraphRecursionError(limit, lastSteps, toObject(plan.keys, graph.values)));
        if (run.exhausted) return failed(run.exhausted);
        if (left <= STEPS_REPORTED) lastSteps.push([...new Set(graph.tasks.map((task) => task.name))]);
      }
      // The input shares a commit with the checkpoint before it, unless the user's code runs in between.
      if (!entering || plan.start.routers.length > 0) {
        const committed = run.commit();
        if (committed) await committed;
        const turn = run.breathe();
        if (turn) await turn;
        const ready = graph.announcer?.whenReady(stopper);
        if (ready) await ready;
      }
      if (!entering && run.drainReason !== undefined)
        return { status: "drained", failure: { error: new GraphDrained(run.drainReason) } };

      runner.start();
      while (runner.running > 0) await runner.progress();
      const stop = graph.tasks.every(isFinished) ? passBarrier(graph, left === 1) : stopMidStep(graph);
      if (stopper.stopped && stop?.status !== "failed") {
        const outside = stoppedFromOutside(stopper.stopped.reason);
        // A breakpoint that has been reached stays one, or continuing would pass it unseen.
        return stop?.status === "paused" ? { ...outside, status: "paused" } : outside;
      }
      if (stop) return stop;
      invocation.caller?.noteProgress();
      run.root.host?.onProgress?.();
    }
    const error = graph.exits ? undefined : unfilledJoin(plan, graph.gates);
    return error ? failed(error) : DONE;
  } catch (error) {
    return failed(error);
  } finally {
    runner.dispose();
  }
}

function isFinished(task: Task): boolean {
  return task.routed && task.failure === undefined;
}

function passBarrier(graph: GraphRun, last: boolean): Stop | undefined {
  try {
    return endStep(graph, last) ? pauseAtBreakpoint(graph) : undefined;
  } catch (error) {
    if (!(error instanceof RefusedUpdate)) return stopMidStep(graph, { error });
    if (error.writer instanceof Task) error.writer.refuse(error.error);
    return stopMidStep(graph, { error: error.error });
  }
}
