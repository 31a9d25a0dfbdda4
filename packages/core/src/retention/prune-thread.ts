import type { CompactRequest, LogRecord, Saver, ThreadHeader } from "@perdure/checkpoint";
import { COUNT, type OptionRules } from "../errors/check-options.ts";
import { LogReader, readSteadily } from "../log/log-reader.ts";
import { FORMAT_VERSION, type PrunedRecord } from "../log/records.ts";
import type { ThreadState } from "../log/thread-state.ts";
import { patiently } from "../thread/retry-transient.ts";
import { cancelKey } from "../thread/session.ts";
import { checkCall, readThreadId, type ThreadId } from "./arguments.ts";
import { holdThread, WAIT_RULES, type WaitOptions } from "./hold-thread.ts";
import { FILTER_RULES, type ThreadFilter } from "./list-threads.ts";
import { outlineLog } from "./outline-log.ts";
import { planPruning } from "./plan-pruning.ts";
import { type SweepReport, sweep } from "./sweep.ts";
import { writeBase } from "./write-base.ts";

export interface PruneOptions extends WaitOptions {
  /** How many of the newest checkpoints stay, as `getStateHistory` counts them. At least 1. */
  readonly keep: number;
}

const RULES: OptionRules<PruneOptions> = { keep: COUNT, ...WAIT_RULES };

/** A run that is stalled or cut off from the database goes on if nobody takes its lease, and pruning can wait. */
const GRACE_MS = 5 * 60_000;

interface Pruning {
  /** The thread as it was when this was worked out. */
  readonly header: ThreadHeader;
  readonly change: Pick<CompactRequest, "remove" | "put" | "snapshot">;
}

/**
 * Removes all but a thread's last `keep` checkpoints, in one commit, and tells whether there was anything to remove.
 * Those that stay are as they were. Fails with `THREAD_BUSY` while a run has the thread.
 */
export async function pruneThread(saver: Saver, threadId: ThreadId, options: PruneOptions): Promise<boolean> {
  checkCall("pruneThread()", saver, options, RULES, ["keep"]);
  return await prune(saver, readThreadId(threadId), options);
}

/** Prunes each thread that matches, and reports those that were in use or could not be read. */
export async function pruneThreads(saver: Saver, options: PruneOptions & ThreadFilter): Promise<SweepReport> {
  checkCall("pruneThreads()", saver, options, { ...RULES, ...FILTER_RULES }, ["keep"]);
  return await sweep(saver, options, (threadId) => prune(saver, threadId, options));
}

async function prune(saver: Saver, threadId: string, options: PruneOptions): Promise<boolean> {
  const workOut = (): Promise<Pruning | undefined> =>
    patiently(() => readSteadily(() => workOutPruning(saver, threadId, options.keep)));
  // Done ahead of the claim, so that runs wait only for the commit.
  const early = await workOut();
  if (early === undefined) return false;
  return await holdThread(
    saver,
    threadId,
    early.header,
    { ...options, graceMs: GRACE_MS },
    async (thread) => {
      const same = (["generation", "head", "mail"] as const).every(
        (field) => thread.header[field] === early.header[field],
      );
      const pruning = same ? early : await workOut();
      if (pruning) await thread.compact(pruning.change);
      return pruning !== undefined;
    },
  );
}

async function workOutPruning(saver: Saver, threadId: string, keep: number): Promise<Pruning | undefined> {
  const reader = await LogReader.open(saver, threadId);
  const current = await reader?.replay(reader.header.head);
  if (!reader || !current?.frame) return undefined;
  const { header } = reader;
  const anchors = [header.head, ...(await rollbackPoint(saver, reader, current))];
  // After a resume at an earlier pause, the thread stands at a checkpoint that is not its newest.
  const standing = await reader.at(current.frame.seq);
  const outlines = await outlineLog(
    reader,
    keep,
    standing.record.t === "pruned" ? header.head : standing.seq,
  );
  const { gaps, bases, replacesFork } = planPruning(outlines, anchors);
  if (!replacesFork && !(await holdAnything(reader, gaps))) return undefined;

  const put: LogRecord[] = gaps.map(([first, last]) => ({
    seq: first,
    data: JSON.stringify({ v: FORMAT_VERSION, t: "pruned", first, last } satisfies PrunedRecord),
  }));
  for (const { seq, references } of bases)
    put.push({ seq, data: writeBase(await reader.replay(seq), references) });
  const snapshot = Math.max(header.snapshot, bases.at(-1)?.seq ?? 0);
  return { header, change: { remove: gaps, put, snapshot } };
}

/** Where the thread would return to if its last run were rolled back, if that can still happen. */
async function rollbackPoint(
  saver: Saver,
  reader: LogReader,
  { threadId, run, status, unfinished }: ThreadState,
): Promise<number[]> {
  const after = run?.start.after ?? 0;
  // A cancel from the run's own process leaves no mail, and gives the lease up before it rolls back.
  const possible =
    unfinished ||
    status === "aborted" ||
    (await saver.readEntries({ threadId, key: cancelKey(after), limit: 1 })).length > 0;
  return possible && after > 0 && (await reader.at(after)).record.t !== "pruned" ? [after] : [];
}

/** Whether these gaps are more than those of an earlier pruning, and the start of the thread's first run. */
async function holdAnything(reader: LogReader, gaps: CompactRequest["remove"]): Promise<boolean> {
  for (const [first, last] of gaps) {
    const { seq, record } = await reader.at(last);
    if (record.t === "pruned" ? seq > first : record.t !== "start" || last > 1) return true;
  }
  return false;
}
