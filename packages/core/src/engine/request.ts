import { EmptyInputError, GraphError, InvalidUpdateError } from "../errors/graph-error.ts";
import { Command } from "../graph/command.ts";
import { START } from "../graph/constants.ts";
import type { Plan } from "../graph/plan.ts";
import { Relayed } from "../graph/relayed.ts";
import { isStandardSchema, parse } from "../state/standard-schema.ts";
import { copyValue } from "../values/copy-value.ts";
import { isPlainObject } from "../values/value-kinds.ts";
import type { GraphRun } from "./graph-run.ts";
import type { Program } from "./program.ts";
import { UpdateReader } from "./read-update.ts";
import { addTargets } from "./routes.ts";
import type { RunConfig } from "./run-config.ts";
import { isDispatch, type Target, type Write } from "./task.ts";

/** A `Command`'s changes to a thread. */
export interface Steering {
  readonly writes: readonly Write[];
  readonly goto: readonly Target[];
}

/** What the caller wants of the thread. */
export type Request =
  | { readonly kind: "input"; readonly writes: readonly Write[] }
  | ({ readonly kind: "steer" } & Steering)
  | ({ readonly kind: "resume"; readonly answer: unknown; readonly by: string | undefined } & Steering)
  | { readonly kind: "continue" };

/**
 * Checks a call's input, and takes a copy of it. Synchronous unless a schema is not. Of the input from a
 * `parent` graph, only the keys that this one has cross.
 */
export function readRequest(
  { plan, face }: Program,
  input: unknown,
  parent?: GraphRun,
): Request | Promise<Request> {
  if (!parent && (input === null || input === undefined)) return { kind: "continue" };
  const command = input instanceof Command ? input : undefined;
  const update = new UpdateReader(command ? plan.writable : plan.input, START, {
    copies: true,
    ignores: parent && (() => true),
    relay:
      parent &&
      ((key, { valueSchema, updateSchema }, value) => {
        const [above] = parent.plan.writable.get(key.name) ?? [];
        if (above === undefined || parent.values[above.index] !== value) return undefined;
        // It is a whole value, which a reducer whose updates have a type of their own cannot take.
        return new Relayed(value, updateSchema !== valueSchema, above.valueSchema === valueSchema, undefined);
      }),
  });
  const { writes } = update;
  let request: Request = { kind: "input", writes };
  if (command === undefined) update.addObject(face ? face.input(input) : input);
  else {
    const targets: Target[] = [];
    if (command.graph)
      throw new InvalidUpdateError(
        "INVALID_INPUT",
        "A Command to the parent graph cannot be an input. Leave its graph out.",
      );
    update.addCommandUpdate(command.update);
    addTargets(targets, plan, START, command.goto);
    const goto = [...new Set(targets)]
      .filter((target) => target !== plan.end)
      .map((target) => (isDispatch(target) ? { ...target, args: copyValue(target.args) } : target));
    if (command.resume !== undefined)
      request = { kind: "resume", answer: copyValue(command.resume), by: command.answeredBy, writes, goto };
    else if (command.update || command.goto.length > 0) request = { kind: "steer", writes, goto };
    else throw new EmptyInputError("EMPTY_INPUT", "The Command is empty. Give it resume, update or goto.");
  }
  return update.checks ? Promise.all(update.checks).then(() => request) : request;
}

/** Checks a call's context. What the schema makes of it is laid over it, so that defaults apply and nothing is lost. */
export function readContext(
  plan: Plan,
  config: RunConfig,
  above?: GraphRun,
): { value: unknown } | Promise<{ value: unknown }> {
  const { context } = config;
  const parsedAbove =
    above !== undefined && above.plan.context === plan.context && above.invocation.context === context;
  if (parsedAbove || !isStandardSchema(plan.context)) return { value: context };
  const parsed = parse(plan.context, context ?? config.configurable ?? {}, "context", (issues, cause) => {
    return new GraphError("INVALID_CONTEXT", `The context fails its schema. ${issues}`, { cause });
  });
  const merge = ({ value }: { value: unknown }): { value: unknown } => ({
    value: isPlainObject(context) && isPlainObject(value) ? { ...context, ...value } : (context ?? value),
  });
  return parsed instanceof Promise ? parsed.then(merge) : merge(parsed);
}
