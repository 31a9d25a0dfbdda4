import { checkOptions } from "../errors/check-options.ts";
import { TIMEOUT, type Timeout } from "../policies/timeout.ts";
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

  /** Replaces the node's own timeout. */
  readonly timeout: Timeout | undefined;

  constructor(node: Node, args: Args, options?: { readonly timeout?: Timeout | undefined }) {
    if (options !== undefined) checkOptions("Send", options, { timeout: TIMEOUT });
    this.timeout = options?.timeout;
    this.node = node;
    this.args = shallowCopy(args);
  }
}
