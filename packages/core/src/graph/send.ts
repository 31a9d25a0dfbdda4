import { shallowCopy } from "../values/copy-value.ts";

/**
 * Runs a node in the next step with an input of its own, in place of the state. Return several from a router
 * to fan out.
 *
 * @example
 * .addConditionalEdges("plan", (state) => state.topics.map((topic) => new Send("research", { topic })))
 */
export class Send<Node extends string = string, Args = unknown> {
  readonly node: Node;
  readonly args: Args;

  constructor(node: Node, args: Args) {
    this.node = node;
    this.args = shallowCopy(args);
  }
}
