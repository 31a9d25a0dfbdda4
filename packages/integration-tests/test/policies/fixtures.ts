import { START, StateGraph } from "@perdure/core";
import { afterEach, beforeEach, vi } from "vitest";
import { State } from "../support/graphs.ts";

/** A graph of one node, named `node`, with these policies. The last argument is `compile`'s, and `state`. */
export function single(action, policies, { state = State, ...options } = {}) {
  return new StateGraph(state).addNode("node", action, policies).addEdge(START, "node").compile(options);
}

/** Work that never ends, and ignores its signal. */
export const never = () => new Promise(() => {});

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Lets the event loop turn a few times, so that whatever was about to happen has. */
export async function turns(count = 10) {
  for (let turn = 0; turn < count; turn++) await new Promise(setImmediate);
}

/** Gives each test of the suite clocks and timers that stand still until it moves them. */
export function useVirtualTime() {
  const toFake = ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"];
  beforeEach(() => void vi.useFakeTimers({ toFake, now: new Date("2030-01-01T00:00:00Z") }));
  afterEach(() => void vi.useRealTimers());
}

/** Settles as `promise` does, jumping to the next timer whenever nothing else is left to do. For work with no I/O. */
export async function fastForward(promise) {
  let settled = false;
  const note = () => {
    settled = true;
  };
  promise.then(note, note);
  for (await turns(); !settled; await turns()) await vi.advanceTimersToNextTimerAsync();
  return promise;
}
