import { MemorySaver } from "@perdure/checkpoint-memory";
import { type BaseStore, Command, CompiledStateGraph, type Interrupt, Overwrite, Send } from "@perdure/core";
import {
  ANYTHING,
  checkOptions,
  isDispatch,
  type OptionRules,
  type PlanNode,
  quote,
  RECORD,
  type Target,
} from "@perdure/core/extend";
import type { AnyGraph } from "@perdure/durable";
import { GRAPH } from "../graph-types.ts";
import { TestingError } from "../testing-error.ts";

export interface SoloOptions<Context = unknown, Answer = unknown> {
  readonly context?: Context | undefined;
  readonly configurable?: Readonly<Record<string, unknown>> | undefined;
  /** By default the graph's own. */
  readonly store?: BaseStore | undefined;
  /** For its questions, in the order asked. It pauses at the first that has none. */
  readonly answers?: readonly Answer[] | undefined;
}

/** How code that ran alone has stopped. */
export interface SoloStop<Question = unknown> {
  /** `"paused"` at a question, and `"sleeping"` at a wait for a time or a signal. */
  readonly status: "done" | "paused" | "sleeping";
  readonly interrupts: Interrupt<Question>[];
}

/** The engine checks those that take anything here. */
export const SOLO_RULES: OptionRules<SoloOptions> = {
  context: ANYTHING,
  configurable: RECORD,
  store: ANYTHING,
  answers: [Array.isArray, "a list"],
};

export function checkSubject(owner: string, graph: unknown, state: unknown): void {
  checkOptions(owner, { graph, state }, { graph: GRAPH, state: RECORD }, ["graph", "state"]);
}

export function toRoute(target: Target): string | Send {
  return isDispatch(target)
    ? new Send(target.node.name, target.args, { timeout: target.timeout })
    : target.name;
}

/** Runs a node in the real engine, on a thread of its own, with nothing before or after it and no second try. */
export async function runSolo(
  { compiled: [program, defaults] }: AnyGraph,
  node: PlanNode,
  state: object,
  { answers = [], input, ...options }: SoloOptions & { readonly input?: unknown },
): Promise<SoloStop & { readonly update: unknown; readonly state: unknown }> {
  const { name } = node;
  const policies = { retryPolicy: undefined, cachePolicy: undefined, errorHandler: undefined, defer: false };
  const nodes = new Map(program.plan.nodes).set(name, {
    ...node,
    ...policies,
    edges: [],
    joins: [],
    routers: [],
  });
  const plan = { ...program.plan, nodes };
  const graph = new CompiledStateGraph({ ...program, plan, checkpointer: new MemorySaver() }, defaults);
  const configurable = { thread_id: "test", ...options.configurable };
  const config = { ...options, configurable, interruptBefore: [], interruptAfter: [] };

  let update: unknown;
  const run = async (command: Command<unknown, [string, unknown][]>): ReturnType<typeof graph.getState> => {
    const chunks = await graph.invoke(command, { ...config, streamMode: "updates" });
    // A task of the node may have its name, and comes earlier.
    update = chunks.findLast((chunk) => Object.hasOwn(chunk, name))?.[name];
    return await graph.getState({ configurable });
  };
  const given = Object.entries(state).map(([key, value]): [string, unknown] => [
    key,
    plan.writable.get(key)?.[0].reducer ? new Overwrite(value) : value,
  ]);
  let stop = await run(
    new Command({ update: given, goto: input === undefined ? name : new Send(name, input) }),
  );
  for (const [asked, answer] of answers.entries()) {
    const [question] = stop.interrupts;
    if (question === undefined) {
      throw new TestingError(
        "UNUSED_ANSWER",
        `${quote(name)} asked ${asked} of the ${answers.length} questions that it has answers for. Remove the rest.`,
      );
    }
    stop = await run(new Command({ resume: { [question.id]: answer } }));
  }
  const status = stop.status as SoloStop["status"];
  return {
    status,
    interrupts: [...stop.interrupts],
    update: status === "done" ? (update ?? undefined) : undefined,
    state: stop.values,
  };
}
