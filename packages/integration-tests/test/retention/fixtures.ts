import { interrupt } from "@perdure/core";
import { vi } from "vitest";
import { collect, hold } from "../support/async.ts";
import { chain, logs, onThread, THREAD_ID } from "../support/graphs.ts";
import { crashable, headerOf, SHORT_LEASE_MS } from "../support/storage.ts";

/** Pauses on a question between two nodes. `keys` hears the idempotency key of each run of the node that asks. */
export function asking(checkpointer, keys = []) {
  const ask = (_state, { idempotencyKey }) => {
    keys.push(idempotencyKey);
    return { log: [interrupt("Go on?")] };
  };
  return chain({ a: logs("a"), ask, z: logs("z") }, { checkpointer, name: "asking" });
}

/** Starts a run, and resolves while its second node is under way. `finish()` lets it end. */
export async function startHeldRun(checkpointer, threadId = THREAD_ID, options = {}) {
  const place = hold();
  const nodes = {
    a: logs("a"),
    b: (_state, { idempotencyKey }) => place.wait(idempotencyKey).then(logs("b")),
  };
  const running = chain(nodes, { checkpointer, ...options }).invoke({}, onThread(threadId));
  const key = await place.reached;
  const finish = () => {
    place.release();
    return running;
  };
  return { key, running, finish };
}

/** Leaves the thread as a process does that died in its second node, with the lease lapsed. Gives that node's key. */
export async function crashRun(inner, threadId = THREAD_ID) {
  const { saver, crash } = crashable(inner);
  const { key, finish } = await startHeldRun(saver, threadId, { leaseMs: SHORT_LEASE_MS });
  crash();
  await finish().catch(() => {});
  await vi.waitUntil(async () => (await dueIds(inner)).includes(threadId), { timeout: 10_000 });
  return key;
}

export async function dueIds(saver) {
  return (await saver.list({ due: true, limit: 100 })).threads.map(({ threadId }) => threadId);
}

export function historyOf(graph, threadId = THREAD_ID) {
  return collect(graph.getStateHistory(onThread(threadId)));
}

/** All of a thread's records, whatever gaps there are between them. */
export async function storedRecords(saver, threadId = THREAD_ID) {
  const records = [];
  for (;;) {
    const page = await saver.read({ threadId, from: (records.at(-1)?.seq ?? 0) + 1, limit: Infinity });
    if (!page?.records.length) return records;
    records.push(...page.records);
  }
}

export async function allText(saver, threadId = THREAD_ID) {
  return (await storedRecords(saver, threadId)).map(({ data }) => data).join("\n");
}

/** Waits until the thread has been idle for over a millisecond. */
export async function untilIdle(saver, threadId = THREAD_ID) {
  const { updatedAt, leaseExpiresAt } = await headerOf(saver, threadId);
  await vi.waitUntil(() => Date.now() > Math.max(updatedAt, leaseExpiresAt ?? 0) + 2, { interval: 2 });
}
