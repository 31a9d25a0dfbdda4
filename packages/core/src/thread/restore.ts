import type { GraphRun } from "../engine/graph-run.ts";
import { taskId } from "../engine/ids.ts";
import { ABSENT, type StateValues } from "../engine/state-values.ts";
import { type Target, toTasks, type Write } from "../engine/task.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import type { AnyCommand } from "../graph/command.ts";
import { END, START } from "../graph/constants.ts";
import type { Plan, PlanNode } from "../graph/plan.ts";
import { type Frame, isFinished, nameOf, type TaskProgress } from "../log/frame.ts";
import { OVERWRITE, type StoredTarget, type StoredWrite } from "../log/records.ts";
import type { Timeout } from "../policies/timeout.ts";
import { decode } from "../values/decode.ts";
import type { Tree } from "../values/tree.ts";

/** The stored values of the keys that the graph has now. With `midStep`, as the step's reducers must find them. */
export function restoreValues(plan: Plan, frame: Frame | undefined, midStep: boolean): StateValues {
  return plan.keys.map(({ name, untracked }) => {
    const tree = (midStep && frame?.drift?.has(name) ? frame.drift : frame?.values)?.get(name);
    try {
      return tree === undefined || untracked ? ABSENT : decode(tree);
    } catch (error) {
      if (error instanceof GraphError)
        error.message = `In ${quote(name)} of thread ${quote(frame?.threadId ?? "")}: ${error.message}`;
      throw error;
    }
  });
}

/** A stored update, without the keys that the graph no longer has. `learn` hears each value with its tree. */
export function restoreWrites(
  plan: Plan,
  stored: readonly StoredWrite[],
  learn?: (value: unknown, tree: Tree) => void,
): Write[] {
  return stored.flatMap(([name, tree, kind, origin]) => {
    const key = plan.writable.get(name)?.[0];
    if (key === undefined) return [];
    const value = decode(tree);
    learn?.(value, tree);
    return { key, value, overwrite: kind === OVERWRITE, origin };
  });
}

/** A task as the log has it, which needs no graph. */
export interface StoredTask {
  readonly slot: number;
  readonly name: string;
  readonly send: number;
  readonly id: string;
  readonly progress: TaskProgress | undefined;
}

export function storedTasks(frame: Frame): StoredTask[] {
  let sends = 0;
  return frame.next.map((target, slot) => {
    const [name, send, progress] = [
      nameOf(target),
      typeof target === "string" ? -1 : sends++,
      frame.progress[slot],
    ];
    return { slot, name, send, progress, id: progress?.id ?? taskId(frame.seed, frame.pass, name, send) };
  });
}

/** The node that the log names. One that is gone is an error if it is still `needed`, and otherwise leads nowhere. */
export function storedNode(plan: Plan, name: string, needed: boolean): PlanNode {
  const node = name === START ? plan.start : name === END ? plan.end : plan.nodes.get(name);
  if (node || !needed) return node ?? { ...plan.end, name };
  throw new GraphError(
    "GRAPH_CHANGED",
    `The thread stopped on its way to the node ${quote(name)}, which this graph does not have. Keep the node ` +
      "until such threads have finished, or give the thread new input.",
    { node: name },
  );
}

/**
 * Sets a graph up in the middle of the frame's step, with the tasks that finished still finished. A node that
 * is due must still be there, unless the step is about to be `replaced`.
 */
export function restoreStep(graph: GraphRun, frame: Frame, replaced = false): void {
  const { plan, recorder } = graph;
  const built = new Map<Tree, unknown>();
  const toTarget = (stored: StoredTarget, finished = false): Target => {
    const node = storedNode(plan, nameOf(stored), !finished && !replaced);
    return typeof stored === "string"
      ? node
      : { node, args: decode(stored[1], built), timeout: stored[2] as Timeout | undefined };
  };
  const commandsIn = (box: [Tree] | undefined): AnyCommand[] | undefined =>
    box && (decode(box[0]) as AnyCommand[]);
  const learn = (value: unknown, tree: Tree): void => recorder?.session.encoder.learnDeeply(value, tree);

  for (const name of frame.gates?.deferred ?? [])
    if (!frame.next.includes(name)) storedNode(plan, name, !replaced);
  graph.seed = frame.seed;
  graph.pass = frame.pass;
  graph.firstPass = frame.firstPass;
  graph.exits = commandsIn(frame.exits);
  graph.handed = restoreWrites(plan, frame.handed, learn);
  graph.handedBefore = graph.handed.length;
  graph.tasks = toTasks(
    frame.next.map((target, slot) => toTarget(target, isFinished(frame.progress[slot]))),
    graph,
    frame.pass,
  );
  for (const task of graph.tasks) {
    const progress = frame.progress[task.slot];
    if (progress === undefined) continue;
    const { result, id, handling } = progress;
    if (id) task.id = id;
    if (handling && (task.node.errorHandler || result)) task.handling = { error: decode(handling[0]) };
    task.routed = isFinished(progress);
    task.halt = !task.routed && progress.waiting ? "paused" : undefined;
    if (result === undefined) continue;
    task.saved = true;
    task.writes = restoreWrites(plan, result.writes, learn);
    task.exits = commandsIn(result.exits);
    task.commands = task.goto = (result.goto ?? result.commands ?? []).map((target) => toTarget(target));
  }
}
