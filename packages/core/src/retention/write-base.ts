import { MAX_RECORD_LENGTH } from "@perdure/checkpoint";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { FORMAT_VERSION, type LogEntry } from "../log/records.ts";
import { takeSnapshot } from "../log/snapshot.ts";
import { ThreadState } from "../log/thread-state.ts";
import { isBranch, type Tree } from "../values/tree.ts";

/**
 * The stored form of a record from which a reader gets `state` with no record before it. Of the pool, which may
 * hold what only pruned checkpoints had, it has the parts that `references` lead to.
 */
export function writeBase(state: ThreadState, references: readonly number[][]): string {
  const v = FORMAT_VERSION;
  if (state.frame === undefined) return JSON.stringify({ v, t: "fork", from: 0 } satisfies LogEntry);
  const record = takeSnapshot(state);
  record.parts.push({ v, t: "pool", values: referredTo(state.pool.values, references, 0) });
  const writer = new ThreadState(state.threadId);
  writer.pool.scratch = undefined;
  writer.apply(record, state.head);
  const data = writer.pool.serialize(record);
  if (data !== undefined) return data;
  throw new GraphError(
    "VALUE_TOO_LARGE",
    `Thread ${quote(state.threadId)} cannot be pruned, as its state is over ${MAX_RECORD_LENGTH / 2 ** 20} MiB and ` +
      "does not fit in one record. Keep such data in files or a database, and its address in state.",
  );
}

/** The items, with `null` in place of all that no path leads to. */
function referredTo(items: readonly Tree[], paths: readonly number[][], depth: number): Tree[] {
  const byItem = new Map<number | undefined, number[][]>();
  for (const path of paths) {
    const group = byItem.get(path[depth]) ?? [];
    byItem.set(path[depth], group);
    group.push(path);
  }
  return items.map((item, at) => {
    const group = byItem.get(at);
    if (group?.some((path) => path.length === depth + 1)) return item;
    if (group === undefined || !isBranch(item)) return null;
    return ["a", ...referredTo(item, group, depth + 1).slice(1)];
  });
}
