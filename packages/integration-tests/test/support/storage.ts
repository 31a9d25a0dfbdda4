import { randomUUID } from "node:crypto";
import { SaverError } from "@perdure/core";
import { expect } from "vitest";
import { gate, rejection } from "./async.ts";
import { THREAD_ID } from "./graphs.ts";
import { intercept } from "./intercept.js";

/** A lease that a test can wait out. */
export const SHORT_LEASE_MS = 100;

/** A thread's header, or `undefined` if there is no such thread. */
export async function headerOf(saver, threadId = THREAD_ID) {
  return (await saver.read({ threadId, limit: 0 }))?.header;
}

/** A thread's records, as the saver holds them. */
export async function recordsOf(saver, threadId = THREAD_ID) {
  const records = [];
  for (;;) {
    const page = await saver.read({ threadId, from: records.length + 1, limit: Infinity });
    if (!page?.records.length) return records;
    for (const { data } of page.records) records.push(data);
  }
}

/** A thread's records as one text. */
export async function storedText(saver, threadId = THREAD_ID) {
  return (await recordsOf(saver, threadId)).join("\n");
}

/** The error with which `call` rejects, having checked that it left the thread as it was, and free. */
export async function refusal(saver, call, threadId = THREAD_ID) {
  const look = async () => {
    const { status, leaseExpiresAt } = (await headerOf(saver, threadId)) ?? {};
    return { status, leaseExpiresAt, records: await recordsOf(saver, threadId) };
  };
  const before = await look();
  const error = await rejection(call());
  expect(await look()).toEqual(before);
  return error;
}

/** Replaces the record numbered `seq`, or removes it if `data` is `undefined`. */
export async function rewriteRecord(saver, seq, data, threadId = THREAD_ID) {
  const lease = { threadId, token: randomUUID() };
  const { generation, head, mail, snapshot } = (await saver.claim({ ...lease, leaseMs: 10_000 })).header;
  const change =
    data === undefined ? { remove: [[seq, seq]], put: [] } : { remove: [], put: [{ seq, data }] };
  await saver.compact({ ...lease, generation, head, mail, snapshot, ...change });
  await saver.release({ ...lease, mailSeen: mail });
}

/** Whether a saver's answer says that the thread is taken. A process that holds it itself only reads its header. */
export function findsTaken(method, request, result) {
  if (method === "claim") return !result.claimed;
  return method === "read" && request.limit === 0 && Boolean(result?.header.leaseExpiresAt);
}

/** Wraps a saver to list its answered `calls`. `turnedAway()` resolves when a call next finds the thread taken. */
export function observe(inner) {
  const calls = [];
  let busy = gate();
  const saver = intercept(inner, async (method, request, proceed) => {
    const result = await proceed();
    calls.push({ method, request, result });
    if (findsTaken(method, request, result)) {
      busy.open();
      busy = gate();
    }
    return result;
  });
  return { saver, calls, turnedAway: () => busy.opened };
}

/** Wraps a saver so that nothing reaches the storage after `crash()`, as if its process had died. */
export function crashable(inner) {
  let crashed = false;
  const saver = intercept(inner, (_method, _request, proceed) => {
    if (crashed) throw new SaverError("STORAGE_CLOSED", "The process has crashed.");
    return proceed();
  });
  const crash = () => {
    crashed = true;
  };
  return { saver, crash };
}
