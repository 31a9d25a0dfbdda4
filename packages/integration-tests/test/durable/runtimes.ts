import { createRuntime } from "@perdure/durable";
import { afterEach, expect, onTestFinished } from "vitest";
import { backends } from "../support/backends.js";
import { onBackend, onEachSaver, onEachSharedSaver } from "../support/savers.ts";

/** Short enough for a test to wait out. */
const QUICK = { pollMs: 50, leaseMs: 1000, hookRetryMs: 200 };

/**
 * Defines a suite once for each saver. `define` gets `{ open, client, worker, errors }`: `await client(options)` makes
 * a runtime on a saver of its own, as another process would have, and `await worker(options)` one that takes runs.
 * What they report to `onError` is in `errors`, and fails the test unless it is taken out.
 */
export function onEachRuntime(title, define) {
  onEachSaver(title, (open, locate) => withRuntimes(open, locate, define));
}

/** As `onEachRuntime`, for storages that processes can share. */
export function onEachSharedRuntime(title, define) {
  onEachSharedSaver(title, (open, locate) => withRuntimes(open, locate, define));
}

/** As `onEachRuntime`, on one saver: by default the memory saver, whose clock `skip` can move. */
export function onOneRuntime(title, define, name = "memory") {
  const backend = backends.find((each) => each.name === name);
  onBackend(backend, title, (open, locate) => withRuntimes(open, locate, define));
}

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

/** Moves `Date.now()` on until the test ends. It keeps running. */
export function skip(ms) {
  const before = Date.now;
  Date.now = () => before() + ms;
  onTestFinished(() => {
    Date.now = before;
  });
}

/** `expect.poll`, with the patience that a busy machine needs. */
export function eventually(look) {
  return expect.poll(look, { timeout: 15_000, interval: 20 });
}

/** Waits until the run has this status. */
export function reaches(run, status) {
  return eventually(() => run.status()).toMatchObject({ status });
}

/** The runs on all the pages of a listing. */
export async function allRuns(runtime, options) {
  const { runs, cursor } = await runtime.listRuns(options);
  return cursor === undefined ? runs : [...runs, ...(await allRuns(runtime, { ...options, cursor }))];
}

function withRuntimes(open, locate, define) {
  const [runtimes, errors] = [[], []];
  // Hooks run in reverse, so this comes before the savers are closed.
  afterEach(async () => {
    await Promise.all(runtimes.map((runtime) => runtime.stop({ timeoutMs: 0 })));
    runtimes.length = 0;
    expect(errors.splice(0)).toEqual([]);
  });
  const client = async (options) => {
    const checkpointer = options.checkpointer ?? (await open());
    const runtime = createRuntime({
      ...QUICK,
      // Work that the end of one test cuts off must not fail the next.
      onError: (error) => runtimes.includes(runtime) && errors.push(error),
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
  define({ open, client, worker, errors, locate });
}
