export { type CopyOptions, copyThread } from "./retention/copy-thread.ts";
export { deleteThread } from "./retention/delete-thread.ts";
export { type ExpireOptions, expireThreads } from "./retention/expire-threads.ts";
export type { WaitOptions } from "./retention/hold-thread.ts";
export {
  type ListOptions,
  listThreads,
  type ThreadFilter,
  type ThreadList,
} from "./retention/list-threads.ts";
export { type PruneOptions, pruneThread, pruneThreads } from "./retention/prune-thread.ts";
export type { SweepReport } from "./retention/sweep.ts";
export {
  getThread,
  type MetadataChange,
  setThreadMetadata,
  type ThreadInfo,
} from "./retention/thread-info.ts";
