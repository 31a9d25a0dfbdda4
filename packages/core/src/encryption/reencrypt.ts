import type { Entry, LogRecord, Saver } from "@perdure/checkpoint";
import { checkCall, readThreadId, type ThreadId } from "../retention/arguments.ts";
import { holdThread, readHeader, WAIT_RULES, type WaitOptions } from "../retention/hold-thread.ts";
import { FILTER_RULES, type ThreadFilter } from "../retention/list-threads.ts";
import { entryPages } from "../retention/read-whole.ts";
import { type SweepReport, sweep } from "../retention/sweep.ts";
import { isHalfCopy } from "../retention/thread-info.ts";
import { UPKEEP } from "../retention/upkeep-record.ts";
import { patiently } from "../thread/retry-transient.ts";
import { type Wrapping, wrappingOf } from "./encrypt-saver.ts";

const RECORDS_PER_PAGE = 4096;

/**
 * Stores under the saver's first key whatever of a thread is not yet, and tells whether there was any. It can be
 * stopped and repeated at any point. Fails with `THREAD_BUSY` if there is work to do and a run has the thread.
 */
export async function reencryptThread(
  saver: Saver,
  threadId: ThreadId,
  options: WaitOptions = {},
): Promise<boolean> {
  checkCall("reencryptThread()", saver, options, WAIT_RULES);
  return await reencrypt(saver, wrappingOf("reencryptThread()", saver), readThreadId(threadId), options);
}

/** Does that for each thread that matches. An old key is out of use once no thread is reported as `busy` or `failed`. */
export async function reencryptThreads(
  saver: Saver,
  options: WaitOptions & ThreadFilter = {},
): Promise<SweepReport> {
  checkCall("reencryptThreads()", saver, options, { ...WAIT_RULES, ...FILTER_RULES });
  const wrapping = wrappingOf("reencryptThreads()", saver);
  return await sweep(saver, options, (threadId) => reencrypt(saver, wrapping, threadId, options));
}

async function reencrypt(
  saver: Saver,
  wrapping: Wrapping,
  threadId: string,
  options: WaitOptions,
): Promise<boolean> {
  const { keyring } = wrapping;
  const lookAhead = [outdatedRecords(wrapping, threadId).next(), outdatedEntries(wrapping, threadId).next()];
  if ((await Promise.all(lookAhead)).every(({ done }) => done)) return false;
  await holdThread(saver, threadId, await readHeader(saver, threadId), options, async (thread) => {
    // A record would make it pass for a whole thread.
    if (isHalfCopy(thread.header)) return await thread.delete(thread.header.mail);
    for await (const records of outdatedRecords(wrapping, threadId))
      await thread.compact({ remove: [], put: await keyring.openRecords(threadId, records) });
    for await (const entries of outdatedEntries(wrapping, threadId))
      await thread.append({ records: [UPKEEP], putEntries: await keyring.openEntries(threadId, entries) });
  });
  return true;
}

async function* outdatedRecords({ inner, keyring }: Wrapping, threadId: string): AsyncGenerator<LogRecord[]> {
  for (let from = 1; ; ) {
    const page = await patiently(() => inner.read({ threadId, from, limit: RECORDS_PER_PAGE }));
    const last = page?.records.at(-1);
    if (!page || !last) return;
    const outdated = page.records.filter(({ data }) => !keyring.isCurrent(data));
    if (outdated.length > 0) yield outdated;
    if (last.seq === page.header.head) return;
    from = last.seq + 1;
  }
}

async function* outdatedEntries({ inner, keyring }: Wrapping, threadId: string): AsyncGenerator<Entry[]> {
  for await (const page of entryPages(inner, threadId)) {
    const outdated = page.filter(({ value }) => !keyring.isCurrent(value));
    if (outdated.length > 0) yield outdated;
  }
}
