import type { Saver, StoredEntry, ThreadHeader } from "@perdure/checkpoint";
import { LogReader, readSteadily } from "../log/log-reader.ts";
import { patiently } from "../thread/retry-transient.ts";

const ENTRIES_PER_PAGE = 256;

/** A thread's log as it stood at one moment. */
export interface WholeLog {
  readonly header: ThreadHeader;
  /** One for each number. An append can leave no gap, so a `pruned` record is there for each that it stands for. */
  readonly records: readonly string[];
  /** The ranges of those repeats. */
  readonly repeats: readonly [first: number, last: number][];
  /** Whether it has a run that nobody stopped on purpose. */
  readonly unfinished: boolean;
}

/** Needs no lease: what a run appends meanwhile is left out, and a compaction makes it start again. */
export function readWholeLog(saver: Saver, threadId: string): Promise<WholeLog | undefined> {
  const read = async (): Promise<WholeLog | undefined> => {
    const page = await saver.read({ threadId, limit: 0 });
    if (page === undefined) return undefined;
    const { header } = page;
    const reader = new LogReader(saver, header, []);
    const { unfinished } = await reader.replay(header.head);
    const records: string[] = [];
    const repeats: [number, number][] = [];
    for (let seq = header.head; seq > 0; ) {
      const { record, data } = await reader.at(seq);
      const first = record.t === "pruned" ? Math.max(Math.min(record.first, seq), 1) : seq;
      if (first < seq) repeats.push([first + 1, seq]);
      for (; seq >= first; seq--) records.push(data);
    }
    return { header, records: records.reverse(), repeats, unfinished };
  };
  return patiently(() => readSteadily(read));
}

/** A thread's entries, a page at a time, in the order in which they were added. */
export async function* entryPages(saver: Saver, threadId: string): AsyncGenerator<StoredEntry[]> {
  for (let after: number | undefined; ; ) {
    const page = await patiently(() => saver.readEntries({ threadId, after, limit: ENTRIES_PER_PAGE }));
    if (page.length === 0) return;
    yield page;
    after = page.at(-1)?.position;
  }
}
