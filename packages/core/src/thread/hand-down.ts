import { enterGraph } from "../engine/enter-graph.ts";
import { GraphRun } from "../engine/graph-run.ts";
import { readRequest } from "../engine/request.ts";
import type { Write } from "../engine/task.ts";
import { Command } from "../graph/command.ts";
import { Relayed } from "../graph/relayed.ts";
import { isFinished, nameOf } from "../log/frame.ts";
import { originOf } from "../state/message-ids.ts";
import { copyValue } from "../values/copy-value.ts";

/** The writes of a graph's update, copied before any reducer can touch them. */
export function updateWrites({ tasks }: GraphRun): Write[] {
  return tasks
    .filter((task) => task.slot < 0)
    .flatMap((task) =>
      (task.writes ?? []).map((write) => ({
        ...write,
        value: copyValue(write.value),
        origin: originOf(task, write),
      })),
    );
}

/**
 * Passes an update that a graph has taken on to its subgraph nodes that are under way, for the keys that they
 * took from it. Where both have a reducer it is the update's own writes, and otherwise the key's new value.
 */
export async function handDown(graph: GraphRun, writes: readonly Write[]): Promise<void> {
  const { plan, recorder, run, invocation } = graph;
  const frame = recorder?.frame;
  for (const [slot, target] of frame?.next.entries() ?? []) {
    const node = plan.nodes.get(nameOf(target));
    const progress = frame?.progress[slot];
    const child = [...(progress?.calls?.values() ?? [])].find((call) => call.child?.next.length)?.child;
    // One that a Send started has an input of its own.
    if (!node?.subgraph || !child || typeof target !== "string" || isFinished(progress)) continue;

    const program = node.subgraph;
    const update = writes.flatMap(({ key, value, overwrite, origin }): [string, Relayed][] => {
      const [below] = program.plan.input.get(key.name) ?? [];
      if (below === undefined) return [];
      const relayed =
        key.reducer && below.reducer && !overwrite
          ? new Relayed(copyValue(value), false, key.updateSchema === below.updateSchema, origin)
          : new Relayed(
              copyValue(graph.values[key.index]),
              true,
              key.valueSchema === below.valueSchema,
              undefined,
            );
      return [[key.name, relayed]];
    });
    if (update.length === 0) continue;
    const request = await readRequest(program, new Command({ update }));
    if (request.kind !== "steer") continue;
    const own = request.writes.map((write) => ({ ...write, value: copyValue(write.value) }));
    const place = { ns: child.ns, handsTo: plan, saved: true, frame: child.id };
    const below = new GraphRun(program, run, invocation, place);
    await enterGraph(below, request);
    await handDown(below, own);
  }
}
