import type { Plan, PlanKey } from "../graph/plan.ts";
import { copyValue, defineLazyField } from "../values/copy-value.ts";
import { setField } from "../values/plain-kinds.ts";
import { isPlainObject } from "../values/value-kinds.ts";

/** Stands for a key that has no value, since `undefined` is one. */
export const ABSENT: unique symbol = Symbol("absent");

/** A graph's state, by the index of each key in the plan. */
export type StateValues = unknown[];

/** A state as users see it. */
export type StateObject = Record<string, unknown>;

const WIDE = 200;

export function toObject(keys: readonly PlanKey[], values: StateValues): StateObject {
  // V8 makes an object with no prototype a hash table, which takes hundreds of keys far sooner than a shape does.
  const wide = keys.length > WIDE;
  const state: StateObject = wide ? Object.create(null) : {};
  for (const key of keys) {
    const value = values[key.index];
    if (value !== ABSENT) state[key.name] = value;
  }
  return wide ? Object.setPrototypeOf(state, Object.prototype) : state;
}

/** Gives each absent key its default, and returns those keys. Synchronous unless a schema is not. */
export function fillDefaults(plan: Plan, values: StateValues): PlanKey[] | Promise<PlanKey[]> {
  const filled: PlanKey[] = [];
  let later: Promise<void>[] | undefined;
  for (const key of plan.keys) {
    if (key.initial === undefined || values[key.index] !== ABSENT) continue;
    const fill = (value: unknown): void => {
      if (value === undefined) return;
      // A factory may hand out one object again and again.
      values[key.index] = key.untracked ? value : copyValue(value);
      filled.push(key);
    };
    const value = key.initial();
    if (value instanceof Promise && key.valueSchema) {
      later ??= [];
      later.push(value.then(fill));
    } else fill(value);
  }
  return later ? Promise.all(later).then(() => filled) : filled;
}

/** Fields with more parts than this are copied only if they are read. */
const SMALL = 32;

/** A `Send`'s arguments as a task's own, so that a thousand tasks can be sent one large value for little. */
export function privateInput(args: unknown): unknown {
  if (!isPlainObject(args)) return copyValue(args);
  const input: StateObject = {};
  for (const key of Object.keys(args)) {
    const value = args[key];
    if (remainder(value, SMALL) >= 0) setField(input, key, copyValue(value));
    else defineLazyField(input, key, () => copyValue(value));
  }
  return input;
}

/** What is left of a budget after counting a value's parts; negative as soon as it runs out. */
function remainder(value: unknown, budget: number): number {
  if (typeof value !== "object" || value === null) return budget - 1;
  if (value instanceof Map || value instanceof Set) return -1;
  let left = budget - 1;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && left >= 0; at++) left = remainder(value[at], left);
  } else if (isPlainObject(value)) {
    for (const key in value) {
      if (left < 0) break;
      left = remainder(value[key], left);
    }
  }
  return left;
}
