import { InvalidUpdateError } from "../errors/graph-error.ts";
import { Command } from "../graph/command.ts";
import type { PlanKey } from "../graph/plan.ts";
import { defineLazyField } from "../values/copy-value.ts";
import { callAs } from "./ambient.ts";
import { applyWrites, RefusedUpdate } from "./apply-writes.ts";
import type { Attempt } from "./attempt.ts";
import { UpdateReader } from "./read-update.ts";
import { addTargets } from "./routes.ts";
import { nextTurn } from "./run.ts";
import { toUpdate } from "./run-events.ts";
import { privateInput, type StateObject, toObject } from "./state-values.ts";
import { subjectOf, type Target } from "./task.ts";

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === "function";
}

/**
 * Runs a task's node, unless it has returned before, and then its routers. The outcome is left on the task,
 * and `onSettled` is called, at once if the user's code is synchronous. It never rejects.
 */
export async function runTask(attempt: Attempt, onSettled: (attempt: Attempt) => void): Promise<void> {
  const { graph, task } = attempt;
  const { node } = task;
  try {
    if (task.writes === undefined) {
      const input = task.send >= 0 ? privateInput(task.args) : toObject(node.input, graph.values);
      let result = callAs(attempt, node.action, input);
      if (isThenable(result)) result = await result;
      if (!attempt.paused && !attempt.closed) {
        const update = readResult(attempt, result);
        if (update.checks) await Promise.all(update.checks);
        if (!attempt.closed) accept(attempt, update, task.send >= 0 ? undefined : (input as StateObject));
      }
    }
    if (task.writes !== undefined) {
      let goto = task.commands;
      if (node.routers.length > 0) {
        const targets = [...goto];
        for (const router of node.routers) {
          let route = callAs(attempt, router.route, routerInput(attempt));
          if (isThenable(route)) route = await route;
          if (attempt.paused || attempt.closed) break;
          addTargets(targets, graph.plan, task.name, route, router);
        }
        goto = targets;
      }
      task.goto = goto;
      task.routed = !attempt.paused && !attempt.closed;
    }
  } catch (error) {
    if (attempt.closed) return;
    if (error instanceof RefusedUpdate) task.refuse(error.error);
    else if (!attempt.paused) task.failure = { error };
  }
  // Branches of the node that run side by side get the chance to ask their questions too.
  if (attempt.paused) await nextTurn();
  if (!attempt.closed) onSettled(attempt);
}

function readResult({ graph: { plan }, task }: Attempt, result: unknown): UpdateReader {
  const update = new UpdateReader(plan.writable, task.name);
  if (!result) return update;
  const parts = Array.isArray(result) && result.some((part) => part instanceof Command) ? result : [result];
  let commands: Target[] | undefined;
  for (const part of parts) {
    if (!(part instanceof Command)) {
      if (part) update.addObject(part);
      continue;
    }
    if (part.resume !== undefined) {
      throw new InvalidUpdateError(
        "INVALID_GRAPH_NODE_RETURN_VALUE",
        `${subjectOf(task.name)} returned a Command with resume. Pass that Command to invoke() instead.`,
        { node: task.name },
      );
    }
    update.addCommandUpdate(part.update);
    commands ??= [];
    addTargets(commands, plan, task.name, part.goto);
  }
  if (commands) task.commands = commands;
  return update;
}

function accept(attempt: Attempt, { writes }: UpdateReader, input: StateObject | undefined): void {
  const { graph, task } = attempt;
  task.writes = writes;
  attempt.questions = undefined;
  try {
    graph.recorder?.capture(task, input);
  } catch (error) {
    task.writes = undefined;
    throw error;
  }
  if (graph.run.observer?.wantsUpdates) task.unannounced = toUpdate(writes);
}

/** The state with only this task's writes applied. */
function routerInput({ graph, task }: Attempt): StateObject {
  const { plan, values } = graph;
  const state = toObject(plan.keys, values);
  if (graph.tasks.length === 1) {
    // These are the step's own changes, so each reducer runs once.
    graph.changes ??= applyWrites(values, graph.tasks);
    for (const [key, change] of graph.changes) state[key.name] = change.value;
    return state;
  }
  const preview = (key: PlanKey): unknown => applyWrites(values, [task], key).get(key)?.value;
  for (const { key, value } of task.writes ?? []) {
    if (key.reducer) defineLazyField(state, key.name, () => preview(key));
    else state[key.name] = value;
  }
  return state;
}
