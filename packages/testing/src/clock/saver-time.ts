import type { Saver } from "@perdure/checkpoint";
import { TestingError } from "../testing-error.ts";

/** The earliest time after `since` at which a thread of the saver wakes, or `Infinity`. */
export async function nextWake(saver: Saver, since: number): Promise<number> {
  let earliest = Infinity;
  let cursor: string | undefined;
  do {
    const page = await saver.list({ limit: 500, cursor });
    for (const { wakeAt } of page.threads)
      if (wakeAt !== null && wakeAt > since) earliest = Math.min(earliest, wakeAt);
    ({ cursor } = page);
  } while (cursor !== undefined);
  return earliest;
}

/** Refuses a saver that reads a server's clock, on which moving `Date` would fire nothing. A claim alone leaves no trace. */
export async function assertFollowsDate(saver: Saver): Promise<void> {
  const lease = { threadId: `clock-${crypto.randomUUID()}`, token: crypto.randomUUID() };
  const flowing = Date.now;
  // A moment just past: nothing falls due for it, and no other clock shows it.
  const held = flowing() - 250;
  Date.now = (): number => held;
  const { now } = await saver.claim({ ...lease, leaseMs: 10_000 }).finally(() => {
    Date.now = flowing;
  });
  await saver.release({ ...lease, mailSeen: 0 });
  if (now === held) return;
  throw new TestingError(
    "CLOCK_UNAVAILABLE",
    "This saver goes by its server's clock, which cannot be moved. Use MemorySaver or SqliteSaver.",
  );
}
