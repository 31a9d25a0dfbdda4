import { createRuntime } from "@perdure/durable";
import { afterEach, expect } from "vitest";
import { onEachSaver } from "../support/savers.ts";

/** Short enough for a test to wait out. */
const QUICK = { pollMs: 50, leaseMs: 1000, hookRetryMs: 200 };

/**
 * Defines a suite once for each saver. `define` gets `{ open, client, worker, errors }`: `await client(options)` makes
 * a runtime on a saver of its own, as another process would have, and `await worker(options)` one that takes runs.
 * What they report to `onError` is in `errors`, and fails the test unless it is taken out.
 */
export function onEachRuntime(title, define) {
  onEachSaver(title, (open) => {
    const [runtimes, errors] = [[], []];
    // Hooks run in reverse, so this comes before the savers are closed.
    afterEach(async () => {
      await Promise.all(runtimes.splice(0).map((runtime) => runtime.stop({ timeoutMs: 0 })));
      expect(errors.splice(0)).toEqual([]);
    });
    const client = async (options) => {
      const checkpointer = options.checkpointer ?? (await open());
      const runtime = createRuntime({
        ...QUICK,
        onError: (error) => errors.push(error),
        ...options,
        checkpointer,
      });
      runtimes.push(runtime);
      return runtime;
    };
    const worker = async (options) => {
      const runtime = await client(options);
      await runtime.work();
      return runtime;
    };
    define({ open, client, worker, errors });
  });
}
