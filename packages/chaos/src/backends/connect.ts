import { inspect } from "node:util";
import type { Saver } from "@perdure/checkpoint";
import { createRuntime, type DurableRuntime, InProcessDispatcher } from "@perdure/durable";
import { BullMQDispatcher } from "@perdure/queue-bullmq";
import { Dice } from "../dice.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { lossy } from "../seams/lossy-dispatcher.ts";
import { unfence } from "../seams/unfence.ts";
import { type Watcher, watchSaver } from "../seams/watch-saver.ts";
import { buildGraphs } from "../workload/graphs.ts";
import { buildHooks } from "../workload/hooks.ts";
import type { Tenure } from "../workload/steps.ts";
import { STORAGES, type StorageName } from "./storages.ts";

export const LEASE_MS = 1000;
export const POLL_MS = 250;

/** All that a process needs in order to take part. */
export interface Site {
  readonly seed: number;
  readonly storage: StorageName;
  readonly url: string;
  /** BullMQ's server. With none, the dispatcher is the in-process one. */
  readonly queueUrl: string | undefined;
  readonly ledgerPath: string;
  readonly fenced: boolean;
}

export interface Connection {
  readonly runtime: DurableRuntime;
  /** With nothing wrapped around it. */
  readonly saver: Saver;
  close(): Promise<void>;
}

/** A runtime as a user would make it, but for its short lease and the wrappers around its saver and dispatcher. */
export async function connect(site: Site, ledger: Ledger, passing?: Watcher["passing"]): Promise<Connection> {
  const { open, table } = STORAGES[site.storage];
  const saver = await open(site.url);
  const leases = new Map<string, string>();
  const checkpointer = watchSaver(site.fenced ? saver : unfence(saver, LEASE_MS), ledger, {
    claimed: (threadId, lease) => leases.set(threadId, lease),
    passing,
  });
  const dice = new Dice(site.seed, ledger.name);
  const dispatcher = site.queueUrl
    ? new BullMQDispatcher(site.queueUrl)
    : new InProcessDispatcher(checkpointer);
  const runtime = createRuntime({
    graphs: buildGraphs(ledger, dice, table),
    hooks: buildHooks(ledger, dice),
    checkpointer,
    dispatcher: lossy(dispatcher, dice, ledger),
    // It is asked for after each claim, so code that outlives its lease still names that one.
    context: ({ threadId }): Tenure => ({ lease: leases.get(threadId) as string }),
    onError: (error, thread) => ledger.note("reported", { error: inspect(error).slice(0, 600), thread }),
    leaseMs: LEASE_MS,
    pollMs: POLL_MS,
    hookRetryMs: LEASE_MS,
  });
  return { runtime, saver, close: () => runtime.stop().then(() => saver.end()) };
}
