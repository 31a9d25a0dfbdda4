import { GraphRecursionError } from "../errors/graph-error.ts";
import { applyWrites, commitChanges, RefusedUpdate } from "./apply-writes.ts";
import { atBreakpoint } from "./brakes.ts";
import type { GraphRun } from "./graph-run.ts";
import { nextTargets } from "./routes.ts";
import { toObject } from "./state-values.ts";
import { StepRunner } from "./step-runner.ts";
import { DONE, pauseAtBreakpoint, type Stop, stopMidStep } from "./stop.ts";
import { Task, toTasks } from "./task.ts";

/** How many of the last steps a `GraphRecursionError` names. */
const STEPS_REPORTED = 5;

/**
 * The engine's loop: runs steps until the graph stops, committing each before the next begins. The records
 * of the stop itself are left uncommitted, for the caller to send along with the end of the run.
 */
export async function runGraph(graph: GraphRun): Promise<Stop> {
  const { run, plan } = graph;
  const runner = new StepRunner(graph);
  const lastSteps: string[][] = [];
  try {
    while (graph.tasks.length > 0) {
      // Taking the input in is not a step, and shares a commit with the checkpoint before it.
      const entering = graph.tasks.length === 1 && graph.tasks[0]?.node === plan.start;
      const left = run.brakes.recursionLimit - (graph.pass - graph.firstPass);
      if (!entering && left <= 0) {
        const error = new GraphRecursionError(
          run.brakes.recursionLimit,
          lastSteps,
          toObject(plan.keys, graph.values),
        );
        return { status: "failed", failure: { error } };
      }
      if (!entering || plan.start.routers.length > 0) {
        const committed = run.commit();
        if (committed) await committed;
        const ready = run.breathe();
        if (ready) await ready;
      }
      if (!entering && left <= STEPS_REPORTED)
        lastSteps.push([...new Set(graph.tasks.map((task) => task.name))]);

      runner.start();
      while (runner.running > 0) await runner.progress();
      const stop = graph.tasks.every(isFinished)
        ? endStep(graph, entering, left === 1)
        : stopMidStep(graph, runner.refusedAnswer);
      if (run.stopper.stopped && stop?.status !== "failed")
        return { status: "aborted", failure: { error: run.stopper.stopped.reason } };
      if (stop) return stop;
    }
    return DONE;
  } catch (error) {
    runner.abandon(error);
    return { status: "failed", failure: { error } };
  } finally {
    runner.dispose();
  }
}

function isFinished(task: Task): boolean {
  return task.routed && task.failure === undefined;
}

/** The barrier: applies the step's writes, picks the next tasks and records the checkpoint. */
function endStep(graph: GraphRun, entering: boolean, last: boolean): Stop | undefined {
  const { run, tasks, values } = graph;
  const pass = entering ? graph.pass : graph.pass + 1;
  const next = nextTargets(tasks);
  const pausing = atBreakpoint(run.brakes, entering ? [] : tasks, next);
  run.now = Date.now();
  let { changes } = graph;
  try {
    changes ??= applyWrites(values, tasks);
    if (tasks.length === 1) graph.changes = changes;
    graph.recorder?.step(changes, next, pausing || last, pass, run.now);
  } catch (error) {
    if (!(error instanceof RefusedUpdate)) return stopMidStep(graph, undefined, { error });
    if (error.writer instanceof Task) error.writer.refuse(error.error);
    return stopMidStep(graph, undefined, { error: error.error });
  }
  commitChanges(values, changes);
  graph.emitUpdates(tasks);
  if (changes.size > 0) graph.emitValues();
  graph.changes = undefined;
  graph.step++;
  graph.pass = pass;
  graph.tasks = toTasks(next, graph, pass);
  return pausing ? pauseAtBreakpoint(graph) : undefined;
}
