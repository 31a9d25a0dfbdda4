/**
 * The hash tag of each shard. Their slots lie one in the middle of each sixteenth of a cluster's, so that they
 * spread evenly over its masters. Stored keys depend on these and on `shardOf`.
 */
export const SHARD_TAGS: readonly string[] = "u0 qp dj wz d2 pv uh iy ly h9 uv q6 9s qn dt ha".split(" ");

/** The shard that holds a thread or carries a channel: the top four bits of the name's FNV-1a hash, mixed. */
export function shardOf(name: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  return Math.imul(hash ^ (hash >>> 16), 0x9e3779b1) >>> 28;
}
