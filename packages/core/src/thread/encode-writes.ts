import type { Changes } from "../engine/apply-writes.ts";
import { RefusedUpdate } from "../engine/apply-writes.ts";
import { nodeOf, subjectOf, type Write } from "../engine/task.ts";

import { ON_INPUT, OVERWRITE, type StoredWrite } from "../log/records.ts";
import { diff, isComparable } from "../values/diff.ts";
import { type Encoder, Refusal } from "../values/encoder.ts";
import { type Patch, unchangedPatch } from "../values/patch.ts";

import { isBranch, type Tree } from "../values/tree.ts";

type Committed = ReadonlyMap<string, Tree>;

export const NO_VALUES: Committed = new Map();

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
  for (const { key, value, overwrite, origin } of writes) {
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
    const kind = overwrite ? OVERWRITE : 0;
    stored.push(
      origin ? [key.name, patch, kind, origin] : kind ? [key.name, patch, kind] : [key.name, patch],
    );
  }
  return stored;
}

/**
 * What a step changed, found by comparing values. `fresh` is an update that was encoded with no user code run
 * since, whose patches serve again. `input` is the stored input, which a key that was empty mostly just takes.
 */
export function encodeChanges(
  encoder: Encoder,
  changes: Changes,
  committed: Committed,
  fresh?: StoredWrite[],
  input?: StoredWrite[],
): StoredWrite[] {
  const stored: StoredWrite[] = [];
  for (const [{ name, untracked }, { value, writer }] of changes) {
    if (untracked) continue;
    const base = committed.get(name);
    const given =
      !isBranch(base) || base.length === 1 ? input?.findLast(([key]) => key === name)?.[1] : undefined;
    const known = typeof value === "object" ? fresh?.findLast(([key]) => key === name)?.[1] : undefined;
    try {
      const patch =
        known === undefined
          ? diffKey(encoder, writer.name, name, value, isBranch(given) ? given : base)
          : known;
      if (isBranch(given)) stored.push([name, patch === undefined ? unchangedPatch(given) : patch, ON_INPUT]);
      else if (patch !== undefined) stored.push([name, patch]);
    } catch (error) {
      throw new RefusedUpdate(writer, error);
    }
  }
  return stored;
}
