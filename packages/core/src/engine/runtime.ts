import type { Attempt } from "./attempt.ts";
import type { InterruptOptions } from "./questions.ts";

/** A node's or router's second argument. */
export interface Runtime<Context = unknown> {
  /** What the caller passed as `context`. It is never stored. */
  readonly context: Context;
  /** What the caller passed as `configurable`, `thread_id` included. */
  readonly configurable: Readonly<Record<string, unknown>>;
  /** The caller's and the node's metadata, with `langgraph_step` and `langgraph_node`. */
  readonly metadata: Readonly<Record<string, unknown>>;
  readonly tags: readonly string[];
  readonly recursionLimit: number;
  /** Aborts when the run is aborted, loses its lease, or fails in another node. */
  readonly signal: AbortSignal;
  /**
   * A UUID for this run of this node: the same when it runs again after a pause, a failure or a crash, and
   * different for every other loop pass, `Send` and input. Pass it to services that must act only once.
   */
  readonly idempotencyKey: string;
  /** As the `interrupt` function, and also where there is no `AsyncLocalStorage`. */
  readonly interrupt: <Question = unknown, Answer = unknown>(
    value: Question,
    options?: InterruptOptions,
  ) => Answer;
}

/** Each field is worked out when it is first read, as most nodes read none. */
const FIELDS: { readonly [Name in keyof Runtime]: (attempt: Attempt) => Runtime[Name] } = {
  context: ({ graph }) => graph.run.context,
  configurable: ({ graph }) => graph.run.config.configurable ?? {},
  metadata: ({ graph, task }) => ({
    ...graph.run.config.metadata,
    ...task.node.metadata,
    ...(graph.run.threadId !== undefined && { thread_id: graph.run.threadId }),
    langgraph_step: graph.step + 1,
    langgraph_node: task.name,
  }),
  tags: ({ graph }) => graph.run.config.tags ?? [],
  recursionLimit: ({ graph }) => graph.run.brakes.recursionLimit,
  signal: (attempt) => attempt.signal,
  idempotencyKey: (attempt) => attempt.id,
  interrupt: (attempt) => (value, options) => attempt.ask(value, options) as never,
};

const ATTEMPT = Symbol("attempt");

type Known = { [ATTEMPT]: Attempt; [name: string | symbol]: unknown };

function settle(known: Known, name: string | symbol): Known {
  if (Object.hasOwn(FIELDS, name) && !(name in known))
    known[name] = FIELDS[name as keyof Runtime](known[ATTEMPT]);
  return known;
}

/** A proxy and not getters, so that `{ ...runtime }` still has every field, at no cost to nodes that do not spread it. */
const LAZY: ProxyHandler<Known> = {
  get: (known, name) => settle(known, name)[name],
  has: (known, name) => name in settle(known, name),
  getOwnPropertyDescriptor: (known, name) => Reflect.getOwnPropertyDescriptor(settle(known, name), name),
  ownKeys: (known) => Reflect.ownKeys(Object.keys(FIELDS).reduce(settle, known)),
};

export function createRuntime(attempt: Attempt): Runtime {
  return new Proxy({ [ATTEMPT]: attempt }, LAZY) as unknown as Runtime;
}
