import { GraphError } from "@perdure/core";
import { quote } from "@perdure/core/extend";
import { Cron } from "croner";
import type { Order } from "../storage/entries.ts";

/* A schedule is a thread of its own, whose wake time is its next tick. So one worker at a time has it, and none need be up. */

/** The graph in the header of such a thread. */
export const SCHEDULE_GRAPH = "__perdure_schedule__";
export const SCHEDULE_KEY = "schedule";

export function scheduleThreadId(name: string): string {
  return `${SCHEDULE_GRAPH}/${name}`;
}

export interface Schedule {
  readonly name: string;
  readonly cron: string;
  readonly timeZone: string;
  readonly threadId?: string | undefined;
  readonly priority?: number | undefined;
  readonly run: Pick<Order, "graph" | "version" | "input" | "config">;
}

/** The first tick after a time, or `null` if there is none. */
export function nextTick(
  { cron, timeZone }: Pick<Schedule, "cron" | "timeZone">,
  after: number,
): number | null {
  try {
    return new Cron(cron, { timezone: timeZone }).nextRun(new Date(after))?.getTime() ?? null;
  } catch (cause) {
    throw new GraphError(
      "INVALID_OPTION",
      `${quote(cron)} in the time zone ${quote(timeZone)} is no schedule: ${(cause as Error).message} Give five or six cron fields, and a zone such as "Europe/Paris".`,
      { cause },
    );
  }
}
