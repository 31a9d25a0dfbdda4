import type { Attempt } from "./attempt.ts";

interface Storage {
  run<Result, Args extends unknown[]>(
    attempt: Attempt,
    body: (...args: Args) => Result,
    ...args: Args
  ): Result;
  getStore(): Attempt | undefined;
}

type Platform = { AsyncLocalStorage?: new () => Storage };

// Looked up, not imported, so that the package also loads in browsers and edge runtimes.
const { AsyncLocalStorage } = (globalThis.process?.getBuiltinModule?.("node:async_hooks") ??
  globalThis) as Platform;
const storage = AsyncLocalStorage && new AsyncLocalStorage();

/** The node attempt whose code is running, where the platform can tell. */
export function currentAttempt(): Attempt | undefined {
  return storage?.getStore();
}

/** Calls a node or a router, with its attempt as the ambient one. */
export function callAs(
  attempt: Attempt,
  code: (input: never, runtime: never) => unknown,
  input: unknown,
): unknown {
  const runtime = attempt.runtime as never;
  return storage ? storage.run(attempt, code, input as never, runtime) : code(input as never, runtime);
}
