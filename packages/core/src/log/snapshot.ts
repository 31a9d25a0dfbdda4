import type { Tree } from "../values/tree.ts";
import { attachmentOf, type Frame, type Journal } from "./frame.ts";
import {
  type Attachment,
  FORMAT_VERSION,
  type SnapshotRecord,
  type StoredRun,
  type StoredTarget,
  type StoredWrite,
} from "./records.ts";
import type { ThreadState } from "./thread-state.ts";

const v = FORMAT_VERSION;

/** Every tuple that holds a value is a copy, as writing the record swaps values for references. `see` is shown each value. */
export function takeSnapshot(state: ThreadState, see?: (tree: Tree) => void): SnapshotRecord {
  const parts: SnapshotRecord["parts"] = [];
  const unseen = new Set(state.frames.values());
  const copy = <Tuple extends unknown[]>(tuple: Tuple, at: number): Tuple => {
    see?.(tuple[at] as Tree);
    return tuple.slice() as Tuple;
  };
  const box = (held: [Tree] | undefined): [Tree] | undefined => held && copy(held, 0);
  const writes = (all: Iterable<StoredWrite>): StoredWrite[] => Array.from(all, (write) => copy(write, 1));
  const targets = (all: StoredTarget[]): StoredTarget[] =>
    all.map((target) => (typeof target === "string" ? (copy([target], 0)[0] as string) : copy(target, 1)));

  const addCalls = (frame: Frame, task: number, path: string[], journal: Journal): void => {
    for (const { calls, child, ...call } of journal.calls?.values() ?? []) {
      parts.push({
        v,
        t: "call",
        in: frame.id,
        task,
        path,
        ...call,
        request: box(call.request),
        value: box(call.value),
        streamed: box(call.streamed),
      });
      if (calls) addCalls(frame, task, [...path, call.id], { calls });
      if (child) {
        const under = attachmentOf(frame, { task, path: [...path, call.id] }, child.ns, child.kept);
        addFrame(child, { ...under, at: child.parents[frame.ns] });
      }
    }
  };

  const addFrame = (frame: Frame, under?: Attachment): void => {
    const {
      threadId: _thread,
      ns,
      parents,
      values,
      drift,
      next,
      progress,
      handed,
      exits,
      ...position
    } = frame;
    unseen.delete(frame);
    parts.push({
      v,
      t: "frame",
      position: under ? position : { ...position, ns, parents },
      under,
      set: writes(values),
      next: targets(next),
      handed: writes(handed),
      exits: box(exits),
    });
    const results: Extract<(typeof parts)[number], { t: "results" }>["results"] = [];
    progress.forEach((known, task) => {
      if (known === undefined) return;
      const { result, waiting, error, handling, id } = known;
      if (waiting !== undefined || error || handling || id)
        parts.push({ v, t: "halt", in: frame.id, task, waiting, error, handling: box(handling), id });
      addCalls(frame, task, [], known);
      if (result === undefined) return;
      const { goto, commands } = result;
      results.push({
        task,
        writes: writes(result.writes),
        goto: goto && targets(goto),
        commands: commands && targets(commands),
        exits: box(result.exits),
      });
    });
    if (results.length > 0)
      parts.push({ v, t: "results", in: frame.id, results, drift: writes(drift ?? []) });
  };

  addFrame(state.frame as Frame);
  for (const kept of unseen) addFrame(kept);
  for (const undo of state.undos?.values() ?? []) {
    for (const tree of [undo.args, undo.result]) see?.(tree ?? null);
    parts.push({ v, t: "undo", ...undo });
  }
  return {
    v,
    t: "snapshot",
    run: state.run as StoredRun,
    spent: state.spent,
    undone: state.undone ? 1 : undefined,
    parts,
  };
}
