import { setTimeout } from "node:timers/promises";
import { Annotation, START, StateGraph } from "@perdure/core";
import { sleep } from "@perdure/durable";
import { entrypoint } from "@perdure/functional";

const State = Annotation.Root({
  log: Annotation({ reducer: (all, more) => all.concat(more), default: () => [] }),
});

/** The graphs that the tests and their worker processes share. */
export function processGraphs({ checkpointer, middle, poison }) {
  const order = new StateGraph(State)
    .addSequence({
      first: () => ({ log: [process.pid] }),
      middle: async (_, runtime) => ({ log: [await middle(runtime)] }),
    })
    .addEdge(START, "first")
    .compile({ name: "order", checkpointer });
  return {
    order,
    nap: entrypoint("nap", (ms) => sleep(ms)),
    poison: entrypoint("poison", () => setTimeout(100).then(poison)),
    // Outlasts the poison, so that it dies with it whenever they share a process.
    neighbour: entrypoint("neighbour", () => setTimeout(400, "innocent")),
  };
}
