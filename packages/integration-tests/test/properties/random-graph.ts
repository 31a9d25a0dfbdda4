import { Annotation, Command, END, interrupt, Overwrite, Send, START, StateGraph } from "@perdure/core";
import { CROSSING } from "./graph-spec.ts";
import { EDITS, PAYLOADS, SHARED } from "./random-data.ts";
import { taskStyles, turn } from "./random-tasks.ts";

function stateOf(nodes, place) {
  const keys = { tick: Annotation({ reducer: (sum, one) => sum + one, default: () => 0 }) };
  if (place === "") keys.inputs = Annotation({ default: () => 0 });
  for (const [key, [reducer, initial]] of Object.entries(SHARED)) {
    if (place === "" || CROSSING.includes(key)) keys[key] = Annotation({ reducer, default: initial });
  }
  for (const at of nodes.keys()) keys[`own${place}${at}`] = Annotation({ default: () => [] });
  return Annotation.Root(keys);
}

/**
 * Builds a graph whose every choice follows from its spec and the step's number, so that it does the same each
 * time. Every task adds to `tick`, which therefore names the state at each checkpoint.
 */
export function buildGraph({ nodes, lastStep, breakpoint, join }, checkpointer, watch, place = "") {
  const name = (at) => `n${at % nodes.length}`;
  const builder = new StateGraph(stateOf(nodes, place));
  const styles = taskStyles(watch);

  nodes.forEach((spec, at) => {
    const own = `own${place}${at}`;
    const child = spec.child && buildGraph(spec.child, spec.child.kept ?? undefined, watch, `${place}${at}_`);
    // Other nodes' lists may be in the middle of an in-place change.
    const pick = (state) =>
      Object.fromEntries(Object.entries(state).filter(([key]) => !key.startsWith("own") || key === own));
    const routes = (state, step) => {
      if (step % 8 >= lastStep) return [END];
      const carried = {
        item: { items: [PAYLOADS[spec.payload]("sent")] },
        own: { items: state[own] },
        state: { ...pick(state), items: [] },
      };
      const sends = Array.from(
        { length: spec.sends },
        (_, n) => new Send("worker", { ...carried[spec.carries], n }),
      );
      return [...spec.targets.filter((_, nth) => (step + nth) % 3 > 0).map(name), name(at + 1), ...sends];
    };

    const action = async (state, runtime) => {
      watch.ran(runtime.idempotencyKey);
      const step = runtime.metadata.langgraph_step;
      const learnt = [await styles[spec.tasks]?.(`${own}/${step}`), (await child?.invoke(pick(state)))?.tick];
      for (let nth = 0; nth < (step % 2 === 0 ? spec.questions : 0); nth++)
        learnt.push(interrupt({ own, step, nth }));
      for (let n = 0; n < spec.turns; n++) await turn();
      if (spec.trouble === "handled" || (spec.trouble && runtime.executionInfo.nodeAttempt === 1))
        throw new Error("Trouble.");

      const item = () => PAYLOADS[(spec.payload + step) % PAYLOADS.length](`${own}/${step}/${learnt}`);
      const update = { tick: 1 };
      for (const key of spec.writes) update[key] = SHARED[key][2](item(), at + step);
      if (spec.overwrites && at === 0 && step % 4 === 3 && place === "")
        update.concat = new Overwrite([item()]);
      for (const edit of spec.edits) update[own] = EDITS[edit](update[own] ?? state[own], item(), step);
      if (spec.steering === "parent") return new Command({ graph: Command.PARENT, update });
      return spec.steering === "command" ? new Command({ update, goto: routes(state, step) }) : update;
    };
    builder.addNode(name(at), spec.child?.called === "as a node" ? child : action, {
      defer: spec.defer ?? undefined,
      retryPolicy: spec.trouble ? { maxAttempts: 2, initialInterval: 0 } : undefined,
      errorHandler: spec.trouble ? (_state, { error }) => ({ tick: 1, prose: error.message }) : undefined,
    });
    if (spec.steering === "edge" && at + 1 < nodes.length) builder.addEdge(name(at), name(at + 1));
    else if (spec.steering !== "command") {
      builder.addConditionalEdges(name(at), (state, runtime) =>
        routes(state, runtime.metadata.langgraph_step),
      );
    }
  });

  builder.addNode("worker", async (args, runtime) => {
    watch.ran(runtime.idempotencyKey);
    if (args.n === 1) await turn();
    args.items.push("the task's own copy");
    return {
      tick: 1,
      concat: [{ n: args.n, first: args.items[0], count: args.items.length, seen: args.push?.length }],
    };
  });
  builder.addNode("joined", () => ({ tick: 1, prose: "joined" }));
  if (join) builder.addEdge([name(0), name(1)], "joined");
  builder.addConditionalEdges(START, () => [name(0), END]);
  return builder.compile({ checkpointer, interruptBefore: breakpoint === null ? [] : [name(breakpoint)] });
}
