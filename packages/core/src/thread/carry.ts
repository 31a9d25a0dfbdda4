import { isDispatch, nodeOfTarget, type Target, type Task } from "../engine/task.ts";
import type { Frame } from "../log/frame.ts";
import type { CheckpointRecord } from "../log/records.ts";
import { sameValue } from "../values/same-value.ts";
import type { Tree } from "../values/tree.ts";

/** The unfinished tasks of a step that `updateState` replaces, which are due again: they keep their keys and journals. */
export function carriedTasks(
  frame: Frame,
  replaced: readonly Task[],
  next: readonly Target[],
): CheckpointRecord["carry"] {
  const unfinished = new Map(
    replaced.filter((task) => !task.routed).map((task) => [`${task.send}/${task.name}`, task]),
  );
  let sends = 0;
  return next.flatMap((target, slot): NonNullable<CheckpointRecord["carry"]> => {
    const old = unfinished.get(`${isDispatch(target) ? sends++ : -1}/${nodeOfTarget(target).name}`);
    const same = old && (!isDispatch(target) || sameValue(target.args, frame.next[old.slot]?.[1] as Tree));
    return same ? [[old.slot, slot, old.id]] : [];
  });
}
