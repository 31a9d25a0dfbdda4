import {
  type AppendRequest,
  type CompactRequest,
  type Fence,
  isPerdureError,
  type Saver,
  type ThreadHeader,
} from "@perdure/checkpoint";
import { randomId } from "../engine/ids.ts";
import { Stopper } from "../engine/stopper.ts";
import type { OptionRules } from "../errors/check-options.ts";
import { GraphError } from "../errors/graph-error.ts";
import { quote } from "../errors/wording.ts";
import { DEFAULT_LEASE_MS } from "../thread/lease-keeper.ts";
import { patiently } from "../thread/retry-transient.ts";
import { stateOfSaver } from "../thread/saver-state.ts";
import { dueIfUnfinished } from "../thread/session.ts";

const POLL_MS = 25;

export interface WaitOptions {
  /** How long to wait for a thread that is in use, before failing with `THREAD_BUSY`. By default not at all. */
  readonly waitMs?: number | undefined;
}

interface HoldOptions extends WaitOptions {
  /** For how long after its lease has lapsed a run still counts as alive. By default the saver alone decides. */
  readonly graceMs?: number;
}

export const WAIT_RULES: OptionRules<WaitOptions> = {
  waitMs: [(value) => typeof value === "number" && value >= 0, "a number of milliseconds, 0 or more"],
};

export async function readHeader(saver: Saver, threadId: string): Promise<ThreadHeader | undefined> {
  return (await patiently(() => saver.read({ threadId, limit: 0 })))?.header;
}

/** A thread under a lease that no run has. */
export class HeldThread {
  /** As it was claimed, with the log's position kept up to date. */
  header: ThreadHeader;
  /** The store's clock at the claim. */
  readonly now: number;
  deleted = false;
  readonly #saver: Saver;
  readonly #fence: Fence;

  constructor(saver: Saver, fence: Fence, header: ThreadHeader, now: number) {
    this.#saver = saver;
    this.#fence = fence;
    this.header = header;
    this.now = now;
  }

  async append(change: Pick<AppendRequest, "records" | "snapshot" | "header" | "putEntries">): Promise<void> {
    const { generation, head } = this.header;
    const request = { ...this.#fence, generation, head, ...change };
    const result = await patiently(() => this.#saver.append(request));
    this.header = { ...this.header, head: result.head, snapshot: change.snapshot ?? this.header.snapshot };
  }

  /** Rewrites records. Entries stay, so mail that arrives is no reason to give up. */
  async compact(change: Pick<CompactRequest, "remove" | "put"> & { snapshot?: number }): Promise<void> {
    const { generation, head, snapshot } = this.header;
    this.header = await this.#whateverTheMail((mail) =>
      this.#saver.compact({ ...this.#fence, generation, head, snapshot, mail, ...change }),
    ).catch(async (error: unknown) => {
      // Nobody else can have rewritten the log under this lease, so a try whose reply was lost did.
      const now =
        isPerdureError(error, "HEAD_MISMATCH") && (await readHeader(this.#saver, this.#fence.threadId));
      if (now && now.head === head) return now;
      throw error;
    });
  }

  /** Deletes the thread. Given a mail counter, it fails with `MAIL_ARRIVED` if the thread's is another. */
  async delete(mail?: number): Promise<void> {
    const remove = (seen: number): Promise<void> => this.#saver.delete({ ...this.#fence, mail: seen });
    await (mail === undefined ? this.#whateverTheMail(remove) : patiently(() => remove(mail)));
    this.deleted = true;
  }

  async #whateverTheMail<Result>(call: (mail: number) => Promise<Result>): Promise<Result> {
    for (let { mail } = this.header; ; ) {
      try {
        return await patiently(() => call(mail));
      } catch (error) {
        if (!isPerdureError(error, "MAIL_ARRIVED")) throw error;
        mail = (await readHeader(this.#saver, this.#fence.threadId))?.mail ?? mail;
      }
    }
  }
}

/**
 * Does `work` under the thread's lease, and leaves the thread as due as it was. `seen` is a recent header of it,
 * which spares the claim from reading any record, so that a thread can be held whatever has become of those.
 */
export async function holdThread<Result>(
  saver: Saver,
  threadId: string,
  seen: ThreadHeader | undefined,
  { waitMs = 0, graceMs }: HoldOptions,
  work: (thread: HeldThread) => Promise<Result>,
): Promise<Result> {
  const shared = stateOfSaver(saver);
  const fence = { threadId, token: randomId() };
  const lease = { ...fence, leaseMs: DEFAULT_LEASE_MS };
  const end = performance.now() + waitMs;
  for (let last = seen; ; ) {
    const known = last && { generation: last.generation, head: last.head };
    // A run of this process is alive even if its lease has lapsed, and one that cancels it needs it as it was left.
    const inUse =
      shared.sessions.has(threadId) || shared.rooms.get(threadId)?.ahead || isInGrace(last, graceMs);
    const claim = inUse ? undefined : await patiently(() => saver.claim({ ...lease, known }));
    if (claim?.claimed) {
      const { header, takeover, now } = claim;
      const thread = new HeldThread(saver, fence, header, now);
      const keeper = shared.keeperOf(lease.leaseMs);
      // Each write is fenced, and tells of a lost lease itself.
      keeper.hold(lease, () => {});
      try {
        return await work(thread);
      } finally {
        keeper.drop(lease);
        if (thread.deleted || thread.header.generation !== header.generation) shared.cache.take(threadId);
        const release = {
          ...fence,
          mailSeen: header.mailSeen,
          header: takeover ? dueIfUnfinished(header) : undefined,
        };
        // A lease that could not be released lapses.
        if (!thread.deleted) await patiently(() => saver.release(release)).catch(() => {});
        shared.rooms.get(threadId)?.ring();
      }
    }
    if (performance.now() >= end) {
      throw new GraphError(
        "THREAD_BUSY",
        `Thread ${quote(threadId)} is in use. Try again when its run has stopped, or pass waitMs.`,
      );
    }
    await new Stopper().wait(POLL_MS);
    last = await readHeader(saver, threadId);
  }
}

function isInGrace(header: ThreadHeader | undefined, graceMs: number | undefined): boolean {
  if (graceMs === undefined || header?.status !== "running" || header.leaseExpiresAt === null) return false;
  return Date.now() < header.leaseExpiresAt + graceMs;
}
