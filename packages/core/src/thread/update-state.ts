import { commitChanges, unwrapped } from "../engine/apply-writes.ts";
import { endStep } from "../engine/end-step.ts";
import { beginWithInput, loadGraph } from "../engine/enter-graph.ts";
import { gatesWithout, planNext } from "../engine/gates.ts";
import { GraphRun } from "../engine/graph-run.ts";
import { randomId } from "../engine/ids.ts";
import { type Program, programAt } from "../engine/program.ts";
import { readResult } from "../engine/read-result.ts";
import { readRequest } from "../engine/request.ts";
import { type Invocation, Run } from "../engine/run.ts";
import { runTask } from "../engine/run-task.ts";
import { Task, type Write } from "../engine/task.ts";
import { GraphError, InvalidUpdateError } from "../errors/graph-error.ts";
import { quote, quoteAll } from "../errors/wording.ts";
import { isCommand } from "../graph/command.ts";
import { END, START } from "../graph/constants.ts";
import { nodeNamed } from "../graph/plan.ts";
import { type CheckpointConfig, configOf } from "../history/state-snapshot.ts";
import type { Frame } from "../log/frame.ts";
import { copyValue } from "../values/copy-value.ts";
import { handDown, updateWrites } from "./hand-down.ts";
import { restoreStep } from "./restore.ts";
import { endRun, noteWorkLeft, refuseIfUndone, startRun } from "./run-records.ts";
import type { Session, ThreadAddress } from "./session.ts";
import { turnAhead } from "./take-turn.ts";
import { forkAt, liveFrame, markAncestors, markFork } from "./time-travel.ts";

/** One update, as if the node `asNode` had returned `values`. */
export interface StateUpdate<Update = unknown, Node extends string = string> {
  readonly values?: Update | null | undefined;
  readonly asNode?: Node | undefined;
}

const INPUT = "__input__";
const COPY = "__copy__";

/** Makes one checkpoint for each list of updates, all in one commit, and gives the config of the last. */
export async function updateThread(
  root: Program,
  thread: ThreadAddress,
  invocation: Invocation,
  steps: readonly (readonly StateUpdate[])[],
): Promise<CheckpointConfig> {
  const { config } = invocation;
  const session = await turnAhead(thread, invocation, () => {});
  try {
    await noteWorkLeft(session);
    const after = session.nextSeq - 1;
    const named = config.configurable?.checkpoint_id !== undefined;
    const live =
      steps[0]?.[0]?.asNode === COPY && session.state.frame ? undefined : liveFrame(session, config);
    const frame =
      live ??
      (named || config.configurable?.checkpoint_ns || session.state.frame
        ? await forkAt(session, config)
        : undefined);
    const ns = frame?.ns ?? "";
    const [program, handsTo] = programAt(root, ns) ?? [];
    if (program === undefined) {
      throw new GraphError(
        "UNKNOWN_SUBGRAPH",
        `The subgraph at ${quote(ns)} is called inside a node. List it in that node's subgraphs option.`,
      );
    }
    const { budget, deadline } = session.state.run?.start.options ?? {};
    const run = new Run({ ...invocation, brakes: { ...invocation.brakes, budget, deadline } }, session);
    refuseIfUndone(session);
    const { start } = session.state.run ?? {};
    startRun(root, run, session, { after, kept: start?.job === undefined ? undefined : start });

    if (frame && !live) markAncestors(session, frame);

    const newGraph = (): GraphRun =>
      new GraphRun(
        program,
        run,
        invocation,
        frame?.id ? { ns, handsTo, saved: true, frame: frame.id } : undefined,
      );
    for (const updates of steps) await applyUpdates(session, newGraph, updates, !named);
    const updated = configOf(session.state.frames.get(frame?.id ?? 0) as Frame);
    await endRun(run, session, { status: session.state.frame?.next.length ? "paused" : "done" }, root);
    return updated;
  } catch (error) {
    await session.abandon();
    throw error;
  }
}

