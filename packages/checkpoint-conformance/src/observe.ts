import {
  type HeaderFields,
  isPerdureError,
  type ListRequest,
  type LogRecord,
  type Saver,
  type SaverErrorCode,
  type StoredEntry,
  type ThreadHeader,
} from "@perdure/checkpoint";
import { expect, vi } from "vitest";
import { Writer } from "./writer.ts";

/** All that can be read of a thread. */
export interface Contents {
  readonly header: ThreadHeader | undefined;
  readonly records: LogRecord[];
  readonly entries: StoredEntry[];
}

export async function readHeader(saver: Saver, threadId = "thread"): Promise<ThreadHeader | undefined> {
  return (await saver.read({ threadId, limit: 0 }))?.header;
}

export async function readContents(saver: Saver, threadId = "thread"): Promise<Contents> {
  const records: LogRecord[] = [];
  for (;;) {
    const page = await saver.read({ threadId, from: (records.at(-1)?.seq ?? 0) + 1, limit: 1000 });
    if (!page?.records.length) {
      return {
        header: page?.header,
        records,
        entries: await saver.readEntries({ threadId, limit: Infinity }),
      };
    }
    records.push(...page.records);
  }
}

export async function readLog(saver: Saver, threadId = "thread"): Promise<string[]> {
  return (await readContents(saver, threadId)).records.map(({ data }) => data);
}

/** The ids on all pages of a listing. */
export async function listIds(saver: Saver, query: Partial<ListRequest> = {}): Promise<string[]> {
  const request = { limit: 100, ...query };
  const page = await saver.list(request);
  const ids = page.threads.map(({ threadId }) => threadId);
  expect(ids.length).toBeLessThanOrEqual(request.limit);
  if (page.cursor === undefined) return ids;
  expect(page.cursor).not.toBe(request.cursor);
  return [...ids, ...(await listIds(saver, { ...query, cursor: page.cursor }))];
}

/** `"ok"`, or the code with which the call was refused. */
export async function outcomeOf(call: Promise<unknown>): Promise<string> {
  try {
    await call;
    return "ok";
  } catch (error) {
    if (isPerdureError(error)) return error.code;
    throw error;
  }
}

/** Expects the call to leave the thread as it was, with the given outcome. */
export async function expectNoChange(
  saver: Saver,
  outcome: SaverErrorCode | "ok",
  call: () => Promise<unknown>,
): Promise<void> {
  const before = await readContents(saver);
  await nextMillisecond(saver);
  expect(await outcomeOf(call())).toBe(outcome);
  expect(await readContents(saver)).toEqual(before);
}

/** Waits until the store's clock has moved on, and returns its time. */
export async function nextMillisecond(saver: Saver): Promise<number> {
  const start = await storeTime(saver);
  for (;;) {
    const now = await storeTime(saver);
    if (now > start) return now;
  }
}

/** Waits until the store's clock has reached `time`. */
export async function waitForTime(saver: Saver, time: number): Promise<void> {
  await vi.waitUntil(async () => (await storeTime(saver)) >= time, { timeout: 30_000, interval: 5 });
}

/** Makes a released thread with one record. */
export async function finishThread(
  saver: Saver,
  threadId: string,
  header?: Partial<HeaderFields>,
): Promise<void> {
  const writer = await Writer.claim(saver, threadId);
  await writer.append(["done"], { header, release: { mailSeen: 0 } });
}

/** The numbers from `first` to `last`. */
export function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

async function storeTime(saver: Saver): Promise<number> {
  const probe = await Writer.claim(saver, crypto.randomUUID());
  await probe.release();
  return probe.claim.now;
}
