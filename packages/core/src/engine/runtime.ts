import type { BaseStore } from "@perdure/checkpoint";
import type { Ask } from "../calls/questions.ts";
import { BOOLEAN, checkOptions } from "../errors/check-options.ts";
import { checkpointId, prefixUnder } from "../log/frame.ts";
import type { Amounts } from "../log/records.ts";
import type { RunControl } from "../policies/run-control.ts";
import { firstMessageId } from "../state/message-ids.ts";
import { addMessages, type Message } from "../state/messages.ts";
import type { Attempt } from "./attempt.ts";
import type { GraphRun } from "./graph-run.ts";
import { idOf } from "./job.ts";
import type { Configurable, RunConfig } from "./run-config.ts";
import type { RunEvent, ToolEvent } from "./run-events.ts";
import type { Task } from "./task.ts";

/** Where and when a node or task runs. */
export interface ExecutionInfo {
  readonly threadId: string | undefined;
  readonly runId: string;
  readonly checkpointId: string | undefined;
  readonly checkpointNs: string;
  readonly taskId: string;
  /** Counts from 1. */
  readonly nodeAttempt: number;
  /** When the first attempt began, in epoch milliseconds. */
  readonly nodeFirstAttemptTime: number;
}

/** A node's or router's second argument. Pass it to a graph as its config to call that graph as a subgraph. */
export interface Runtime<Context = unknown, Interrupt = Ask> {
  /** What the caller passed as `context`. It is never stored. */
  readonly context: Context;
  /** What the caller passed as `configurable`, `thread_id` included. */
  readonly configurable: Configurable;
  /** The caller's and the node's metadata, with `langgraph_step` and `langgraph_node`. */
  readonly metadata: Readonly<Record<string, unknown>>;
  readonly tags: readonly string[];
  readonly recursionLimit: number;
  /** Memory that spans threads, if the graph was given a store. */
  readonly store: BaseStore | undefined;
  /** Aborts when the run is aborted or loses its lease, another node fails, or this one times out. */
  readonly signal: AbortSignal;
  readonly control: RunControl;
  readonly executionInfo: ExecutionInfo;
  /**
   * A UUID for this run of this node or task: the same when it runs again after a retry, a pause or a crash, and
   * different for every other loop pass, `Send`, task, input and fork. Pass it to services that must act only once.
   */
  readonly idempotencyKey: string;
  /** As the `interrupt` function, and also where there is no `AsyncLocalStorage`. */
  readonly interrupt: Interrupt;
  /** Sends a chunk to the `custom` stream. */
  readonly writer: (chunk: unknown) => void;
  /** Sends a token, or any piece of a message, to the `messages` stream. By default it has the id of the message that the node will return. */
  readonly streamMessage: (piece: string | Partial<Message>) => void;
  /** Reports on a tool to the `tools` stream. */
  readonly streamTool: (event: ToolEvent) => void;
  /** Shows an idle timeout that the work is alive. */
  readonly heartbeat: () => void;
  /**
   * Charges the run's budget, and throws `BudgetExceededError` in place of going past it. For what has been
   * spent already, pass `{ incurred: true }`: it is always counted, and the run stops before its next step or task.
   * A charge is committed with the node's result, or sooner if you await it.
   */
  readonly charge: (amounts: Amounts, options?: { readonly incurred?: boolean }) => PromiseLike<void>;
}

export function namespaceOf(graph: GraphRun, task: Task): string {
  return `${prefixUnder(graph, false)}${task.name}:${task.id}`;
}

export function metadataOf(graph: GraphRun, task: Task): Record<string, unknown> {
  const threadId = graph.run.session?.thread.threadId;
  return {
    ...graph.invocation.config.metadata,
    ...task.node.metadata,
    ...(threadId !== undefined && { thread_id: threadId }),
    langgraph_step: graph.step + 1,
    langgraph_node: task.label,
    langgraph_checkpoint_ns: namespaceOf(graph, task),
  };
}

/** A function for the user's code that streams an event, for as long as the attempt counts. */
function streaming<Given>(
  attempt: Attempt,
  type: RunEvent["type"],
  toEvent: (given: Given) => RunEvent,
): (given: Given) => void {
  const { announcer } = attempt.graph;
  return (given) => {
    if (attempt.closed) return;
    attempt.noteProgress();
    if (announcer?.wants(type)) announcer.emit(toEvent(given));
  };
}

/** Each field is worked out when it is first read, as most nodes read none. */
const FIELDS: { readonly [Name in keyof Runtime]: (attempt: Attempt) => Runtime[Name] } = {
  context: ({ graph }) => graph.invocation.context,
  configurable: ({ graph }) => graph.invocation.config.configurable ?? {},
  metadata: ({ graph, task }) => metadataOf(graph, task),
  tags: ({ graph }) => graph.invocation.config.tags ?? [],
  recursionLimit: ({ graph }) => graph.invocation.brakes.recursionLimit ?? Infinity,
  store: ({ graph }) => graph.invocation.store,
  signal: (attempt) => attempt.signal,
  control: ({ graph }) => graph.run.control,
  executionInfo: ({ graph, task, job, number, firstTime }) => ({
    threadId: graph.run.session?.thread.threadId,
    runId: graph.run.id,
    checkpointId: graph.recorder?.frame && checkpointId(graph.recorder.frame),
    checkpointNs: namespaceOf(graph, task),
    taskId: idOf(job),
    nodeAttempt: number,
    nodeFirstAttemptTime: firstTime,
  }),
  idempotencyKey: ({ job }) => idOf(job),
  interrupt: (attempt) => ((value, options) => attempt.ask(value, options)) as Ask,
  writer: (attempt) => streaming(attempt, "custom", (chunk) => ({ type: "custom", chunk })),
  streamTool: (attempt) => streaming(attempt, "tool", (tool) => ({ type: "tool", tool })),
  streamMessage: (attempt) => {
    const { graph, task, runtime } = attempt;
    let id: string | undefined;
    return streaming(attempt, "message", (piece) => {
      id ??= firstMessageId(task, graph.plan.keys.find((key) => key.reducer === addMessages)?.name ?? "");
      const message = {
        id,
        role: "assistant",
        content: "",
        ...(typeof piece === "string" ? { content: piece } : piece),
      };
      return { type: "message", message, metadata: runtime.metadata, whole: false };
    });
  },
  heartbeat: (attempt) => () => attempt.noteProgress(true),
  charge:
    (attempt) =>
    (amounts, options = {}) => {
      const { run } = attempt.graph;
      checkOptions("charge()", options, { incurred: BOOLEAN });
      if (!attempt.closed) run.charge(amounts, options.incurred === true);
      return {
        // biome-ignore lint/suspicious/noThenProperty: only a charge that is awaited pays for a commit of its own
        then: (done, failed) => Promise.resolve(attempt.closed ? undefined : run.commit()).then(done, failed),
      };
    },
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

/** The attempt whose runtime this is, or was spread into it. */
export function attemptOf(value: unknown): Attempt | undefined {
  return (value as Partial<Known> | null | undefined)?.[ATTEMPT];
}

/** What a config adds to the runtime that it is, or was made from. */
export function ownOptions(config: RunConfig): RunConfig {
  const runtime = attemptOf(config)?.runtime as Record<string, unknown> | undefined;
  if (runtime === undefined) return config;
  return config === runtime
    ? {}
    : Object.fromEntries(Object.entries(config).filter(([name, value]) => value !== runtime[name]));
}
