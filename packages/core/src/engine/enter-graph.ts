import { START } from "../graph/constants.ts";
import type { CheckpointMark, CheckpointSource, RunStatus } from "../log/records.ts";
import { migrateState } from "../policies/migration.ts";
import { restoreStep, restoreValues } from "../thread/restore.ts";
import { applyWrites, type Changes, commitChanges, unwrapped } from "./apply-writes.ts";
import { gatesForInput } from "./gates.ts";
import type { GraphRun } from "./graph-run.ts";
import { randomId } from "./ids.ts";
import type { Request, Steering } from "./request.ts";
import { fillDefaults } from "./state-values.ts";
import { isDispatch, type Task, toTasks, type Write } from "./task.ts";

/** The mark of the graph's next checkpoint. */
export function nextMark(graph: GraphRun, source: CheckpointSource, superseded?: RunStatus): CheckpointMark {
  return { source, at: graph.run.now, step: ++graph.step, superseded };
}

/** Gives a graph its stored state, migrated and with its defaults. Synchronous unless a schema is not. */
export function loadGraph(graph: GraphRun, midStep: boolean): Promise<void> | undefined {
  const { recorder, program, plan } = graph;
  const frame = recorder?.frame;
  graph.step = frame?.mark.step ?? -2;
  graph.gates = frame?.gates;
  if (recorder && frame && frame.version !== program.version) {
    const state = unwrapped(() => migrateState(program, frame, midStep));
    recorder.migrate(nextMark(graph, "update"), state);
  }
  graph.values = restoreValues(plan, frame, midStep);
  const filled = fillDefaults(plan, graph.values);
  const note = (keys: GraphRun["unrecorded"]): void => {
    graph.unrecorded = keys;
  };
  return filled instanceof Promise ? filled.then(note) : void note(filled);
}

/** Sets a graph up to serve a request, and records what the request does to it. `superseded` is how its last run stood. */
export function enterGraph(
  graph: GraphRun,
  request: Request,
  superseded?: RunStatus,
): Promise<void> | undefined {
  const frame = graph.recorder?.frame;
  const underWay = frame !== undefined && frame.next.length > 0;
  const midStep =
    request.kind === "continue" || request.kind === "resume" || (request.kind === "steer" && underWay);
  const begin = (): void =>
    unwrapped(() => {
      graph.announcer?.emit({ type: "start" });
      if (midStep) continueStep(graph, request);
      else if (request.kind === "input" && !graph.program.face)
        beginWithInput(graph, request.writes, underWay ? superseded : undefined);
      else
        beginAt(
          graph,
          request.kind === "input" ? { writes: request.writes, goto: graph.plan.start.edges } : request,
          underWay ? superseded : undefined,
        );
    });
  const loading = loadGraph(graph, midStep);
  return loading ? loading.then(begin) : void begin();
}

function callerChanges(graph: GraphRun, writes: readonly Write[]): Changes {
  return applyWrites(graph.values, [{ name: START, id: writes.length > 0 ? randomId() : "", writes }]);
}

/** Starts from `START` with an input, dropping any step that was under way. */
export function beginWithInput(
  graph: GraphRun,
  writes: readonly Write[],
  superseded: RunStatus | undefined,
): void {
  const { start } = graph.plan;
  graph.gates = gatesForInput(graph.plan, graph.gates, graph.recorder?.frame?.next);
  graph.pass = 0;
  graph.tasks = toTasks([start], graph, 0);
  const entry = graph.tasks[0] as Task;
  entry.writes = writes;
  entry.saved = true;
  const mark = nextMark(graph, "input", superseded);
  graph.recorder?.input(mark, new Map(), [start], writes);
  graph.announcer?.checkpoint();
  // Now, so that an input which a reducer refuses is never committed.
  graph.changesOfStep();
}

/** Starts where a `Command` says, or at an entrypoint's one node. */
function beginAt(graph: GraphRun, { writes, goto }: Steering, superseded: RunStatus | undefined): void {
  const changes = callerChanges(graph, writes);
  const mark = nextMark(graph, "input", superseded);
  graph.gates = gatesForInput(graph.plan, graph.gates, graph.recorder?.frame?.next);
  graph.recorder?.input(mark, changes, goto, undefined);
  commitChanges(graph.values, changes);
  graph.tasks = toTasks(goto, graph, 0);
  if (!graph.program.face) graph.announcer?.values();
  graph.announcer?.checkpoint();
}

/** Goes on with the step that is under way. A `Command` that answers nothing makes a checkpoint of its own. */
function continueStep(graph: GraphRun, request: Request): void {
  const { recorder, announcer } = graph;
  const frame = recorder?.frame;
  if (!recorder || !frame) return;
  const { writes = [], goto = [] } = request.kind === "continue" ? {} : (request as Steering);
  if (writes.length + goto.length + graph.unrecorded.length > 0 || request.kind === "steer") {
    const changes = callerChanges(graph, writes);
    const added = goto.filter((target) => isDispatch(target) || !frame.next.includes(target.name));
    recorder.amend(request.kind === "steer" ? nextMark(graph, "input") : undefined, changes, added);
    commitChanges(graph.values, changes);
  }
  restoreStep(graph, frame);
  if (announcer === undefined) return;
  announcer.values();
  announcer.checkpoint();
  const returned = graph.tasks.filter((task) => task.writes && task.node !== graph.plan.start);
  for (const task of returned) announcer.returned(task, true);
  announcer.recorded(returned);
}
