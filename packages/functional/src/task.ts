import {
  type CachePolicy,
  GraphError,
  type Limit,
  type RetryPolicy,
  type Runtime,
  type Timeout,
  type UndoneCall,
} from "@perdure/core";
import {
  CACHE_POLICY,
  callTask,
  FUNCTION,
  LIMIT,
  type OptionRules,
  RETRY_POLICY,
  registerUndo,
  type TaskDefinition,
  TIMEOUT,
  type Undo,
} from "@perdure/core/extend";
import { NAME, readDefinition } from "./definition.ts";

export interface TaskOptions<Args extends unknown[] = never, Result = never> {
  /** Its calls are recorded under this, so it must stay the same while threads are under way. */
  readonly name: string;
  /**
   * What identifies a call within its caller, such as an order's id. Calls with one key are one call. Without
   * it, calls are told apart by their order and, if they are under way together, by their arguments.
   */
  readonly key?: ((...args: Args) => string | number) | undefined;
  readonly retry?: RetryPolicy | undefined;
  /** For each attempt. */
  readonly timeout?: Timeout | undefined;
  readonly cachePolicy?: CachePolicy<Args> | boolean | undefined;
  /** A limit on concurrency or rate, from `createLimit` of `@perdure/durable`. Each attempt waits for its turn. */
  readonly limit?: Limit | undefined;
  /**
   * Undoes a call, if its background run fails for good or is cancelled. It may run more than once, and for a call
   * that never acted. The call's arguments are then stored, so they must be storable.
   */
  readonly undo?: ((call: UndoneCall<Args, Result>) => unknown) | undefined;
}

/** A function whose result is committed before it is returned, and replayed when its caller runs again. */
export interface Task<Args extends unknown[], Result> {
  (...args: Args): Promise<Result>;
  /** The task as called by the owner of `runtime`, for platforms with no `AsyncLocalStorage`. */
  with(runtime: Runtime<unknown, unknown>): (...args: Args) => Promise<Result>;
}

const RULES: OptionRules<TaskOptions> = {
  name: NAME,
  key: FUNCTION,
  retry: RETRY_POLICY,
  timeout: TIMEOUT,
  cachePolicy: CACHE_POLICY,
  limit: LIMIT,
  undo: FUNCTION,
};

/**
 * Makes a function durable. Call it in an entrypoint, a graph's node or another task. Inside it, `getConfig()`
 * gives its own runtime, with its own `signal` and `idempotencyKey`.
 *
 * @example
 * const pay = task({ name: "pay", retry: {} }, (cents: number) => provider.pay(cents, getConfig().idempotencyKey));
 */
export function task<Args extends unknown[], Result>(
  nameOrOptions: string | NoInfer<TaskOptions<Args, Awaited<Result>>>,
  body: (...args: Args) => Result,
): Task<Args, Awaited<Result>> {
  const { name, key, retry, timeout, cachePolicy, limit, undo } = readDefinition(
    "task()",
    nameOrOptions,
    RULES,
    body,
  );
  if (undo && cachePolicy) {
    throw new GraphError(
      "INVALID_OPTION",
      `The task ${JSON.stringify(name)} cannot have both undo and a cachePolicy, as a cached result may be one that was undone.`,
      { node: name },
    );
  }
  const definition: TaskDefinition = {
    name,
    timeout,
    retryPolicy: retry,
    cachePolicy,
    limit,
    undo: undo as Undo | undefined,
    source: body,
    run: (args) => body(...(args as Args)),
  };
  if (definition.undo) registerUndo(name, definition.undo);
  const keyOf = (args: Args): string | undefined => {
    const made: unknown = key?.(...args);
    if (key === undefined || typeof made === "string") return made as string | undefined;
    if (Number.isFinite(made)) return String(made);
    throw new GraphError(
      "INVALID_OPTION",
      `The key of the task ${JSON.stringify(name)} must be a string or a number, not ${String(made)}.`,
      { node: name },
    );
  };
  const callFrom =
    (runtime: Runtime<unknown, unknown> | undefined) =>
    (...args: Args): Promise<Awaited<Result>> =>
      callTask(definition, args, keyOf(args), runtime) as Promise<Awaited<Result>>;
  return Object.assign(callFrom(undefined), { with: callFrom });
}
