import { createHash } from "node:crypto";
import {
  type AppendRequest,
  type AppendResult,
  isPerdureError,
  type Saver,
  type TransactionalSaver,
} from "@perdure/checkpoint";
import { now } from "../ledger/events.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { overlay } from "./overlay.ts";

/** The moments around a commit at which a fault can be made to strike. */
export type CrashWindow = "before a commit" | "after a commit" | "in a transaction";

export interface Watcher {
  claimed?(threadId: string, lease: string): void;
  passing?(window: CrashWindow, request: AppendRequest): void;
}

export function digestOf(records: readonly string[]): string {
  return createHash("sha256").update(JSON.stringify(records)).digest("base64url").slice(0, 16);
}

/** Notes each claim, each append before it is sent, and its outcome before the engine hears of it. */
export function watchSaver(saver: Saver, ledger: Ledger, watcher: Watcher = {}): Saver {
  function announce(window: CrashWindow, request: AppendRequest): AppendRequest {
    watcher.passing?.(window, request);
    const { threadId: thread, token: lease, head, records } = request;
    ledger.note("sent", { thread, lease, head, count: records.length, digest: digestOf(records) });
    return request;
  }

  async function follow(
    writing: Promise<AppendResult>,
    sent: () => AppendRequest | undefined,
  ): Promise<AppendResult> {
    const note = (kind: "committed" | "refused"): void => {
      const request = sent();
      if (request === undefined) return;
      ledger.note(kind, { lease: request.token, head: request.head });
      if (kind === "committed") watcher.passing?.("after a commit", request);
    };
    const result = await writing.catch((error: unknown) => {
      if (isPerdureError(error, "LEASE_LOST")) note("refused");
      throw error;
    });
    note("committed");
    return result;
  }

  const transactional = saver as TransactionalSaver<unknown>;
  const transact: typeof transactional.transact = (body) => {
    let sent: AppendRequest | undefined;
    const seal = (request: AppendRequest): AppendRequest => {
      sent = announce("in a transaction", request);
      return sent;
    };
    const writing = transactional.transact((connection) => {
      const request = body(connection);
      return request instanceof Promise ? request.then(seal) : seal(request);
    });
    return follow(writing, () => sent);
  };

  return overlay(saver, {
    ...("transact" in saver && { transact }),
    append: (request) => follow(saver.append(announce("before a commit", request)), () => request),
    async claim(request) {
      const { threadId: thread, token: lease } = request;
      const askedAt = now();
      const result = await saver.claim(request);
      if (!result.claimed) return result;
      ledger.note("claimed", { thread, lease, head: result.header.head, takeover: result.takeover, askedAt });
      watcher.claimed?.(thread, lease);
      return result;
    },
  });
}
