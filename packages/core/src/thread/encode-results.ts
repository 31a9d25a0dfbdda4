import type { GraphRun } from "../engine/graph-run.ts";
import type { Task } from "../engine/task.ts";
import type { PlanKey } from "../graph/plan.ts";
import { type Frame, isFinished } from "../log/frame.ts";
import { REDUCED, type ResultsRecord, type StoredResult, type StoredWrite } from "../log/records.ts";
import { sameValue } from "../values/same-value.ts";
import type { Tree } from "../values/tree.ts";
import { StateAwareEncoder } from "./encode-targets.ts";
import { diffKey, encodeWrites } from "./encode-writes.ts";
import { returnsChange } from "./in-place-guard.ts";
import type { Session } from "./session.ts";

/** The results of tasks whose step has not ended, with what they changed in place under a reducer. */
export function encodeResults(
  session: Session,
  graph: GraphRun,
  frame: Frame,
  tasks: readonly Task[],
): Pick<ResultsRecord, "results" | "drift"> {
  const { encoder } = session;
  const { plan, values } = graph;
  const committed = frame.values;
  const aware = new StateAwareEncoder(session, plan, values, committed);

  const resultOf = (task: Task): StoredResult | undefined => {
    const { slot, routed, unsaved, exits } = task;
    if (task.writes === undefined || (task.saved && (!routed || isFinished(frame.progress[slot]))))
      return undefined;
    const writes = (unsaved ?? encodeWrites(encoder, task.name, task.writes, committed)).map((write) =>
      !write[2] && plan.writable.get(write[0])?.[0].reducer
        ? (write.toSpliced(2, 1, REDUCED) as StoredWrite)
        : write,
    );
    try {
      const routes = routed ? { goto: aware.targets(task.goto) } : { commands: aware.targets(task.commands) };
      const result = { task: slot, writes, ...routes, exits: exits && aware.commands(exits) };
      task.unsaved = undefined;
      task.saved = true;
      return result;
    } catch (error) {
      task.failure ??= { error };
      task.routed = false;
      if (!routed) task.dropResult();
      return resultOf(task);
    }
  };

  const results: StoredResult[] = [];
  const drift: StoredWrite[] = [];
  const compared = new Set<PlanKey>();
  for (const task of tasks) {
    const result = resultOf(task);
    if (result === undefined) continue;
    results.push(result);
    // A `Send`'s task has no state to change.
    for (const { key } of (task.send < 0 && task.writes) || []) {
      const [value, tree] = [values[key.index], committed.get(key.name) as Tree];
      if (
        !key.reducer ||
        typeof value !== "object" ||
        compared.has(key) ||
        sameValue(value, tree) ||
        !returnsChange(task.writes, value, tree)
      )
        continue;
      compared.add(key);
      drift.push([key.name, diffKey(encoder, task.name, key.name, value, tree) as Tree]);
    }
  }
  return { results, drift: drift.length > 0 ? drift : undefined };
}
