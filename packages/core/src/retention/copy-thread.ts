import type { AppendRequest, Entry, Saver, ThreadHeader, ThreadMetadata } from "@perdure/checkpoint";
import { randomId } from "../engine/ids.ts";
import { ANYTHING, BOOLEAN, type OptionRules, RECORD } from "../errors/check-options.ts";
import { abortError, GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { FORMAT_VERSION, type LogEntry } from "../log/records.ts";
import { patiently } from "../thread/retry-transient.ts";
import { SAVER } from "../thread/saver-state.ts";
import { dueIfUnfinished } from "../thread/session.ts";
import { toStoredError } from "../thread/stored-error.ts";
import { checkCall, readThreadId, type ThreadId } from "./arguments.ts";
import { type HeldThread, holdThread, readHeader, WAIT_RULES, type WaitOptions } from "./hold-thread.ts";
import { entryPages, readWholeLog, type WholeLog } from "./read-whole.ts";
import { COPYING, checkOwnMetadata, infoOf, isHalfCopy, isPresent, type ThreadInfo } from "./thread-info.ts";
import { UPKEEP } from "./upkeep-record.ts";

export interface CopyOptions extends WaitOptions {
  /** The copy's id. By default a random one, or on another saver, the original's. */
  readonly threadId?: ThreadId | undefined;
  /** Where the copy goes. By default beside the original. */
  readonly saver?: Saver | undefined;
  /** Added to the metadata that the copy takes over. */
  readonly metadata?: ThreadMetadata | undefined;
  /**
   * For a move, after which the original is not used again: the copy keeps its idempotency keys, its mail, its
   * wake time and its unfinished run. The original must not be in use.
   */
  readonly identical?: boolean | undefined;
}

const RULES: OptionRules<CopyOptions> = {
  threadId: ANYTHING,
  saver: SAVER,
  metadata: RECORD,
  identical: BOOLEAN,
  ...WAIT_RULES,
};

/** All that a copy is made of. */
interface Contents {
  readonly source: WholeLog;
  readonly append: Pick<AppendRequest, "records" | "header">;
  readonly entries: readonly Entry[];
}

/**
 * Copies a thread with its whole history, also while it runs. The copy has idempotency keys of its own, and appears
 * whole or not at all. Fails with `THREAD_EXISTS` rather than overwrite a thread.
 */
export async function copyThread(
  saver: Saver,
  threadId: ThreadId,
  options: CopyOptions = {},
): Promise<ThreadInfo> {
  checkCall("copyThread()", saver, options, RULES);
  checkOwnMetadata(options.metadata);
  const from = readThreadId(threadId);
  const { saver: target = saver, threadId: named = target === saver ? randomId() : from } = options;
  const to = readThreadId(named);
  const original = await readHeader(saver, from);
  if (!original || !isPresent(original)) throw unknownThread(from);
  const existing = await readHeader(target, to);
  if (existing) refuseToOverwrite(existing);

  const contents = options.identical
    ? await holdThread(saver, from, original, options, () => readIdentical(saver, from))
    : await readSeparate(saver, from);
  const metadata = { ...contents.source.header.metadata, ...options.metadata };
  const fill = async (thread: HeldThread): Promise<ThreadHeader | undefined> => {
    refuseToOverwrite(thread.header);
    // Its mail counter cannot be set back, and it may have been a copy of another thread.
    if (isHalfCopy(thread.header)) return void (await thread.delete(thread.header.mail));
    try {
      return await write(target, thread, contents, metadata);
    } catch (error) {
      // What cannot be cleared away now is not shown, and gives way to the next copy.
      await clearAway(target, thread).catch(() => {});
      throw error;
    }
  };
  for (;;) {
    const copy = await holdThread(target, to, existing, options, fill);
    if (copy) return infoOf(copy);
  }
}

async function readSource(saver: Saver, threadId: string): Promise<WholeLog> {
  const source = await readWholeLog(saver, threadId);
  if (source === undefined) throw unknownThread(threadId);
  return source;
}

async function readIdentical(saver: Saver, threadId: string): Promise<Contents> {
  const entries: Entry[] = [];
  for await (const page of entryPages(saver, threadId))
    for (const { key, value } of page) entries.push({ key, value });
  const source = await readSource(saver, threadId);
  const { status, graph, version, wakeAt } = source.header;
  const header = { status, graph, version, wakeAt, ...dueIfUnfinished(source.header) };
  const records = source.records.length > 0 ? source.records : [UPKEEP];
  return { source, append: { records, header }, entries };
}

/** Nothing runs in it by itself: a worker would repeat, under new keys, what the original is doing. */
async function readSeparate(saver: Saver, threadId: string): Promise<Contents> {
  const source = await readSource(saver, threadId);
  const { head, status, graph, version } = source.header;
  const v = FORMAT_VERSION;
  const added: LogEntry[] = head > 0 ? [{ v, t: "upkeep", seed: randomId() }] : [];
  const underWay = source.unfinished || status === "sleeping";
  if (underWay) {
    const error = abortError(
      "The thread was copied in the middle of this run. Continue it with invoke(null).",
    );
    added.push({ v, t: "end", at: Date.now(), status: "aborted", error: toStoredError(error) });
  }
  const records = source.records.concat(added.map((record) => JSON.stringify(record)));
  const header = { status: underWay ? "aborted" : status, graph, version };
  return { source, append: { records, header }, entries: [] };
}

/** The copy appears with the one append that holds its log, or if it has none, when the mark is removed. */
async function write(
  saver: Saver,
  thread: HeldThread,
  contents: Contents,
  metadata: ThreadMetadata,
): Promise<ThreadHeader> {
  const { source, append, entries } = contents;
  const { threadId } = thread.header;
  const remove = Object.keys(thread.header.metadata);
  // Only a post gives a thread unread mail.
  const posts = entries.slice(0, source.header.mail > source.header.mailSeen ? 1 : 0);
  await patiently(() =>
    saver.setMetadata({ threadId, remove, set: { ...metadata, [COPYING]: posts.length } }),
  );
  for (const entry of posts) await patiently(() => saver.post({ threadId, ...entry }));
  if (append.records.length > 0)
    await thread.append({ ...append, snapshot: source.header.snapshot, putEntries: entries });
  if (source.repeats.length > 0) await thread.compact({ remove: source.repeats, put: [] });
  return await patiently(() => saver.setMetadata({ threadId, remove: [COPYING] }));
}

async function clearAway(saver: Saver, thread: HeldThread): Promise<void> {
  const header = (await saver.read({ threadId: thread.header.threadId, limit: 0 }))?.header;
  if (header && isHalfCopy(header)) await thread.delete(header.mail);
}

function refuseToOverwrite(header: ThreadHeader): void {
  if (!isPresent(header)) return;
  throw new GraphError(
    "THREAD_EXISTS",
    `There is a thread ${quote(header.threadId)} already. Give the copy another threadId, or delete that one first.`,
  );
}

function unknownThread(threadId: string): GraphError {
  return new GraphError(
    "UNKNOWN_THREAD",
    `There is no thread ${quote(threadId)} to copy. Check its id and the saver.`,
  );
}
