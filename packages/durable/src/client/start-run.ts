import { GraphError, isCommand } from "@perdure/core";
import {
  ANYTHING,
  checkOptions,
  DURATION,
  type OptionRule,
  type OptionRules,
  quote,
  randomId,
  readRequest,
  threadIdOf,
  toOrder,
  withBrakes,
} from "@perdure/core/extend";
import type { Hub } from "../hub.ts";
import {
  idFromKey,
  type Order,
  type OrderConfig,
  orderKey,
  PENDING_ORDER,
  toTree,
} from "../storage/entries.ts";

/** Beside these, the options of `invoke` that say what the run may do. All are stored, `context` included. */
export interface StartOptions extends OrderConfig {
  /** By default a new thread, with the run's id. */
  readonly threadId?: string | number | undefined;
  /** Starts at most one run for each key, on this thread or with none for this graph. A repeat gives that run. */
  readonly key?: string | undefined;
  /** The run begins no sooner than this long from now. Runs that are queued behind it do not wait for that. */
  readonly delayMs?: number | undefined;
  /** For a dispatcher that has priorities: from 1, lower goes first. */
  readonly priority?: number | undefined;
}

export const KEY: OptionRule = [
  (value) => typeof value === "string" && value !== "",
  "a string that is not empty",
];

/** The graph's own check sees to those that take anything here. */
const RULES: OptionRules<StartOptions> = {
  threadId: ANYTHING,
  key: KEY,
  delayMs: DURATION,
  priority: [
    (value) => Number.isInteger(value) && (value as number) >= 1 && (value as number) < 2 ** 21,
    "a whole number from 1 to 2²¹ − 1",
  ],
  context: ANYTHING,
  configurable: ANYTHING,
  recursionLimit: ANYTHING,
  budget: ANYTHING,
  deadline: ANYTHING,
  interruptBefore: ANYTHING,
  interruptAfter: ANYTHING,
  maxConcurrency: ANYTHING,
  tags: ANYTHING,
  metadata: ANYTHING,
};

export function readThreadId(threadId: unknown): string {
  return threadIdOf({ configurable: { thread_id: (threadId ?? "") as string } });
}

/** Checks a run and its input, and gives what is stored of them. */
export async function prepareRun(
  hub: Hub,
  owner: string,
  name: string,
  input: unknown,
  options: StartOptions,
): Promise<Pick<Order, "graph" | "version" | "input" | "config">> {
  checkOptions(owner, options, RULES);
  const { threadId: _thread, key: _key, delayMs: _delay, priority: _priority, ...config } = options;
  const { program } = hub.catalog.require(name);
  withBrakes(program.plan, program.brakes, toOrder(program, undefined, config).config);
  if (["thread_id", "checkpoint_id", "checkpoint_ns"].some((field) => field in (config.configurable ?? {}))) {
    throw new GraphError(
      "INVALID_OPTION",
      `${owner} takes the thread as its option threadId, and runs on its latest checkpoint.`,
    );
  }
  const giver = `The caller of ${owner}`;
  // Before any await, so that the caller may go on to change them.
  const trees = { input: toTree(input, giver, "input"), config: toTree(config, giver, "options") };
  if (isCommand(input) || (await readRequest(program, input)).kind !== "input") {
    throw new GraphError(
      "INVALID_INPUT",
      `${owner} needs an input for ${quote(name)}, and not null or a Command. To go on with a run, use its resume() or retry().`,
    );
  }
  return { graph: program.name, version: program.version, ...trees };
}

/** Stores a run in its thread's queue. */
export async function startRun(
  hub: Hub,
  name: string,
  input: unknown,
  options: StartOptions,
): Promise<{ threadId: string; id: string }> {
  const prepared = await prepareRun(hub, "start()", name, input, options);
  const { graph } = prepared;
  const { key, delayMs, priority } = options;
  const named = options.threadId === undefined ? undefined : readThreadId(options.threadId);
  const id =
    key === undefined
      ? randomId()
      : await (named === undefined ? idFromKey("graph", graph, key) : idFromKey("thread", named, key));
  const threadId = named ?? id;
  // This only spares a worker the trouble. It drops an order whose run has begun, as a repeated post also leaves one.
  if (key !== undefined && (await hub.entries({ threadId, key: orderKey(id), limit: 1 })).length > 0)
    return { threadId, id };

  const createdAt = Date.now();
  const order: Order = {
    id,
    ...prepared,
    createdAt,
    notBefore: delayMs ? await hub.timeAfter(delayMs) : undefined,
  };
  await postOrder(hub, threadId, order, priority);
  return { threadId, id };
}

export function postOrder(
  hub: Hub,
  threadId: string,
  order: Order,
  priority: number | undefined,
): Promise<void> {
  const { id, graph, version } = order;
  return hub.post(
    { threadId, key: PENDING_ORDER + id, value: JSON.stringify(order), create: { graph, version } },
    { graph, priority },
  );
}
