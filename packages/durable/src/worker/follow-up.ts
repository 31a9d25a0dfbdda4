import type { RetryPolicy } from "@perdure/core";
import { cancelJobKey, decode, PENDING_STOP, retryDelay, stopKey } from "@perdure/core/extend";
import { withOutput } from "../client/read-run.ts";
import { toRunInfo } from "../client/run-info.ts";
import type { Hooks } from "../options.ts";
import { idFromKey, PENDING_ACK, parseEntry, readStop, type Stop } from "../storage/entries.ts";
import { readOrder } from "../storage/orders.ts";
import { undoCalls } from "./undo-calls.ts";
import type { Visit } from "./visit.ts";

const LONGEST_HOOK_WAIT_MS = 600_000;

const HOOK_NAMES = { paused: "onPause", failed: "onFailure", done: "onFinish", aborted: "onCancel" } as const;

export function hookFor(hooks: Hooks | undefined, status: string): Hooks["onPause"] {
  return Object.hasOwn(HOOK_NAMES, status)
    ? hooks?.[HOOK_NAMES[status as keyof typeof HOOK_NAMES]]
    : undefined;
}

/** Runs a hook outside the visit, so that it may itself act on the thread. */
export type Deliver = (threadId: string, work: () => Promise<void>) => void;

/** What is to become of the thread's current run, which has failed or been cancelled: nothing more, not yet, or another try, for the stop with this key. */
export type Verdict = "settled" | "pending" | { readonly retry: string };

/** Deals with the stops of the thread's runs: retries, undoing and hooks. */
export async function followUp(visit: Visit, deliver: Deliver): Promise<Verdict> {
  const { inbox, session } = visit;
  for await (const ack of inbox.under(PENDING_ACK))
    for (const key of [ack.key, parseEntry<string>(ack)]) inbox.remove(key);

  let verdict: Verdict = "settled";
  for await (const entry of inbox.under(PENDING_STOP)) {
    const found = parseEntry<Stop>(entry);
    // A stop is a matter for the workers that know its graph.
    if (visit.hub.catalog.stored(found.graph) === undefined) {
      visit.passedOver = true;
      if (awaitsSettling(found)) verdict = "pending";
      continue;
    }
    const stop = await settle(visit, entry.key, found);
    if (stop === "pending" || stop === "retry") verdict = stop === "retry" ? { retry: entry.key } : stop;
    else if (stop) await callHook(visit, entry.key, stop, deliver);
  }
  const { run } = session.state;
  if (verdict === "settled" && run?.end && !session.state.waiting && !session.state.unfinished) {
    const cancel = await inbox.get(cancelJobKey(run.start.job ?? run.start.id));
    if (cancel) inbox.remove(cancel.key);
  }
  return verdict;
}

function awaitsSettling({ status, settled }: Stop): boolean {
  return !settled && (status === "failed" || status === "aborted");
}

/** How long until a failed run is tried again, if it is. */
async function delayOfRetry(
  { hub, session, threadId }: Visit,
  policy: RetryPolicy,
  stop: Stop,
): Promise<number | undefined> {
  const { retries = 0 } = await readOrder(session, stop.job);
  try {
    return retryDelay(policy, decode(stop.error ?? null), retries + 1);
  } catch (error) {
    // The policy's own mistake must not keep the run from ending.
    hub.report(error, threadId);
    return undefined;
  }
}

/** Gives the stop once its hook may be called, nothing if it no longer counts, or why it is not final. */
async function settle(
  visit: Visit,
  key: string,
  stop: Stop,
): Promise<Stop | "pending" | "retry" | undefined> {
  const { session, inbox, hub } = visit;
  const { job, status } = stop;
  const save = (changed: Stop): Stop => {
    for (const each of [key, stopKey(job)]) session.stage(each, JSON.stringify(changed));
    visit.hasNews = true;
    return changed;
  };
  if (!awaitsSettling(stop)) {
    visit.hasNews ||= stop.deliveries === undefined;
    return stop;
  }
  const latest = await readStop(job, (query) => session.entries(query));
  // Somebody has continued the run since.
  if (latest?.seq !== stop.seq) return void inbox.remove(key);
  if (session.state.run?.start.job !== job) return save({ ...stop, retryAt: undefined, settled: true });

  if (status === "failed" && hub.settings.retry && !session.state.undone) {
    const delay =
      stop.retryAt === undefined ? await delayOfRetry(visit, hub.settings.retry, stop) : undefined;
    const { retryAt } = delay === undefined ? stop : save({ ...stop, retryAt: session.clock.after(delay) });
    if (retryAt !== undefined) return visit.hasCome(retryAt) ? "retry" : "pending";
  }
  let undone: Stop = { ...stop, retryAt: undefined };
  // An abort that is no cancel comes from a caller who has the thread, and may yet continue it.
  if (status === "failed" || (await inbox.get(cancelJobKey(job)))) {
    const finished = await undoCalls(visit, job, (error) => {
      undone = save({ ...undone, undoErrors: [...(undone.undoErrors ?? []), error] });
    });
    if (!finished) return "pending";
  }
  return save({ ...undone, settled: true });
}

/** Commits when the hook is next due before calling it, so that only its success takes the stop off the list. */
async function callHook(visit: Visit, key: string, stop: Stop, deliver: Deliver): Promise<void> {
  const { hub, session, inbox, threadId } = visit;
  const hook = hookFor(hub.settings.hooks, stop.status);
  if (hook === undefined) return inbox.remove(key);
  if (!visit.hasCome(stop.deliverAt)) return;
  const { deliveries = 0, job } = stop;
  const deliverAt = session.clock.after(
    Math.min(hub.settings.hookRetryMs * 2 ** deliveries, LONGEST_HOOK_WAIT_MS),
  );
  session.stage(key, JSON.stringify({ ...stop, deliveries: deliveries + 1, deliverAt }));
  visit.hasCome(deliverAt);
  const order = await readOrder(session, job);
  visit.afterCommit.push(() =>
    deliver(threadId, async () => {
      const whole =
        stop.status === "done" ? await readStop(job, (query) => hub.entries({ threadId, ...query })) : stop;
      await hook({
        ...(await withOutput(hub, toRunInfo(threadId, order, whole ?? stop))),
        eventId: await idFromKey(threadId, key),
      });
      // The hook may have deleted the thread, which a post would make again.
      if ((await hub.entries({ threadId, key, limit: 1 })).length === 0) return;
      await hub.post(
        { threadId, key: PENDING_ACK + key, value: JSON.stringify(key) },
        { graph: order.graph },
      );
    }),
  );
}
