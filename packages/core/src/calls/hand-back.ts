import type { GraphRun } from "../engine/graph-run.ts";
import type { Write } from "../engine/task.ts";
import { Command } from "../graph/command.ts";
import type { PlanKey } from "../graph/plan.ts";
import { Relayed } from "../graph/relayed.ts";
import { originOf } from "../state/message-ids.ts";
import { copyValue } from "../values/copy-value.ts";

function parentKey({ plan, handsTo }: GraphRun, key: PlanKey): PlanKey | undefined {
  return plan.output.includes(key) ? handsTo?.writable.get(key.name)?.[0] : undefined;
}

/** What a subgraph must remember of its step's writes, before any reducer has touched them. */
export function handedWrites(graph: GraphRun): Write[] {
  return graph.tasks.flatMap((task) =>
    (task.writes ?? []).flatMap((write): Write | [] => {
      const { key } = write;
      const above = parentKey(graph, key);
      if (above?.reducer && key.reducer && !write.overwrite) {
        return { key, value: copyValue(write.value), overwrite: false, origin: originOf(task, write) };
      }
      // Only that it was written counts, as its final value will be handed over.
      const known = !above || graph.handed.some((handed) => handed.key === key && handed.overwrite);
      return known ? [] : { key, value: null, overwrite: true, origin: undefined };
    }),
  );
}

/**
 * A finished subgraph's result as a node. Where both graphs have a reducer for a key it is the subgraph's own
 * writes, and otherwise the key's final value. Keys that it did not write are not written.
 */
export function handBack(graph: GraphRun): readonly Command<unknown, unknown>[] {
  if (graph.exits) return graph.exits;
  const whole = new Set(graph.handed.filter((write) => write.overwrite).map((write) => write.key));
  const update: [string, Relayed][] = [];
  for (const { key, value, origin } of graph.handed) {
    const above = parentKey(graph, key);
    if (above && !whole.has(key))
      update.push([key.name, new Relayed(value, false, above.updateSchema === key.updateSchema, origin)]);
  }
  for (const key of whole) {
    const above = parentKey(graph, key);
    const overwrite = above?.reducer !== undefined && key.reducer !== undefined;
    const checked = key.valueSchema === (overwrite ? above?.valueSchema : above?.updateSchema);
    if (above) update.push([key.name, new Relayed(graph.values[key.index], overwrite, checked, undefined)]);
  }
  return [new Command({ update })];
}
