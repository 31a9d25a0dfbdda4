import type { Outline } from "./outline-log.ts";

/** A record that is to stand by itself, and the ways into its pool that the records after it take. */
export interface Base {
  readonly seq: number;
  readonly references: number[][];
}

export interface PruningPlan {
  /** Inclusive ranges of records that go, in order. */
  readonly gaps: [first: number, last: number][];
  readonly bases: Base[];
  /** Whether a fork is among the bases. That takes something out of the log even if no gap does. */
  readonly replacesFork: boolean;
}

/**
 * Decides what becomes of each record. Those that are outlined stay, unless what they go on from does not: then the
 * branch begins anew with a base, at its first checkpoint, or earlier if the thread must be able to stand there.
 * It must at each of the `anchors`, and wherever a rollback has returned to.
 */
export function planPruning(outlines: readonly Outline[], anchors: readonly number[]): PruningPlan {
  const needed = new Set([
    ...anchors,
    ...outlines.flatMap(({ kind, from }) => (kind === "rollback" ? from : [])),
  ]);
  const cut = outlines[0]?.seq ?? 0;
  const bases: Base[] = [];
  /** The records that stay, in order, each with the base whose pool is still in use after it. */
  const kept = new Map<number, Base | undefined>([[0, undefined]]);
  let replacesFork = false;
  const beginAt = (seq: number): void => {
    const base = { seq, references: [] };
    bases.push(base);
    kept.set(seq, base);
  };

  for (const seq of [...needed].sort((a, b) => a - b)) if (seq > 0 && seq < cut) beginAt(seq);
  for (const { seq, kind, from, checkpointOf, emptiesPool, references } of outlines) {
    if (kind === "pruned") continue;
    if (kind !== "base" && kept.has(from)) {
      const base = kept.get(from);
      for (const reference of references) base?.references.push(reference);
      kept.set(seq, emptiesPool ? undefined : base);
    } else if (checkpointOf !== undefined || needed.has(seq)) {
      beginAt(seq);
      replacesFork ||= kind === "fork";
    }
  }

  const gaps: PruningPlan["gaps"] = [];
  let previous = 0;
  for (const seq of kept.keys()) {
    if (seq > previous + 1) gaps.push([previous + 1, seq - 1]);
    previous = seq;
  }
  return { gaps, bases, replacesFork };
}
