import type { Pool } from "pg";

/** An error on an idle connection only means that the pool drops it. With no listener, it would end the process. */
export function ignoreError(): void {}

const guards = new WeakMap<Pool, number>();

/**
 * Listens for a pool's errors until the function that it returns is called. All who share a pool share one
 * listener, or Node would warn of a leak from the eleventh on.
 */
export function guardPool(pool: Pool): () => void {
  const change = (by: number): number => {
    const count = (guards.get(pool) ?? 0) + by;
    guards.set(pool, count);
    return count;
  };
  if (change(1) === 1) pool.on("error", ignoreError);
  return () => {
    if (change(-1) === 0) pool.off("error", ignoreError);
  };
}
