import { nodeNamed, type Plan } from "../graph/plan.ts";
import type { StoredOptions } from "../log/records.ts";
import { type Breakpoints, DEFAULT_RECURSION_LIMIT } from "./run-config.ts";
import { isDispatch, type Target, type Task } from "./task.ts";

/** What stops a run before its graph does. */
export interface Brakes {
  readonly recursionLimit: number;
  readonly interruptBefore: Breakpoints | undefined;
  readonly interruptAfter: Breakpoints | undefined;
}

export const NO_BREAKPOINTS: Brakes = {
  recursionLimit: DEFAULT_RECURSION_LIMIT,
  interruptBefore: undefined,
  interruptAfter: undefined,
};

/** The brakes of `base`, with those that `given` sets in their place. */
export function withBrakes(
  plan: Plan,
  base: Brakes,
  given: { readonly [Name in keyof Brakes]?: Brakes[Name] | undefined },
): Brakes {
  for (const option of ["interruptBefore", "interruptAfter"] as const) {
    const names = given[option];
    if (names !== undefined && names !== "*")
      for (const name of names) nodeNamed(plan.nodes, name, `${option} names`);
  }
  return {
    recursionLimit: given.recursionLimit ?? base.recursionLimit,
    interruptBefore: given.interruptBefore ?? base.interruptBefore,
    interruptAfter: given.interruptAfter ?? base.interruptAfter,
  };
}

export function toStoredOptions({ recursionLimit, interruptBefore, interruptAfter }: Brakes): StoredOptions {
  return {
    recursionLimit: recursionLimit === Infinity ? null : recursionLimit,
    interruptBefore,
    interruptAfter,
  };
}

export function fromStoredOptions({
  recursionLimit,
  interruptBefore,
  interruptAfter,
}: StoredOptions): Brakes {
  return { recursionLimit: recursionLimit ?? Infinity, interruptBefore, interruptAfter };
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
      next.some((target) => covers(interruptBefore, (isDispatch(target) ? target.node : target).name)))
  );
}

function covers(breakpoints: Breakpoints, name: string): boolean {
  return breakpoints === "*" || breakpoints.includes(name);
}
