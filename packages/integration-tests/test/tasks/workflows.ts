import { getConfig } from "@perdure/core";
import { entrypoint, task } from "@perdure/functional";
import { expect } from "vitest";
import { rejection } from "../support/async.ts";
import { thread } from "../support/graphs.ts";
import { crashable, SHORT_LEASE_MS } from "../support/storage.ts";

/** A task that lists the arguments of its `runs`, and their idempotency `keys`. */
export function spiedTask(nameOrOptions, body = (value) => value) {
  const [runs, keys] = [[], []];
  const made = task(nameOrOptions, (...args) => {
    runs.push(args.length === 1 ? args[0] : args);
    keys.push(getConfig().idempotencyKey);
    return body(...args);
  });
  return Object.assign(made, { runs, keys });
}

/**
 * An entrypoint that is defined anew, on another saver, for each call, so that the log is all that its calls
 * share. The body's third argument counts its runs from 1, and its fourth makes the process seem to die.
 */
export function workflow(open, body, options = {}) {
  let runs = 0;
  const define = (checkpointer, more, crash) =>
    entrypoint({ name: "main", checkpointer, ...options, ...more }, (input, runtime) =>
      body(input, runtime, ++runs, crash),
    );
  const fresh = async () => define(await open(), {}, () => {});
  return {
    fresh,
    invoke: async (input, config = thread) => (await fresh()).invoke(input, config),
    stream: async (input, config = thread) => (await fresh()).stream(input, config),
    getState: async (config = thread) => (await fresh()).getState(config),
    async invokeAndCrash(input, config = thread) {
      const { saver, crash } = crashable(await open());
      const error = await rejection(define(saver, { leaseMs: SHORT_LEASE_MS }, crash).invoke(input, config));
      expect(error.code).toBe("STORAGE_CLOSED");
    },
  };
}

/** The values of a paused result's questions. */
export function questionsOf(result) {
  return result.__interrupt__.map(({ value }) => value);
}

/** Lets the event loop turn a few times, so that whatever was about to happen has. */
export async function turns(count = 5) {
  for (let turn = 0; turn < count; turn++) await new Promise(setImmediate);
}
