import { Command, type END, isCommand, type Send } from "@perdure/core";
import { ANYTHING, addTargets, checkOptions, nodeNamed, type Target } from "@perdure/core/extend";
import type { AnyGraph } from "@perdure/durable";
import type { TypesOf } from "../graph-types.ts";
import { checkSubject, runSolo, SOLO_RULES, type SoloOptions, type SoloStop, toRoute } from "./run-solo.ts";

/** What a node did. */
export interface NodeOutcome<Graph> extends SoloStop<TypesOf<Graph>["question"]> {
  /** What it wrote, as the `updates` stream shows it. `undefined` unless it is done. */
  readonly update: TypesOf<Graph>["update"] | undefined;
  /** Where its `Command`s lead. Its edges and routers are left out. */
  readonly goto: (TypesOf<Graph>["node"] | typeof END | Send<TypesOf<Graph>["node"]>)[];
  /** Its `Command`s to the parent graph. */
  readonly toParent: Command<unknown, unknown>[];
  /** The state once the update has gone through the reducers. */
  readonly state: TypesOf<Graph>["state"];
}

/**
 * Runs one node alone, once, and rejects with its error. Keys that `state` lacks have their defaults. For a node that
 * `Send`s reach, pass what it is sent as `input`.
 *
 * @example
 * const { update, interrupts } = await runNode(graph, "review", { amount: 250 }, { context });
 */
export async function runNode<Graph extends AnyGraph>(
  graph: Graph,
  name: TypesOf<Graph>["node"],
  state: Partial<TypesOf<Graph>["state"]>,
  options: SoloOptions<TypesOf<Graph>["context"], TypesOf<Graph>["answer"]> & {
    readonly input?: unknown;
  } = {},
): Promise<NodeOutcome<Graph>> {
  checkSubject("runNode()", graph, state);
  checkOptions("runNode()", options, { ...SOLO_RULES, input: ANYTHING });
  const [{ plan }] = graph.compiled;
  const node = nodeNamed(plan.nodes, String(name), "runNode() was given");
  let commands: Command<unknown, unknown>[] = [];

  /** Keeps the node's commands from leading anywhere. */
  const action = async (input: never, runtime: never): Promise<unknown> => {
    const result = await node.action(input, runtime);
    const parts = [result].flat();
    commands = parts.filter(isCommand);
    if (commands.length === 0) return result;
    return parts.map((part) =>
      isCommand(part) && part.resume === undefined
        ? new Command({ update: part.graph ? undefined : part.update })
        : part,
    );
  };
  const stop = await runSolo(graph, { ...node, action }, state, options);
  if (stop.status !== "done") commands = [];
  const targets: Target[] = [];
  for (const command of commands) if (!command.graph) addTargets(targets, plan, node.name, command.goto);
  const toParent = commands.filter((command) => command.graph);
  return { ...stop, goto: targets.map(toRoute), toParent } as NodeOutcome<Graph>;
}
