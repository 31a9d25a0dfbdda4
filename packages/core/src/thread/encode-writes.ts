import type { Changes } from "../engine/apply-writes.ts";
import { RefusedUpdate } from "../engine/apply-writes.ts";
import { nodeOf, subjectOf, type Write } from "../engine/task.ts";

import type { StoredWrite } from "../log/records.ts";
import { diff, isComparable } from "../values/diff.ts";
import { type Encoder, Refusal } from "../values/encoder.ts";
import { type Patch, unchangedPatch } from "../values/patch.ts";
import type { Tree } from "../values/tree.ts";

type Committed = ReadonlyMap<string, Tree>;

/** The patch from a key's committed value to `value`, if they differ. Refuses what cannot be stored. */
export function diffKey(
  encoder: Encoder,
  writer: string,
  key: string,
  value: unknown,
  base: Tree | undefined,
): Patch | undefined {
  encoder.begin();
  try {
    return diff(encoder, value, base);
  } catch (error) {
    throw error instanceof Refusal ? error.toError(subjectOf(writer), key, nodeOf(writer), key) : error;
  }
}

/** A writer's update, as it is now. A write that repeats most of its key's value is stored as a patch on it. */
export function encodeWrites(
  encoder: Encoder,
  writer: string,
  writes: readonly Write[],
  committed: Committed,
): StoredWrite[] {
  const stored: StoredWrite[] = [];
  for (const { key, value, overwrite } of writes) {
    if (key.untracked) continue;
    const base = committed.get(key.name);
    const found = diffKey(
      encoder,
      writer,
      key.name,
      value,
      key.reducer && !isComparable(value, base) ? undefined : base,
    );
    const patch = found === undefined ? unchangedPatch(base as Tree) : found;
    stored.push(overwrite ? [key.name, patch, 1] : [key.name, patch]);
  }
  return stored;
}

/**
 * What a step changed, found by comparing values. `fresh` is an update that was encoded with no user code
 * run since, whose patches serve again for keys that simply take what is written.
 */
export function encodeChanges(
  encoder: Encoder,
  changes: Changes,
  committed: Committed,
  fresh?: StoredWrite[],
): StoredWrite[] {
  const stored: StoredWrite[] = [];
  for (const [key, { value, writer, overwritten }] of changes) {
    if (key.untracked) continue;
    try {
      const known =
        typeof value === "object" &&
        !key.reducer &&
        !overwritten &&
        fresh?.find(([name]) => name === key.name);
      const patch = known
        ? known[1]
        : diffKey(encoder, writer.name, key.name, value, committed.get(key.name));
      if (patch !== undefined) stored.push([key.name, patch]);
    } catch (error) {
      throw new RefusedUpdate(writer, error);
    }
  }
  return stored;
}
