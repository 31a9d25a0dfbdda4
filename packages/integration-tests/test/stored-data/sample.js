import { Annotation, interrupt, START, StateGraph } from "@perdure/core";
import { encryptSaver } from "@perdure/core/encryption";
import { task } from "@perdure/functional";

/* The program whose threads are kept in the fixtures. It must go on fitting all of them. */

export const THREAD_IDS = ["order {42} \0 線", "pruned", "encrypted"];
export const INPUT = { log: ["input"], order: { at: new Date(0), items: new Map([["tea", 2n]]) } };
export const STORE_OPTIONS = {
  index: {
    dims: 2,
    embeddings: (texts) => texts.map((text) => (text === "tea" ? [3, 4] : [1, 0])),
    fields: ["likes"],
  },
};

export function saverFor(threadId, saver) {
  const keys = [{ id: "fixture", secret: new Uint8Array(32).fill(7) }];
  return threadId === "encrypted" ? encryptSaver(saver, { keys }) : saver;
}

/** Pauses in a subgraph, after a task whose result is `quote`. */
export function sampleGraph(checkpointer, quote) {
  const State = Annotation.Root({
    log: Annotation({ reducer: (all, more) => all.concat(more), default: () => [] }),
    order: Annotation,
  });
  const price = task("price", () => quote);
  const approval = new StateGraph(State)
    .addNode("approve", async () => {
      const amount = await price();
      return { log: [`${amount} ${interrupt({ amount })}`] };
    })
    .addEdge(START, "approve")
    .compile();
  return new StateGraph(State)
    .addSequence({ reserve: () => ({ log: ["reserved"] }), approval, ship: () => ({ log: ["shipped"] }) })
    .addEdge(START, "reserve")
    .compile({ checkpointer, name: "order" });
}
