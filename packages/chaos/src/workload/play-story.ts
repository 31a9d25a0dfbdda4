import { setTimeout } from "node:timers/promises";
import { isPerdureError } from "@perdure/checkpoint";
import type { DurableRuntime, RunHandle } from "@perdure/durable";
import type { Follower } from "../ledger/follower.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Story } from "./plan-runs.ts";

/** What the caller has to work with. `signal` ends its waiting. */
export interface Caller {
  readonly runtime: DurableRuntime;
  readonly ledger: Ledger;
  readonly follower: Follower;
  readonly signal: AbortSignal;
}

/** Acts as one thread's user, until the ledger shows a hook for the end of each run. It never asks for a recovery. */
export async function playStory(caller: Caller, story: Story): Promise<void> {
  const { runtime, ledger, follower, signal } = caller;
  const { kind, runs, repeatsStart, signalsFirst } = story;
  const first = runs[0] as string;
  const threadId = kind === "signals" || kind === "queued" ? first : undefined;

  async function start(run: string): Promise<RunHandle> {
    const handle = await runtime.start(kind, { run }, { threadId, key: repeatsStart ? run : undefined });
    ledger.note("accepted", { run, thread: handle.threadId, id: handle.id });
    return handle;
  }
  const send = (key: string, value = key): Promise<void> => runtime.signal(first, "go", value, { key });
  async function sendTwice(): Promise<void> {
    for (const run of runs) for (const value of [`${run} 0`, "a repeat"]) await send(`${run} 0`, value);
  }

  if (threadId && signalsFirst) await sendTwice();
  const handles: RunHandle[] = [];
  for (const run of runs) handles.push((await Promise.all([start(run), repeatsStart && start(run)]))[0]);
  const handle = handles[0] as RunHandle;

  if (threadId && !signalsFirst) {
    await handle.stopped({ signal });
    await sendTwice();
  }
  if (kind === "signals") {
    await follower.until(`received ${first}`, signal);
    await send(`${first} 0`, "a repeat of one that was taken");
    await send(`${first} 1`);
  }
  if (kind === "question") {
    await follower.until(`paused ${handle.id}`, signal);
    await answer(handle, `${first} answer`);
  }
  if (kind === "cancelled") {
    await setTimeout(story.cancelAfterMs);
    await handle.cancel();
  }
  for (const { id } of handles) await follower.until(`ended ${id}`, signal);
  if (repeatsStart) await start(first);
}

/** An answer is committed under a lease, which the caller too can lose while the database is down. */
async function answer(handle: RunHandle, value: string): Promise<void> {
  try {
    await handle.resume(value);
  } catch (error) {
    if (!isPerdureError(error, "LEASE_LOST")) throw error;
    await answer(handle, value);
  }
}
