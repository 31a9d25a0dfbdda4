import type { Saver } from "@perdure/checkpoint";
import { stateOfSaver } from "../thread/saver-state.ts";
import { checkCall, readThreadId, type ThreadId } from "./arguments.ts";
import { holdThread, readHeader, WAIT_RULES, type WaitOptions } from "./hold-thread.ts";
import { isPresent } from "./thread-info.ts";

/**
 * Removes a thread with its history, mail and metadata, and tells whether there was one. It reads no record, so a
 * damaged thread can be deleted. Fails with `THREAD_BUSY` while a run has the thread.
 */
export async function deleteThread(
  saver: Saver,
  threadId: ThreadId,
  options: WaitOptions = {},
): Promise<boolean> {
  checkCall("deleteThread()", saver, options, WAIT_RULES);
  const id = readThreadId(threadId);
  const header = await readHeader(saver, id);
  // Another process may have deleted it first.
  stateOfSaver(saver).cache.take(id);
  if (header === undefined) return false;
  return await holdThread(saver, id, header, options, async (thread) => {
    await thread.delete();
    return isPresent(header) || isPresent(thread.header);
  });
}
