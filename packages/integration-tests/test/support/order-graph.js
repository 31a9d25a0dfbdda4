import { Annotation, interrupt, START, StateGraph } from "@perdure/core";

const Order = Annotation.Root({
  log: Annotation({ reducer: (all, more) => all.concat(more), default: () => [] }),
  needsApproval: Annotation,
});

/** The graph that the tests and their child processes share. Each node awaits `onNode(name, runtime)` first. */
export function orderGraph(onNode, options) {
  const node = (name, entry = () => name) => [
    name,
    async (state, runtime) => {
      await onNode(name, runtime);
      return { log: [entry(state)] };
    },
  ];
  const approve = ({ needsApproval }) => (needsApproval ? interrupt("Approve?") : "approve");
  return new StateGraph(Order)
    .addSequence([node("reserve"), node("approve", approve), node("pay"), node("ship")])
    .addEdge(START, "reserve")
    .compile(options);
}
