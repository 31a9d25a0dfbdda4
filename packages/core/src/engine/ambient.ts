import type { Attempt } from "./attempt.ts";

interface Storage {
  run<Result, Args extends unknown[]>(
    attempt: Attempt | undefined,
    body: (...args: Args) => Result,
    ...args: Args
  ): Result;
  getStore(): Attempt | undefined;
}

type Platform = { AsyncLocalStorage?: new () => Storage };

// Looked up, not imported, so that the package also loads in browsers and edge runtimes.
const { AsyncLocalStorage } = (globalThis.process?.getBuiltinModule?.("node:async_hooks") ??
  globalThis) as Platform;
const storage: Storage = AsyncLocalStorage ? new AsyncLocalStorage() : untilFirstAwait();

/** Without the platform's help, code is known by its attempt only for as long as it runs without a break. */
function untilFirstAwait(): Storage {
  let current: Attempt | undefined;
  return {
    getStore: () => current,
    run(attempt, body, ...args) {
      const outer = current;
      current = attempt;
      try {
        return body(...args);
      } finally {
        current = outer;
      }
    },
  };
}

/** The attempt whose code is running, where that can be told. */
export function currentAttempt(): Attempt | undefined {
  return storage.getStore();
}

/** Calls the user's code, with its attempt as the ambient one. */
export function callAs(
  attempt: Attempt,
  code: (input: never, runtime: never) => unknown,
  input: unknown,
): unknown {
  return storage.run(attempt, code, input as never, attempt.runtime as never);
}

/** Runs code that a node may have set going, but that is no part of that node. */
export function outsideAttempts<Result>(code: () => Result): Result {
  return storage.run(undefined, code);
}
