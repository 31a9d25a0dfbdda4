import { createHash } from "node:crypto";
import { encodeText } from "@perdure/checkpoint";
import type { DispatchJob } from "@perdure/durable";
import type { JobsOptions } from "bullmq";

export interface JobData {
  /** Encoded, as Postgres keeps no NUL and no half of a surrogate pair in JSON. */
  readonly threadId: string;
  readonly swept: boolean;
}

const digest = (text: string): string =>
  createHash("sha256").update(encodeText(text)).digest("hex").slice(0, 32);

/** Each graph has a queue, so that only workers that know it take its jobs. */
export function queueNameOf(graph: string | null): string {
  return graph === null ? "any" : `${graph.slice(0, 32).replace(/\W/g, "_")}-${digest(graph)}`;
}

/** BullMQ drops a job whose id is in the queue, so a thread waits there once, in its first place. */
export function jobIdOf(threadId: string): string {
  return `t${digest(threadId)}`;
}

export function toBullJob(job: DispatchJob): { name: string; data: JobData; opts: JobsOptions } {
  return {
    name: "thread",
    data: { threadId: encodeText(job.threadId), swept: job.swept ?? false },
    opts: { jobId: jobIdOf(job.threadId), priority: job.priority ?? 0, removeOnComplete: true },
  };
}
