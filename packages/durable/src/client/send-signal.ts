import { checkOptions, randomId } from "@perdure/core/extend";
import type { Hub } from "../hub.ts";
import { idFromKey, signalPrefix, takenKey, toTree } from "../storage/entries.ts";
import { SIGNAL_NAME } from "../workflow/wait-for-signal.ts";
import { KEY, readThreadId } from "./start-run.ts";

export interface SignalOptions {
  /** Sends at most one signal of this name to the thread for each key, such as a webhook's delivery id. */
  readonly key?: string | undefined;
}

/** Stores a signal with its thread, until a run on it waits for one of that name. */
export async function sendSignal(
  hub: Hub,
  thread: unknown,
  name: string,
  value: unknown,
  options: SignalOptions,
): Promise<void> {
  checkOptions("signal()", { name }, { name: SIGNAL_NAME }, ["name"]);
  checkOptions("signal()", options, { key: KEY });
  const threadId = readThreadId(thread);
  const stored = JSON.stringify(toTree(value, "The caller of signal()", "value"));
  const key = signalPrefix(name) + (options.key === undefined ? randomId() : await idFromKey(options.key));
  // This only spares the run the trouble. It drops a signal whose key it has taken, as a repeated post also leaves one.
  if (options.key !== undefined && (await hub.entries({ threadId, key: takenKey(key), limit: 1 })).length > 0)
    return;
  await hub.post({ threadId, key, value: stored }, { graph: (await hub.header(threadId))?.graph ?? null });
}
