import type { DispatchJob } from "@perdure/durable";
import { jobIdOf, toBullJob } from "./jobs.ts";
import type { GraphQueue, Link } from "./link.ts";
import type { RecentThreads } from "./recent-threads.ts";

/** Adds jobs of one graph to its queue. */
export async function addJobs(
  link: Link,
  graph: string | null,
  jobs: readonly DispatchJob[],
  recent: RecentThreads,
): Promise<void> {
  const queue = link.queue(graph);
  // Sweeps find a backlog again and again. Offering all of it each time would cost more than working it off, and
  // would put back the threads that were taken since the sweep read them.
  const news = jobs.filter((job) => !job.swept || !recent.has(job.threadId));
  const wanted = news.length < jobs.length && (await hasBacklog(queue)) ? news : jobs;
  const bullJobs = wanted.map(toBullJob);
  if (bullJobs.length >= link.smallestBulk) await queue.addBulk(bullJobs);
  else for (const { name, data, opts } of bullJobs) await queue.add(name, data, opts);
  for (const job of wanted) recent.add(job.threadId);
  await Promise.all(wanted.filter((job) => job.priority).map((job) => restorePriority(queue, job)));
}

async function hasBacklog(queue: GraphQueue): Promise<boolean> {
  return (await queue.getRanges(["waiting", "prioritized"], 0, 0)).length > 0;
}

/** A sweep knows no priority, and may have found the run between its being stored and dispatched. */
async function restorePriority(queue: GraphQueue, { threadId, priority = 0 }: DispatchJob): Promise<void> {
  const queued = await queue.getJob(jobIdOf(threadId));
  if (!queued?.data.swept || queued.priority) return;
  // This fails if a worker has taken the job meanwhile.
  await queued.changePriority({ priority }).catch(() => {});
}
