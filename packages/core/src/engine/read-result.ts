import { InvalidUpdateError } from "../errors/graph-error.ts";
import { type AnyCommand, Command } from "../graph/command.ts";
import type { GraphRun } from "./graph-run.ts";
import { entriesOf, UpdateReader } from "./read-update.ts";
import { addTargets } from "./routes.ts";
import { subjectOf, type Target, type Task } from "./task.ts";

/** Checks what a node returned. Its commands go on the task, and its writes into the reader that is returned. */
export function readResult(graph: GraphRun, task: Task, result: unknown): UpdateReader {
  const { plan } = graph;
  const { name, childOutputs } = task;
  // A node may return a subgraph's whole output, of which only the shared keys cross.
  const ignores =
    childOutputs && ((key: string): boolean => [...childOutputs].flat().some((known) => known.name === key));
  const update = new UpdateReader(plan.writable, name, { ignores });
  if (!result) return update;
  const parts = Array.isArray(result) && result.some((part) => part instanceof Command) ? result : [result];
  let commands: Target[] | undefined;
  for (const part of parts) {
    if (!(part instanceof Command)) {
      if (part) update.addObject(part);
    } else if (part.resume !== undefined)
      throw refusal(name, "a Command with resume. Pass that Command to invoke() instead.");
    else if (part.graph !== undefined) task.exits = [...(task.exits ?? []), toParent(graph, name, part)];
    else {
      update.addCommandUpdate(part.update);
      commands ??= [];
      addTargets(commands, plan, name, part.goto);
    }
  }
  if (commands) task.commands = commands;
  return update;
}

/** The command as the parent will get it, checked now so that a mistake fails the node that made it. */
function toParent({ plan, parent }: GraphRun, name: string, { update, goto }: AnyCommand): AnyCommand {
  if (parent === undefined)
    throw refusal(name, "a Command to the parent graph, and there is none. Leave its graph out.");
  const { writable } = parent.plan;
  const entries = entriesOf(update, name).filter(([key]) => writable.has(key) || !plan.writable.has(key));
  new UpdateReader(writable, name).addCommandUpdate(entries.filter(([key]) => !writable.has(key)));
  addTargets([], parent.plan, name, goto);
  return new Command({ update: entries, goto });
}

function refusal(node: string, problem: string): InvalidUpdateError {
  return new InvalidUpdateError("INVALID_GRAPH_NODE_RETURN_VALUE", `${subjectOf(node)} returned ${problem}`, {
    node,
  });
}
