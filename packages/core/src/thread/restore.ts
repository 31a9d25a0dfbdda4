import type { GraphRun } from "../engine/graph-run.ts";
import { ABSENT, type StateValues } from "../engine/state-values.ts";
import { type Target, toTasks, type Write } from "../engine/task.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { START } from "../graph/constants.ts";
import type { Plan } from "../graph/plan.ts";
import { type Frame, nameOf } from "../log/frame.ts";
import type { StoredTarget, StoredWrite } from "../log/records.ts";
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
  return stored.flatMap(([name, tree, overwrite]) => {
    const key = plan.writable.get(name)?.[0];
    if (key === undefined) return [];
    const value = decode(tree);
    learn?.(value, tree);
    return { key, value, overwrite: overwrite === 1 };
  });
}

/** Sets a graph up in the middle of the frame's step, with the tasks that finished still finished. */
export function restoreStep(graph: GraphRun, frame: Frame): void {
  const { plan } = graph;
  const encoder = graph.recorder?.session.encoder;
  const built = new Map<Tree, unknown>();
  const toTarget = (stored: StoredTarget, finished = false): Target => {
    const name = nameOf(stored);
    const node =
      name === START
        ? plan.start
        : (plan.nodes.get(name) ?? (finished ? { ...plan.start, name, edges: [] } : undefined));
    if (node !== undefined)
      return typeof stored === "string" ? node : { node, args: decode(stored[1], built) };
    throw new GraphError(
      "GRAPH_CHANGED",
      `The thread stopped on its way to the node ${quote(name)}, which this graph does not have. Keep the node ` +
        "until such threads have finished, or give the thread new input.",
      { node: name },
    );
  };
  graph.seed = frame.seed;
  graph.pass = frame.pass;
  graph.tasks = toTasks(
    frame.next.map((target, slot) => toTarget(target, frame.progress[slot]?.result?.goto !== undefined)),
    graph,
    frame.pass,
  );
  for (const task of graph.tasks) {
    const { result, waiting = false } = frame.progress[task.slot] ?? {};
    task.routed = result?.goto !== undefined;
    task.waiting = waiting && !task.routed;
    if (result === undefined) continue;
    task.writes = restoreWrites(plan, result.writes, (value, tree) => encoder?.learnDeeply(value, tree));
    task.commands = task.goto = (result.goto ?? result.commands ?? []).map((target) => toTarget(target));
  }
}
