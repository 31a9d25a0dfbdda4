import { checkOptions, type OptionRule, requireAttempt, TIME_LEFT } from "@perdure/core/extend";
import { waitAsTask } from "./waiting.ts";

/** Giving the thread up and taking it again is not worth it for less. */
const LONGEST_IN_PLACE_MS = 1000;

const TIME: OptionRule = [
  (value) => (value instanceof Date ? !Number.isNaN(value.getTime()) : TIME_LEFT[0](value)),
  `a Date, or ${TIME_LEFT[1]}`,
];

/**
 * Waits so many milliseconds, or until a date, in a node, an entrypoint or a task. For more than a second the run stops
 * and holds no process. A worker wakes it, and the code runs again from its top, as after `interrupt()`.
 */
export async function sleep(time: number | Date): Promise<void> {
  checkOptions("sleep()", { time }, { time: TIME }, ["time"]);
  requireAttempt("sleep()");
  await waitAsTask("sleep()", time, undefined, async ({ attempt, session: { clock }, until, note }) => {
    if (until <= clock.now) return;
    note();
    if (until - clock.now > LONGEST_IN_PLACE_MS) attempt.suspend();
    await attempt.graph.run.commit();
    while (until > clock.now) {
      await attempt.stopper.wait(until - clock.now);
      attempt.stopper.throwIfStopped();
    }
  });
}
