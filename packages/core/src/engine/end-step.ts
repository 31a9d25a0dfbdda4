import { commitChanges } from "./apply-writes.ts";
import { atBreakpoint } from "./brakes.ts";
import { planNext } from "./gates.ts";
import type { GraphRun } from "./graph-run.ts";
import { type Task, toTasks } from "./task.ts";

/**
 * The barrier: applies the step's writes, picks the next tasks and records the checkpoint, or throws and changes
 * nothing. Tells whether it is at a breakpoint. For `updateState`, `replaced` is the step that was under way.
 */
export function endStep(graph: GraphRun, last: boolean, replaced?: readonly Task[]): boolean {
  const { run, plan, tasks, announcer } = graph;
  const { entering } = graph;
  const pass = entering ? graph.pass : graph.pass + 1;
  const exits =
    graph.parent && tasks.some((task) => task.exits) ? tasks.flatMap((task) => task.exits ?? []) : undefined;
  const [next, gates] = planNext(plan, exits ? [] : tasks, exits ? undefined : graph.gates);
  const pausing = !replaced && !exits && atBreakpoint(graph.invocation.brakes, entering ? [] : tasks, next);
  const changes = graph.changesOfStep();
  run.now = Date.now();
  graph.recorder?.step({ changes, next, gates, exits, pass, pausing, last, replaced });

  commitChanges(graph.values, changes);
  announcer?.recorded(tasks);
  graph.changes = undefined;
  graph.handedBefore = graph.handed.length;
  graph.gates = gates;
  graph.exits = exits;
  graph.step++;
  graph.pass = pass;
  graph.tasks = toTasks(next, graph, pass);
  if (changes.size > 0 && !exits) announcer?.values();
  announcer?.checkpoint();
  return pausing;
}
