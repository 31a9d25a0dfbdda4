import { appendsItems } from "../values/patch.ts";
import type { Tree } from "../values/tree.ts";
import { FORMAT_VERSION, OVERWRITE, type ShortStep, type StoredTarget, type StoredWrite } from "./records.ts";

/** Where a short step's writes begin, and how many items each takes. */
export const FIRST_WRITE = 3;
export const WRITE_LENGTH = 3;

/** The short form of a step with one task, if each of its writes became its key's change or was appended to it. */
export function toShortStep(
  at: number,
  writes: readonly StoredWrite[] | undefined,
  changes: readonly StoredWrite[],
  next: readonly StoredTarget[],
  committed: ReadonlyMap<string, Tree>,
): ShortStep | undefined {
  const [only = 0] = next;
  if (writes?.length !== changes.length || next.length > 1 || typeof only === "object") return undefined;
  const step: ShortStep = [FORMAT_VERSION, at, only];
  for (let nth = 0; nth < writes.length; nth++) {
    const [key, patch, kind] = writes[nth] as StoredWrite;
    const [changed, change] = changes[nth] as StoredWrite;
    if (key !== changed || kind === OVERWRITE) return undefined;
    if (patch !== change && !appendsItems(change, committed.get(key), patch)) return undefined;
    step.push(key, patch === change ? 0 : 1, patch);
  }
  return step;
}
