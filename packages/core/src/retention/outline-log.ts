import type { LogReader, Parsed } from "../log/log-reader.ts";
import { isBase } from "../log/records.ts";
import { poolReferences } from "../log/value-pool.ts";

/** So many records are passed before the pages that hold them are freed. */
const FREE_EVERY = 1024;

/** What pruning needs to know of a record, without its values. */
export interface Outline {
  readonly seq: number;
  /** A `base` is a snapshot that an earlier pruning wrote. */
  readonly kind: "fork" | "rollback" | "base" | "pruned" | "other";
  /** The record that it goes on from. */
  readonly from: number;
  /** The graph that has a checkpoint here, if any. The root is 0. */
  readonly checkpointOf: number | undefined;
  readonly emptiesPool: boolean;
  readonly references: readonly number[][];
}

/**
 * Outlines the log from the oldest of the root graph's last `keep` checkpoints on, or from `atLeastFrom` if that is
 * earlier. It counts the checkpoints that the history shows, without building any, so each record costs only itself.
 */
export async function outlineLog(reader: LogReader, keep: number, atLeastFrom: number): Promise<Outline[]> {
  const outlines: Outline[] = [];
  const shown: number[] = [];
  /** Checkpoints whose run is not known yet. With `durability: "exit"`, only those count at which it `stopped`. */
  let unsorted: { readonly seq: number; readonly stopped: boolean }[] = [];
  let stopped = true;
  let rolledBackTo = Infinity;
  for (let seq = reader.header.head; seq > 0 && (shown.length < keep || seq >= atLeastFrom); seq--) {
    const parsed = await reader.at(seq);
    const { record } = parsed;
    const outline = outlineOf(parsed);
    if (record.t === "pruned") seq = Math.min(record.first, seq);
    if (outlines.push(outline) % FREE_EVERY === 0) reader.dropAfter(seq);
    if (seq > rolledBackTo) continue;

    if (outline.checkpointOf === 0) {
      unsorted.push({ seq, stopped });
      stopped = false;
    }
    const start = record.t === "start" ? record : record.t === "snapshot" ? record.run.start : undefined;
    if (start) {
      for (const each of unsorted) if (each.stopped || !start.exit) shown.push(each.seq);
      unsorted = [];
    }
    if (record.t === "end" || outline.kind !== "other") stopped = true;
    if (outline.kind === "rollback") rolledBackTo = outline.from;
  }
  const cut = Math.min(shown.slice(0, keep).at(-1) ?? reader.header.head, atLeastFrom);
  return outlines.filter(({ seq }) => seq >= cut).reverse();
}

function outlineOf({ seq, record, data, textAt }: Parsed): Outline {
  const outline: Outline = {
    seq,
    kind: "other",
    from: seq - 1,
    checkpointOf: undefined,
    emptiesPool: false,
    references: record.t === "snapshot" ? [] : poolReferences(data, textAt),
  };
  switch (record.t) {
    case undefined:
      return { ...outline, checkpointOf: 0, emptiesPool: true };
    case "checkpoint":
      return { ...outline, checkpointOf: record.in ?? 0, emptiesPool: !record.in };
    case "amend":
      return record.mark ? { ...outline, checkpointOf: record.in ?? 0 } : outline;
    case "fork":
      return { ...outline, kind: record.seed ? "fork" : "rollback", from: record.from };
    case "pruned":
      return { ...outline, kind: "pruned" };
    case "snapshot": {
      const frames = record.parts.flatMap((part) => (part.t === "frame" ? part.position : []));
      const checkpointOf = frames.find((position) => position.seq === seq)?.id;
      return { ...outline, kind: isBase(record) ? "base" : "other", checkpointOf, emptiesPool: true };
    }
    default:
      return outline;
  }
}
