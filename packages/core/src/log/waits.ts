import { type Call, type Frame, HANDLER, isFinished, type Journal, type TaskProgress } from "./frame.ts";
import type { ThreadState } from "./thread-state.ts";

/** The entries of a job's journal that hold its wait for a time or a signal, and its wait to be tried again. */
export const WAIT = "wait";
export const RETRY = "retry";

/** What a run that has stopped in the middle of a step is waiting for. */
export interface Waits {
  /** The earliest time that one of its tasks waits for, or its deadline. */
  wakeAt: number | undefined;
  readonly signals: Set<string>;
  /** Whether any of it is for a person to end: a question, a breakpoint, or a task that has not begun. */
  onPerson: boolean;
}

export function waitsOf({ frame, run }: ThreadState): Waits {
  const waits: Waits = { wakeAt: undefined, signals: new Set(), onPerson: false };
  const wakeBy = (time: number | undefined): void => {
    if (time !== undefined) waits.wakeAt = Math.min(time, waits.wakeAt ?? time);
  };
  const visitFrame = ({ next, progress, held }: Frame): void => {
    for (let task = 0; task < next.length; task++) {
      const known = progress[task];
      if (known?.waiting) visit(known);
      else if (held || !isFinished(known)) waits.onPerson = true;
    }
  };
  const visit = ({ calls, child, handling }: Journal & Partial<Call & TaskProgress>): void => {
    for (const call of calls?.values() ?? []) {
      if (call.state !== "open" || (handling && call.id !== HANDLER)) continue;
      if (call.request) waits.onPerson = true;
      // A call that was woken and not made again waits for nothing any more.
      if (call.waiting === false) continue;
      if (call.signal !== undefined) waits.signals.add(call.signal);
      wakeBy(call.until);
      visit(call);
    }
    if (child) visitFrame(child);
  };
  if (frame) visitFrame(frame);
  // A breakpoint after a graph's last step leaves no task to show for it.
  if (waits.wakeAt === undefined && waits.signals.size === 0) waits.onPerson = true;
  if (run?.start.job !== undefined || !waits.onPerson) wakeBy(run?.start.options.deadline);
  return waits;
}
