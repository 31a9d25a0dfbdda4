import { START } from "../graph/constants.ts";
import type { PlanKey } from "../graph/plan.ts";
import type { CheckpointMark } from "../log/records.ts";
import { applyWrites, type Changes, commitChanges, RefusedUpdate } from "./apply-writes.ts";
import type { GraphRun } from "./graph-run.ts";
import { randomId } from "./ids.ts";
import type { Steering } from "./request.ts";
import { type Task, toTasks, type Write, type Writer } from "./task.ts";

/** Runs `begin`, with any refusal as the user's own error. */
function unwrapping(begin: () => void): void {
  try {
    begin();
  } catch (error) {
    throw error instanceof RefusedUpdate ? error.error : error;
  }
}

/** The caller's writes, and the keys that have just been given their defaults, which the log must hear of too. */
function callerChanges(graph: GraphRun, writes: readonly Write[], defaults: readonly PlanKey[]): Changes {
  const writer: Writer = { name: START, id: writes.length > 0 ? randomId() : "", writes };
  const changes = applyWrites(graph.values, [writer]);
  for (const key of defaults) {
    if (!changes.has(key)) changes.set(key, { value: graph.values[key.index], writer, overwritten: false });
  }
  return changes;
}

function inputMark(graph: GraphRun, superseded?: CheckpointMark["superseded"]): CheckpointMark {
  return { source: "input", at: graph.run.now, step: ++graph.step, superseded };
}

/** Starts from `START` with an input, dropping any step that was under way. */
export function beginWithInput(
  graph: GraphRun,
  writes: readonly Write[],
  defaults: readonly PlanKey[],
  superseded: CheckpointMark["superseded"],
): void {
  const { start } = graph.plan;
  graph.tasks = toTasks([start], graph, 0);
  const entry = graph.tasks[0] as Task;
  entry.writes = writes;
  const mark = inputMark(graph, superseded);
  unwrapping(() => {
    graph.recorder?.input(mark, callerChanges(graph, [], defaults), [start], entry);
    // Now, so that an input which a reducer refuses is never committed.
    graph.changes = applyWrites(graph.values, graph.tasks);
  });
}

/** Starts where a `Command` says, on a thread with no step under way. */
export function beginWithCommand(
  graph: GraphRun,
  { writes, goto }: Steering,
  defaults: readonly PlanKey[],
): void {
  const [mark, next] = [inputMark(graph), [...new Set(goto)]];
  unwrapping(() => {
    const changes = callerChanges(graph, writes, defaults);
    graph.recorder?.input(mark, changes, next, undefined);
    commitChanges(graph.values, changes);
  });
  graph.tasks = toTasks(next, graph, 0);
  graph.emitValues();
}

/** Applies a `Command` to the step that is under way, as a checkpoint of its own if `marked`. */
export function amendStep(
  graph: GraphRun,
  { writes, goto }: Steering,
  defaults: readonly PlanKey[],
  marked: boolean,
): void {
  const { recorder } = graph;
  if (!recorder || (writes.length + goto.length + defaults.length === 0 && !marked)) return;
  const added = [...new Set(goto)].filter(
    (target) => !("name" in target && recorder.frame?.next.includes(target.name)),
  );
  unwrapping(() => {
    const changes = callerChanges(graph, writes, defaults);
    recorder.amend(marked ? inputMark(graph) : undefined, changes, added, writes.length > 0);
    commitChanges(graph.values, changes);
  });
}