/** With `midStep`, what has finished in the step that is under way counts as having happened. */
async function applyUpdates(
  session: Session,
  newGraph: () => GraphRun,
  updates: readonly StateUpdate[],
  midStep: boolean,
): Promise<void> {
  const graph = newGraph();
  const { plan, recorder } = graph;
  const { values, asNode } = updates[0] as StateUpdate;
  const isPairs = Array.isArray(values) && values.every(Array.isArray);
  if (updates.length > 1 && updates.some((update) => [END, INPUT, COPY].includes(update.asNode ?? ""))) {
    throw refusal(`An update as ${END}, ${INPUT} or ${COPY} must be alone in its step.`);
  }
  if (
    values &&
    (asNode === END || (asNode === COPY && !isPairs) || (asNode === INPUT && isCommand(values)))
  ) {
    throw refusal(
      `An update as ${END} takes null, one as ${INPUT} an input, and one as ${COPY} null or [values, node] pairs.`,
    );
  }
  await loadGraph(graph, midStep);
  const frame = recorder?.frame;
  if (frame) restoreStep(graph, frame, true);
  else graph.step = -1;

  if (asNode === INPUT) {
    const request = await readRequest(graph.program, values ?? {});
    graph.seed = randomId();
    graph.step = frame?.mark.step ?? -2;
    return unwrapped(() =>
      beginWithInput(graph, (request as { writes: readonly Write[] }).writes, undefined),
    );
  }
  if (asNode === COPY && frame) {
    markFork(session, frame, 1);
    const pairs = Array.isArray(values) ? values : [];
    if (pairs.length > 0)
      await applyUpdates(
        session,
        newGraph,
        pairs.map(([given, node]) => ({ values: given, asNode: node })),
        false,
      );
    return;
  }
  if ((values ?? undefined) === undefined && asNode === undefined && frame && updates.length === 1) {
    return recorder?.amend({ source: "update", at: graph.run.now, step: graph.step + 1 }, new Map(), []);
  }

  const due = graph.tasks;
  const replaced = midStep ? due : due.filter((task) => !task.routed);
  graph.tasks = replaced.filter((task) => task.routed);
  if (asNode !== END) {
    const ran =
      graph.tasks.length > 0 ? [...new Set(graph.tasks.map((task) => task.name))] : (frame?.ran ?? []);
    const finished = unwrapped(() => graph.changesOfStep());
    commitChanges(graph.values, finished);
    graph.unrecorded = [...graph.unrecorded, ...finished.keys()];
    graph.changes = undefined;
    if (graph.tasks.length > 0) [, graph.gates] = planNext(plan, graph.tasks, graph.gates);
    graph.tasks = updates.map((update, nth) => {
      const name = update.asNode ?? lastNode(ran, updates.length);
      return new Task(
        name === START ? plan.start : nodeNamed(plan.nodes, name, "asNode names"),
        -1,
        nth,
        graph,
        -2 - graph.pass,
      );
    });
    for (const [nth, task] of graph.tasks.entries()) {
      const given = graph.program.face
        ? graph.program.face.result(updates[nth]?.values)
        : updates[nth]?.values;
      const update = readResult(graph, task, copyValue(given));
      await Promise.all(update.checks ?? []);
      task.writes = update.writes;
      await runTask(graph, task, graph.invocation.stopper);
      if (!task.routed) throw task.failure ? task.failure.error : graph.invocation.stopper.stopped?.reason;
    }
  } else
    graph.gates &&= gatesWithout(
      plan,
      graph.gates,
      due.map((task) => task.name),
    );
  const written = session.state.frames.size > 1 ? updateWrites(graph) : [];
  unwrapped(() => endStep(graph, false, replaced));
  await handDown(graph, written);
}

function refusal(message: string): InvalidUpdateError {
  return new InvalidUpdateError("INVALID_INPUT", message);
}

function lastNode(ran: readonly string[], updates: number): string {
  if (ran.length <= 1 && updates === 1) return ran[0] ?? START;
  const problem =
    updates > 1 ? "There are several updates in one step" : `${quoteAll(ran)} ran last, side by side`;
  throw new InvalidUpdateError(
    "AMBIGUOUS_UPDATE",
    `${problem}, so say with asNode which node each update stands for.`,
  );
}
