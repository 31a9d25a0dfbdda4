import { isPerdureError, type Saver } from "@perdure/checkpoint";
import { pagesOf, type ThreadFilter } from "./list-threads.ts";

/** Enough for their writes to share commits, and few enough for their states to fit in memory together. */
const AT_ONCE = 8;

/** Errors that say nothing of one thread, and that every other would meet too. */
const STORAGE_IS_DOWN = /^STORAGE_(?!DAMAGED)/;

/** What became of the threads that a call went through. */
export interface SweepReport {
  /** How many were rewritten. */
  changed: number;
  /** Those that needed it and were in use. */
  readonly busy: string[];
  /** Those that could not be, and why. They hold up no other. */
  readonly failed: { readonly threadId: string; readonly error: unknown }[];
}

/** Calls `change`, which tells whether it had anything to do, on each thread that matches. */
export async function sweep(
  saver: Saver,
  filter: ThreadFilter,
  change: (threadId: string) => Promise<boolean>,
): Promise<SweepReport> {
  const report: SweepReport = { changed: 0, busy: [], failed: [] };
  for await (const page of pagesOf(saver, filter)) {
    const left = page.values();
    await allOrFirstError(
      Array.from({ length: AT_ONCE }, async () => {
        for (const { threadId } of left) {
          try {
            if (await change(threadId)) report.changed++;
          } catch (error) {
            if (!isPerdureError(error) || STORAGE_IS_DOWN.test(error.code)) throw error;
            if (error.code === "THREAD_BUSY") report.busy.push(threadId);
            else report.failed.push({ threadId, error });
          }
        }
      }),
    );
  }
  return report;
}

/** As `Promise.all`, but leaves no work going on behind its rejection. */
export async function allOrFirstError<Result>(work: readonly Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(work);
  return await Promise.all(work);
}
