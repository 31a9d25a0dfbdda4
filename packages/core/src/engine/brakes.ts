import { DeadlineExceededError } from "../errors/graph-error.ts";
import { nodeNamed, type Plan } from "../graph/plan.ts";
import type { StoredOptions } from "../log/records.ts";
import type { RunConfig } from "./run-config.ts";
import type { Stopper } from "./stopper.ts";
import { nodeOfTarget, type Target, type Task } from "./task.ts";

/** What stops a run before its graph does. It is stored as it is, and JSON turns no limit into `null`. */
export type Brakes = Readonly<StoredOptions>;

export const DEFAULT_BRAKES: Brakes = { recursionLimit: 25 };

/** The brakes of `base`, with those that `given` sets in their place. */
export function withBrakes(plan: Plan, base: Brakes, given: Pick<RunConfig, keyof Brakes>): Brakes {
  for (const option of ["interruptBefore", "interruptAfter"] as const) {
    const names = given[option];
    if (names !== undefined && names !== "*")
      for (const name of names) nodeNamed(plan.nodes, name, `${option} names`);
  }
  return {
    recursionLimit: given.recursionLimit ?? base.recursionLimit,
    interruptBefore: given.interruptBefore ?? base.interruptBefore,
    interruptAfter: given.interruptAfter ?? base.interruptAfter,
    budget: given.budget ? { ...base.budget, ...given.budget } : base.budget,
    deadline: given.deadline === undefined ? base.deadline : Number(given.deadline),
  };
}

/** Whether the run pauses between the tasks that just ran and those that are next. */
export function atBreakpoint(
  { interruptBefore, interruptAfter }: Brakes,
  ran: readonly Task[],
  next: readonly Target[],
): boolean {
  return (
    (interruptAfter !== undefined && ran.some((task) => covers(interruptAfter, task.name))) ||
    (interruptBefore !== undefined &&
      next.some((target) => covers(interruptBefore, nodeOfTarget(target).name)))
  );
}

function covers(breakpoints: readonly string[] | "*", name: string): boolean {
  return breakpoints === "*" || breakpoints.includes(name);
}

export function stopAtDeadline(stopper: Stopper, deadline: number | undefined): void {
  if (deadline === undefined) return;
  stopper.stopAfter(
    () => deadline - Date.now(),
    () => new DeadlineExceededError(new Date(deadline)),
  );
}
