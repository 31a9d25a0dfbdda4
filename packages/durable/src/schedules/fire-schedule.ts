import { postOrder } from "../client/start-run.ts";
import { idFromKey } from "../storage/entries.ts";
import type { Visit } from "../worker/visit.ts";
import { readSchedule } from "./manage-schedules.ts";
import { nextTick } from "./schedule.ts";

/**
 * Queues the run of a tick that is due, and only then moves the wake time on. The run's id comes from the tick, so a
 * crash in between starts no second one. Of the ticks that passed with no worker up, this is the only one.
 */
export async function fireSchedule({ hub, session }: Visit): Promise<void> {
  const { wakeAt: tick, generation } = session.claimed;
  const schedule = tick !== null && tick <= session.clock.now ? await readSchedule(session) : undefined;
  if (schedule === undefined) return await session.leave(undefined);
  const id = await idFromKey("tick", generation, schedule.name, String(tick));
  await postOrder(
    hub,
    schedule.threadId ?? id,
    { id, ...schedule.run, createdAt: Date.now() },
    schedule.priority,
  );
  await session.leave({ wakeAt: nextTick(schedule, session.clock.now) });
}
