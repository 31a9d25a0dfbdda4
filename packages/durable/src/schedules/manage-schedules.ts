import { GraphError } from "@perdure/core";
import {
  checkOptions,
  decode,
  type Invocation,
  isRecord,
  type OptionRule,
  patiently,
  quote,
  type Session,
  Stopper,
  TEXT,
  turnAhead,
} from "@perdure/core/extend";
import { deleteThread } from "@perdure/core/retention";
import { prepareRun, readThreadId, type StartOptions } from "../client/start-run.ts";
import type { Hub } from "../hub.ts";
import { parseEntry } from "../storage/entries.ts";
import { nextTick, SCHEDULE_GRAPH, SCHEDULE_KEY, type Schedule, scheduleThreadId } from "./schedule.ts";

/** Beside these, the options of each run. With no `threadId`, each has a new thread. */
export interface ScheduleOptions<Name extends string = string, Input = unknown>
  extends Omit<StartOptions, "key" | "delayMs" | "deadline"> {
  /** Five fields, or six with seconds first, or a nickname such as `"@daily"`. */
  readonly cron: string;
  /** An IANA name. By default `"UTC"`. */
  readonly timeZone?: string | undefined;
  readonly graph: Name;
  readonly input: Input;
}

export interface ScheduleInfo {
  readonly name: string;
  readonly cron: string;
  readonly timeZone: string;
  readonly graph: string;
  readonly input: unknown;
  readonly threadId: string | undefined;
  /** Absent once it has no tick left. */
  readonly nextAt: string | undefined;
}

const NAME: OptionRule = [
  (value) => typeof value === "string" && value !== "" && value.length <= 256,
  "a string of 1 to 256 characters",
];

/** Stores a schedule, in place of any of that name. If its times are as they were, a tick that is due stays due. */
export async function putSchedule(hub: Hub, name: string, options: ScheduleOptions): Promise<void> {
  checkOptions("schedule()", { name, options }, { name: NAME, options: [isRecord, "an object"] }, [
    "name",
    "options",
  ]);
  const { cron, timeZone = "UTC", graph, input, ...start } = options;
  checkOptions("schedule()", { cron, timeZone, graph }, { cron: TEXT, timeZone: TEXT, graph: TEXT }, [
    "cron",
    "graph",
  ]);
  const once = ["key", "delayMs", "deadline"].find((option) => option in start);
  if (once)
    throw new GraphError(
      "INVALID_OPTION",
      `The option ${quote(once)} is for one run, and schedule() does not take it.`,
    );
  if (nextTick({ cron, timeZone }, Date.now()) === null) {
    throw new GraphError(
      "INVALID_OPTION",
      `The schedule ${quote(cron)} would never fire. Check its day and month.`,
    );
  }
  const threadId = start.threadId === undefined ? undefined : readThreadId(start.threadId);
  const run = await prepareRun(hub, "schedule()", graph, input, start);
  const schedule: Schedule = { name, cron, timeZone, threadId, priority: start.priority, run };

  const call = { stopper: new Stopper(), config: {} } as Invocation;
  const session = await turnAhead(hub.address(scheduleThreadId(name)), call, () => {});
  try {
    const earlier = await readSchedule(session);
    const sameTimes = earlier?.cron === cron && earlier.timeZone === timeZone;
    if (JSON.stringify(earlier) !== JSON.stringify(schedule))
      session.stage(SCHEDULE_KEY, JSON.stringify(schedule));
    const wakeAt = sameTimes ? session.claimed.wakeAt : nextTick(schedule, session.clock.now);
    await session.leave({ status: "sleeping", graph: SCHEDULE_GRAPH, wakeAt });
  } catch (error) {
    await session.abandon();
    throw error;
  }
}

export async function readSchedule(session: Session): Promise<Schedule | undefined> {
  return parseEntry<Schedule>((await session.entries({ key: SCHEDULE_KEY, limit: 1 }))[0]);
}

export async function removeSchedule(hub: Hub, name: string): Promise<boolean> {
  checkOptions("unschedule()", { name }, { name: NAME }, ["name"]);
  return await deleteThread(hub.saver, scheduleThreadId(name), { waitMs: hub.settings.leaseMs * 3 });
}

export async function listSchedules(hub: Hub): Promise<ScheduleInfo[]> {
  const { threads } = await patiently(() => hub.saver.list({ graph: SCHEDULE_GRAPH, limit: Infinity }));
  const found = await Promise.all(
    threads.map(async ({ threadId: own, wakeAt }): Promise<ScheduleInfo[]> => {
      const entries = await hub.entries({ threadId: own, key: SCHEDULE_KEY, limit: 1 });
      return entries.map((entry) => {
        const { name, cron, timeZone, threadId, run } = parseEntry<Schedule>(entry);
        const nextAt = wakeAt === null ? undefined : new Date(wakeAt).toISOString();
        return { name, cron, timeZone, graph: run.graph, input: decode(run.input ?? null), threadId, nextAt };
      });
    }),
  );
  return found.flat();
}
