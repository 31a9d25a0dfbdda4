import type { UserCode } from "../graph/plan.ts";
import { journalAt, withoutTaskIds } from "../log/frame.ts";
import { type CachePolicy, lookUp } from "../policies/cache.ts";
import { type Limit, takeTurn } from "../policies/limit.ts";
import type { RetryPolicy } from "../policies/retry.ts";
import { callAs } from "./ambient.ts";
import { Attempt } from "./attempt.ts";
import { Halted, type Job } from "./job.ts";
import { nextTurn } from "./next-turn.ts";
import { withRetries } from "./with-retries.ts";

/** The result of a job that has a cache policy. One that is not a `hit` is cached by `keep`, once it has been accepted. */
export class Cacheable {
  readonly value: unknown;
  readonly hit: boolean;
  readonly keep: (() => Promise<void>) | undefined;

  constructor(value: unknown, hit: boolean, keep?: () => Promise<void>) {
    this.value = value;
    this.hit = hit;
    this.keep = keep;
  }
}

export interface Policies {
  readonly retryPolicy?: RetryPolicy | undefined;
  readonly cachePolicy?: CachePolicy | boolean | undefined;
  readonly limit?: Limit | undefined;
}

/** How to call a job's code. Each attempt gets an `input` of its own. */
export interface Work {
  readonly code: UserCode;
  readonly input: (attempt: number) => unknown;
  /** What the cache knows the code and its input by. */
  readonly identity?: readonly [code: unknown, args: () => unknown[]];
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === "function";
}

/** The one seam around the user's code: cache, then retries, then each attempt. Rejects with `Halted` if it halts. */
export function runJob(
  job: Job,
  work: Work,
  { retryPolicy, cachePolicy, limit }: Policies,
): Promise<unknown> {
  const { cache } = job.graph.invocation;
  if (cachePolicy && cache)
    return withCache(job, work, { retryPolicy, limit }, cachePolicy === true ? {} : cachePolicy);
  if (!retryPolicy && !limit) return tryOnce(new Attempt(job, 1, job.graph.run.now), work);
  const attempt = async (number: number, firstTime: number): Promise<unknown> => {
    // Before the attempt, so that the wait for a turn does not count toward its timeout.
    const turn = limit && (await takeTurn(limit, job));
    const release = (turn && job.graph.run.session?.thread.shared.probe?.turn(turn)) ?? turn;
    return await tryOnce(new Attempt(job, number, firstTime), work).finally(release);
  };
  return retryPolicy ? withRetries(job, retryPolicy, attempt) : attempt(1, job.graph.run.now);
}

async function withCache(job: Job, work: Work, others: Policies, policy: CachePolicy): Promise<unknown> {
  const { graph, task, path, stopper } = job;
  const [code, args] = work.identity ?? [work.code, () => [work.input(1)]];
  const cache = graph.invocation.cache as NonNullable<typeof graph.invocation.cache>;
  let root = graph;
  while (root.parent) root = root.parent;
  const namespace = [root.program.name ?? "", withoutTaskIds(graph.ns), job.name] as const;
  const slot = await stopper.race(lookUp(cache, namespace, code, policy, args()));
  if (slot.hit) return new Cacheable(slot.hit.value, true);
  const { recorder } = graph;
  const address = { task: task.slot, path };
  const usesBefore = recorder?.session.singleUses;
  // Of code that was cut off, nobody knows whether the calls that it replays were of such a kind.
  const unsure = Boolean(recorder && journalAt(recorder.frame, address)?.calls?.size);
  const result = await runJob(job, work, others);
  // An answer, a signal, a transaction or an undoable call counts for one run, so what came of one is never reused.
  const personal = unsure || recorder?.session.singleUses !== usesBefore || recorder?.hasWaited(address);
  return new Cacheable(result, false, personal ? undefined : slot.prepare(result));
}

/** Settles only when the code, and every task and subgraph that it started, has ended or been abandoned. */
async function tryOnce(attempt: Attempt, work: Work): Promise<unknown> {
  const { stopper, watchdog } = attempt;
  let result: unknown;
  let failure: { readonly error: unknown } | undefined;
  try {
    if (stopper.abandoned) stopper.throwIfStopped();
    const input = work.input(attempt.number);
    const probe = attempt.graph.run.session?.thread.shared.probe;
    result = probe
      ? probe.around(attempt, () => callAs(attempt, work.code, input))
      : callAs(attempt, work.code, input);
    if (isThenable(result)) result = await stopper.race(result);
  } catch (error) {
    failure = { error };
  }
  // Branches of the code that run side by side get the chance to ask their questions too.
  if (attempt.halt) await nextTurn();
  if (attempt.calls) failure = await attempt.calls.windDown(failure);
  attempt.ended = true;
  if (watchdog) {
    watchdog.check();
    stopper.dispose();
    if (stopper.abandoned && !attempt.job.stopper.abandoned) throw stopper.stopped?.reason;
  }
  if (attempt.halt) {
    attempt.closeJournal();
    throw new Halted(attempt.halt);
  }
  if (attempt.commands) {
    const { caller } = attempt.job;
    if (caller === undefined) return attempt.commands;
    caller.commands = [...(caller.commands ?? []), ...attempt.commands];
    throw new Halted("drained");
  }
  if (failure) throw failure.error;
  return result;
}
