import { EmptyInputError, GraphError } from "../errors/graph-error.ts";
import { Command } from "../graph/command.ts";
import { START } from "../graph/constants.ts";
import type { Plan } from "../graph/plan.ts";
import { isStandardSchema, parse } from "../state/standard-schema.ts";
import { copyValue } from "../values/copy-value.ts";
import { isPlainObject } from "../values/value-kinds.ts";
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

/** Checks a call's input, and takes a copy of it. Synchronous unless a schema is not. */
export function readRequest(plan: Plan, input: unknown): Request | Promise<Request> {
  if (input === null || input === undefined) return { kind: "continue" };
  const command = input instanceof Command ? input : undefined;
  const update = new UpdateReader(command ? plan.writable : plan.input, START, copyValue);
  const { writes } = update;
  let request: Request = { kind: "input", writes };
  if (command === undefined) update.addObject(input);
  else {
    const targets: Target[] = [];
    update.addCommandUpdate(command.update);
    addTargets(targets, plan, START, command.goto);
    const goto = targets.map((target) =>
      isDispatch(target) ? { node: target.node, args: copyValue(target.args) } : target,
    );
    if (command.resume !== undefined) {
      request = { kind: "resume", answer: copyValue(command.resume), by: command.answeredBy, writes, goto };
    } else if (command.update || command.goto.length > 0) request = { kind: "steer", writes, goto };
    else throw new EmptyInputError("EMPTY_INPUT", "The Command is empty. Give it resume, update or goto.");
  }
  return update.checks ? Promise.all(update.checks).then(() => request) : request;
}

/** Checks a call's context. What the schema makes of it is laid over it, so that defaults apply and nothing is lost. */
export function readContext(plan: Plan, config: RunConfig): { value: unknown } | Promise<{ value: unknown }> {
  const { context } = config;
  if (!isStandardSchema(plan.context)) return { value: context };
  const parsed = parse(plan.context, context ?? config.configurable ?? {}, "context", (issues, cause) => {
    return new GraphError("INVALID_CONTEXT", `The context fails its schema. ${issues}`, { cause });
  });
  const merge = ({ value }: { value: unknown }): { value: unknown } => ({
    value: isPlainObject(context) && isPlainObject(value) ? { ...context, ...value } : (context ?? value),
  });
  return parsed instanceof Promise ? parsed.then(merge) : merge(parsed);
}
