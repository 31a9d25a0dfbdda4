import { interrupt } from "@perdure/core";
import { vi } from "vitest";
import { collect } from "../support/async.ts";
import { chain, thread } from "../support/graphs.ts";

/** Runs a child on an empty log and returns its output, so that the caller's log gains just the child's entries. */
const calling = (run) => (child) => (_, runtime) => run(child, { log: [] }, runtime);

/** The ways to make a node of a child graph. With each, the parent's `log` gains what the child appends. */
export const WAYS = {
  "as a node": (child) => child,
  ambiently: calling((child, input) => child.invoke(input)),
  "with the runtime": calling((child, input, runtime) => child.invoke(input, runtime)),
  "with a spread runtime": calling((child, input, runtime) =>
    child.invoke(input, { ...runtime, tags: ["own"] }),
  ),
  "through its own stream": calling(async (child, input, runtime) =>
    (await collect(child.stream(input, { ...runtime, streamMode: "values" }))).at(-1),
  ),
};

/** Each way at each depth, as `[way, depth]`. */
export const NESTINGS = Object.keys(WAYS).flatMap((way) => [1, 3].map((depth) => [way, depth]));

/** A graph with `leaf` so many levels below it. Each level is one node, `sub`. */
export function nest(leaf, way, depth, options) {
  const child = depth > 1 ? nest(leaf, way, depth - 1) : leaf;
  return chain({ sub: WAYS[way](child) }, options);
}

/** The snapshot of the deepest subgraph that is under way in the thread. */
export async function innermost(graph, config = thread) {
  let snapshot = await graph.getState(config, { subgraphs: true });
  for (;;) {
    const child = snapshot.tasks.find(({ state }) => state?.values)?.state;
    if (child === undefined) return snapshot;
    snapshot = child;
  }
}

/** The config that names the graph of a snapshot, and no checkpoint. */
export function latestOf({ config: { configurable } }) {
  return { configurable: { thread_id: configurable.thread_id, checkpoint_ns: configurable.checkpoint_ns } };
}

/** A namespace without its task ids. */
export function namesOf(namespace) {
  return namespace.map((part) => part.split(":")[0]);
}

/** A spy node that appends `entry` to `log`. */
export function spy(entry) {
  return vi.fn(() => ({ log: [entry] }));
}

/** A spy node that asks `question`, and appends it to `log` with its answer. */
export function asks(question, options) {
  return vi.fn(() => ({ log: [`${question}: ${interrupt(question, options)}`] }));
}
