import type { PlanKey, UserCode } from "../graph/plan.ts";
import { HANDLER } from "../log/frame.ts";
import { defineLazyField } from "../values/copy-value.ts";
import { applyWrites, RefusedUpdate } from "./apply-writes.ts";
import type { GraphRun } from "./graph-run.ts";
import { Halted, type Job } from "./job.ts";
import { readResult } from "./read-result.ts";
import { addTargets } from "./routes.ts";
import { Cacheable, type Policies, runJob } from "./run-job.ts";
import { privateInput, type StateObject, toObject } from "./state-values.ts";
import type { Stopper } from "./stopper.ts";
import type { Task } from "./task.ts";

const OWN_JOURNAL: readonly string[] = [];
const NO_POLICIES: Policies = {};

/**
 * Runs a task's node, unless it has returned before, then its routers, and its error handler if either fails.
 * The outcome is left on the task. It never rejects.
 */
export async function runTask(
  graph: GraphRun,
  task: Task,
  stopper: Stopper,
  onSettled?: (task: Task) => void,
): Promise<void> {
  const { node } = task;
  const { announcer, recorder } = graph;
  const jobAt = (path: readonly string[], timeout?: Job["timeout"]): Job => ({
    graph,
    task,
    name: task.label,
    path,
    stopper,
    timeout,
  });
  for (let again = true; again; ) {
    again = false;
    try {
      if (task.writes === undefined) {
        let given: unknown;
        const input = (attempt: number): unknown => {
          if (attempt > 1) recorder?.undoChanges();
          given = task.send >= 0 ? privateInput(task.args) : toObject(node.input, graph.values);
          return given;
        };
        if (announcer?.wants("task")) {
          const { face } = graph.program;
          announcer.started(
            task.id,
            task.label,
            face ? face.argument(input(1) as StateObject) : input(1),
            task.send >= 0 || task.handling !== undefined,
          );
        }
        const result = await (task.handling
          ? runJob(jobAt([HANDLER]), { code: handlerOf(task), input }, NO_POLICIES)
          : runJob(jobAt(OWN_JOURNAL, task.timeout), { code: node.action, input }, node));
        const cacheable = result instanceof Cacheable ? result : undefined;
        const update = readResult(graph, task, cacheable ? cacheable.value : result);
        if (update.checks) await stopper.race(Promise.all(update.checks));
        recorder?.capture(task, update.writes, task.send >= 0 ? undefined : (given as StateObject));
        if (cacheable?.keep) await stopper.race(cacheable.keep());
        task.writes = update.writes;
        announcer?.returned(task, cacheable?.hit === true);
      }
      let goto = task.commands;
      if (node.routers.length > 0 && !task.handling && !task.exits) {
        const targets = [...goto];
        for (const router of node.routers) {
          const route = await runJob(
            jobAt(router.path),
            { code: router.route, input: () => routerInput(graph, task) },
            node.routerPolicies,
          );
          addTargets(targets, graph.plan, task.name, route, router);
        }
        goto = targets;
      }
      task.goto = goto;
      task.routed = true;
    } catch (error) {
      if (task.writes === undefined) task.dropResult();
      if (error instanceof Halted) task.halt = error.halt;
      else if (error instanceof RefusedUpdate) task.refuse(error.error);
      else if (!stopper.abandoned && !stopper.explains(error)) task.failure = { error };
      again = task.failure !== undefined && canHandle(graph, task);
      if (again) await handOver(graph, task);
    }
  }
  onSettled?.(task);
}

function canHandle({ run }: GraphRun, { node, handling, failure, slot }: Task): boolean {
  return node.errorHandler !== undefined && !handling && slot >= 0 && failure?.error !== run.exhausted;
}

/** Commits that the node has failed for good, so that after a crash it is the handler that runs again. */
async function handOver(graph: GraphRun, task: Task): Promise<void> {
  graph.announcer?.halted(task.id, task.name, task.failure);
  task.handling = task.failure;
  task.failure = graph.changes = undefined;
  graph.handed.length = graph.handedBefore;
  task.dropResult();
  graph.recorder?.undoChanges();
  try {
    graph.recorder?.halt(task);
    await graph.run.commit();
  } catch (error) {
    task.stopper?.stop(error);
  }
}

function handlerOf({ node, name, handling }: Task): UserCode {
  return (state, runtime) =>
    node.errorHandler?.(state, { node: name, error: handling?.error as Error }, runtime);
}

/** The state with only this task's writes applied. */
function routerInput(graph: GraphRun, task: Task): StateObject {
  const { plan, values } = graph;
  const state = toObject(plan.keys, values);
  if (graph.tasks.length === 1) {
    // These are the step's own changes, so each reducer runs once.
    for (const [key, change] of graph.changesOfStep()) state[key.name] = change.value;
    return state;
  }
  const preview = (key: PlanKey): unknown => applyWrites(values, [task], key).get(key)?.value;
  for (const { key, value } of task.writes ?? []) {
    if (key.reducer) defineLazyField(state, key.name, () => preview(key));
    else state[key.name] = value;
  }
  return state;
}
